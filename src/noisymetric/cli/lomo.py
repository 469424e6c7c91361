"""``noisymetric lomo``: from pictures to a features file."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from noisymetric.cli.console import summarise
from noisymetric.cli.options import Json, Output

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
    from noisymetric.workflows.lomo import describe_pictures

    result = describe_pictures(folder, output=output, layout=layout, retinex=retinex)
    facts = {
        "pictures": result.pictures,
        "layout": result.layout,
        "people": result.people,
        "cameras": result.cameras,
        "features": result.features,
        "output": str(output),
    }
    who = (
        f"{result.people:,} (layout {result.layout})" if result.people else "not given by the paths"
    )
    lines = [
        ("Pictures", f"{result.pictures:,}"),
        ("People", who + (f", from {result.cameras} cameras" if result.cameras > 1 else "")),
        ("Wrote", f"{output}, with the arrays {', '.join(result.arrays)}"),
    ]
    summarise(facts, lines, json)
