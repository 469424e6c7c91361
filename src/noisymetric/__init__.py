"""Learn a distance from labels or pairs that are partly wrong, and find the wrong ones.

Names are imported on first use, which keeps ``noisymetric --help`` quick.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
