"""What the commands do, callable from Python. Keyword arguments are named like their flags,
except that ``kinds`` stands for ``--as``.

Names are imported on first use, which keeps ``noisymetric --help`` quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from noisymetric.workflows.apply import apply_file
    from noisymetric.workflows.audit import audit_file
    from noisymetric.workflows.embed import embed_file
    from noisymetric.workflows.fit import fit_file
    from noisymetric.workflows.match import match_files
    from noisymetric.workflows.predict import predict_file
    from noisymetric.workflows.review import review_file
    from noisymetric.workflows.search import search_files
    from noisymetric.workflows.transform import transform_file

__all__ = [
    "apply_file",
    "audit_file",
    "embed_file",
    "fit_file",
    "match_files",
    "predict_file",
    "review_file",
    "search_files",
    "transform_file",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{name.partition('_')[0]}"), name)


def __dir__() -> list[str]:
    return __all__
