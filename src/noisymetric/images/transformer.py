"""LOMO as a step of a scikit-learn pipeline."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from noisymetric.core.arrays import Floats
from noisymetric.images.descriptor import N_FEATURES, lomo


class LOMO(TransformerMixin, BaseEstimator):
    """The function `lomo` as a step of a scikit-learn pipeline.

    It turns pictures, or their paths, into counts of their colours and textures. It learns nothing,
    so it needs no fit and has no fitted attributes.

    Parameters
    ----------
    retinex : bool
        Whether to even out the lighting before colours are counted.

    References
    ----------
    Liao, Hu, Zhu and Li (2015).

    Examples
    --------
    >>> from PIL import Image
    >>> from noisymetric.images import LOMO
    >>> LOMO().transform([Image.new("RGB", (48, 128), "red")]).shape
    (1, 26960)
    """

    def __init__(self, *, retinex: bool = True) -> None:
        self.retinex = retinex

    def fit(self, X: Any, y: Any = None) -> Self:
        """Return the transformer as it is, since there is nothing to learn."""
        return self

    def transform(self, X: Any) -> Floats:
        """Describe the pictures `X`, as `lomo` does: float32 of shape (n, 26960)."""
        return lomo(X, self.retinex)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """``lomo0`` to ``lomo26959``."""
        return np.array([f"lomo{i}" for i in range(N_FEATURES)], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags
