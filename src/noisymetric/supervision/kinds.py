"""Labels that can never equal a model's classes, because one side is text and the other is not."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from noisymetric.core.arrays import to_numpy

_KINDS = {"string": "text", "bytes": "bytes"} | dict.fromkeys(
    ["integer", "floating", "mixed-integer-float", "boolean"], "numbers"
)


def check_comparable(y: Any, classes: NDArray[Any], name: str = "y") -> None:
    """Raise if the labels ``y`` are numbers and ``classes`` are text, or the other way round."""
    labels = np.ravel(to_numpy(y))
    given, known = (_KINDS.get(infer_dtype(values)) for values in (labels, classes))
    if len(labels) and given and known and given != known:
        remedy = f"{name}.astype(str)" if known == "text" else "the type of classes_"
        raise ValueError(
            f"{name} holds {given}, such as {labels[:1].tolist()[0]!r}, but the model's classes "
            f"are {known}, such as {classes[:1].tolist()[0]!r}, so none can match. Convert {name} "
            f"to {remedy}."
        )
