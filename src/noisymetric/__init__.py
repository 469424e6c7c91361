"""Learn a distance from labels or pairs that are partly wrong, and find the wrong ones.

Names are imported on first use, which keeps ``noisymetric --help`` quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from noisymetric.learners.catalog import BY_CLASS_NAME as _ESTIMATORS

if TYPE_CHECKING:
    from noisymetric.learners.classic.kissme import KISSME
    from noisymetric.learners.persistence import load

__all__ = [
    "KISSME",
    "load",
]

_HOMES = {
    "load": "learners.persistence",
    "audit_labels": "audit",
    "audit_pairs": "audit",
    **{name: f"learners.{method.module}" for name, method in _ESTIMATORS.items()},
}
_SUBPACKAGES = ("datasets", "evaluation", "images", "noise", "report")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_SUBPACKAGES])
