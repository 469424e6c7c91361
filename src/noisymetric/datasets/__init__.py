"""Loaders for the data sets of the studies."""

from noisymetric.datasets.uci import UCI_NAMES, load_uci

__all__ = ["UCI_NAMES", "load_uci"]
