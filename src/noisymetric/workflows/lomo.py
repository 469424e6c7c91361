"""From pictures of people to a file of LOMO features."""

from pathlib import Path
from typing import Any

import numpy as np

from noisymetric.datasets import load_reid
from noisymetric.images.descriptor import N_FEATURES
from noisymetric.images.features_file import write_features
from noisymetric.workflows.paths import check_outputs, check_suffix


def describe_pictures(
    folder: Path, *, output: Path, layout: str | None, retinex: bool
) -> tuple[dict[str, Any], list[str]]:
    """Write each picture's features, with what its path says about it.

    Returns the facts for ``--json``, and the names of the arrays in the file.
    """
    check_suffix(output, (".npz",))
    private = check_outputs([output], [folder])
    data = load_reid(folder, layout=layout)
    known: dict[str, Any] = {
        "id": data.id,
        "person": data.person,
        "camera": data.camera,
        "subset": data.subset,
    }
    if isinstance(data.images[0], Path):
        known["path"] = np.array([str(path) for path in data.images])
    columns = {key: values for key, values in known.items() if values is not None}
    with private:
        write_features(output, data.images, columns, retinex)
    people, cameras = (len(set(columns.get(key, ()))) for key in ("person", "camera"))
    facts = {"pictures": len(data.images), "layout": data.layout, "people": people}
    facts |= {"cameras": cameras, "features": N_FEATURES, "output": str(output)}
    return facts, ["X", *columns]
