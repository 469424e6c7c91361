"""``noisymetric lomo``: from pictures to a features file."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from noisymetric.cli.console import summarise
from noisymetric.cli.options import Json, Output, check_outputs, check_suffix

Retinex = Annotated[
    bool,
    Parameter(negative="--no-retinex", help="Even out the lighting before colours are counted."),
]


def lomo(
    folder: Path,
    /,
    *,
    output: Output,
    layout: Literal["viper", "ward", "ilids", "market", "raid", "folders", "none"] | None = None,
    retinex: Retinex = True,
    json: Json = False,
) -> None:
    """Describe pictures of people by LOMO features, for fit, audit and search.

    Parameters
    ----------
    folder
        A folder of pictures, or a zip or tar archive.
    output
        The .npz file to write.
    layout
        How paths give person and camera; folders is one folder per person. By default it is
        recognised.
    """
    check_suffix(output, (".npz",))
    check_outputs([output], [folder])

    import numpy as np

    from noisymetric.datasets import load_reid
    from noisymetric.images.descriptor import N_FEATURES
    from noisymetric.images.features_file import write_features

    data = load_reid(folder, layout=layout)
    known: dict[str, Any] = {
        key: getattr(data, key) for key in ("id", "person", "camera", "subset")
    }
    if isinstance(data.images[0], Path):
        known["path"] = np.array([str(path) for path in data.images])
    columns = {key: values for key, values in known.items() if values is not None}
    write_features(output, data.images, columns, retinex)

    people, cameras = (len(set(columns.get(key, ()))) for key in ("person", "camera"))
    facts = {
        "pictures": len(data.images),
        "layout": data.layout,
        "people": people,
        "cameras": cameras,
        "features": N_FEATURES,
        "output": str(output),
    }
    who = f"{people:,} (layout {data.layout})" if people else "not given by the paths"
    lines = [
        ("Pictures", f"{len(data.images):,}"),
        ("People", who + (f", from {cameras} cameras" if cameras > 1 else "")),
        ("Wrote", f"{output}, with the arrays X, {', '.join(columns)}"),
    ]
    summarise(facts, lines, json)
