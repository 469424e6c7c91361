"""An audit as a page to act on, and its plots as matplotlib figures."""

from noisymetric.report.page import write_report
from noisymetric.report.plots import plot_embedding, plot_noise_matrix, plot_scores

__all__ = ["plot_embedding", "plot_noise_matrix", "plot_scores", "write_report"]
