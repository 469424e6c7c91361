"""The LOMO descriptor of pictures of people."""

from noisymetric.images.descriptor import lomo
from noisymetric.images.transformer import LOMO

__all__ = ["LOMO", "lomo"]
