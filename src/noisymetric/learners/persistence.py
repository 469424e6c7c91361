"""Turning fitted estimators into the content of a model file, and back."""

import os
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from noisymetric.core.archive import read_archive, write_archive
from noisymetric.learners.catalog import BY_CLASS_NAME

_CLASS_KEY = "estimator"


class Saveable(BaseEstimator):
    """An estimator whose parameters and fitted attributes go into a model file.

    A fitted attribute is one whose name ends in an underscore. It holds scalars, arrays, other
    estimators, or lists and dicts of those.
    """

    _not_saved: ClassVar[tuple[str, ...]] = ()
    """Fitted attributes that describe single training rows or pairs."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a ``.npz`` file that `noisymetric.load` opens. No pickle is used."""
        check_is_fitted(self)
        write_archive(path, {"model": _flatten(self)})


def _flatten(value: Any) -> Any:
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    if not isinstance(value, BaseEstimator):
        return value
    name = type(value).__name__
    if name not in BY_CLASS_NAME or BY_CLASS_NAME[name].load_class() is not type(value):
        raise ValueError(f"A model file holds only noisymetric's own estimators, not {name}.")
    return {
        _CLASS_KEY: name,
        "params": {key: _flatten(item) for key, item in value.get_params(deep=False).items()},
        "fitted": {
            key: _flatten(item)
            for key, item in vars(value).items()
            if key.endswith("_") and key not in value._not_saved
        },
        "output": getattr(value, "_sklearn_output_config", None),
    }


def _restore(value: Any, path: str | os.PathLike[str]) -> Any:
    if not (isinstance(value, dict) and _CLASS_KEY in value):
        return value
    name = value[_CLASS_KEY]
    cls = BY_CLASS_NAME[name].load_class() if name in BY_CLASS_NAME else None
    if cls is None or not value["params"].keys() <= cls().get_params(deep=False).keys():
        raise ValueError(
            f"{path} holds a kind of {name} that this version does not know. It was saved by a "
            "newer noisymetric; upgrade to open it."
        )
    estimator = cls(**{key: _restore(item, path) for key, item in value["params"].items()})
    vars(estimator).update({key: _restore(item, path) for key, item in value["fitted"].items()})
    if value["output"]:
        estimator.set_output(**value["output"])
    return estimator


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that ``save`` wrote.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model file, or comes from a newer version.
    """
    return _restore(read_archive(path)["model"], path)
