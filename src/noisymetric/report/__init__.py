"""An audit as a page to act on, and its plots as matplotlib figures.

Names are imported on first use, so that a review does not wait for matplotlib.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
