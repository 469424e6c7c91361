"""What the commands do, callable from Python. Keyword arguments are named like their flags,
except that ``kinds`` stands for ``--as``.

Names are imported on first use, which keeps ``noisymetric --help`` quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
