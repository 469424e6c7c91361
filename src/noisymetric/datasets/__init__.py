"""Loaders for the data sets of the studies."""

from noisymetric.datasets.reid import ReidData, load_reid
from noisymetric.datasets.uci import UCI_NAMES, load_uci

__all__ = ["UCI_NAMES", "ReidData", "load_reid", "load_uci"]
