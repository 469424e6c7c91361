"""An audit as a page to act on, and its plots as matplotlib figures.

Names are imported on first use, so that a summary can share the page's words without matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from noisymetric.report.page import write_report
    from noisymetric.report.plots import plot_embedding, plot_noise_matrix, plot_scores

__all__ = ["plot_embedding", "plot_noise_matrix", "plot_scores", "write_report"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(
        import_module(f"{__name__}.{'page' if name == 'write_report' else 'plots'}"), name
    )


def __dir__() -> list[str]:
    return __all__
