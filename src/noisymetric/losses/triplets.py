"""`TripletMetric`'s model in mini-batches: an answer is a choice between two rows.

P(b is truly nearer to a than c is) = sigmoid(sharpness · (cos(a, b) − cos(a, c)))
"""

import torch
from torch import Tensor

from noisymetric.losses.base import Batch, RobustLoss, mean_or_zero
from noisymetric.losses.noise import choice_grid, cross_entropy, judge_choices


def triplets_in(batch: Batch) -> tuple[Tensor, ...]:
    """Those given, or else each same pair with each different pair of its anchor."""
    if batch.indices is not None and len(batch.indices) == 3:
        return batch.indices
    anchors, nearer, offered = batch.choices()
    pair, farther = torch.where(offered & (batch.columns != nearer[:, None]))
    return anchors[pair], nearer[pair], farther


class RobustTripletLoss(RobustLoss):
    """A loss for triplets, of which some are the wrong way round.

    Call it as `loss(embeddings, indices_tuple=(anchors, nearer, farther))`. Given labels or pairs,
    it uses all the triplets that they imply.

    Parameters
    ----------
    temperature : float
        Cosines are divided by it. The lower, the more the hardest triplets count.

    Attributes
    ----------
    p_wrong : tensor
        For each triplet of the last batch, the probability that it is the wrong way round.

    References
    ----------
    The triplet model of van der Maaten and Weinberger (2012), with a latent true answer.

    Examples
    --------
    >>> import noisymetric as nm
    >>> import torch
    >>> embeddings = torch.randn(4, 3, requires_grad=True)
    >>> anchors, nearer, farther = torch.tensor([[0, 2], [1, 3], [2, 1]])
    >>> loss = nm.losses.RobustTripletLoss()
    >>> loss(embeddings, indices_tuple=(anchors, nearer, farther)).backward()
    >>> loss.p_wrong.shape
    torch.Size([2])
    """

    def __init__(self, temperature: float = 0.1) -> None:
        super().__init__(temperature, choice_grid())

    def _loss(self, batch: Batch) -> Tensor:
        anchors, *ends = triplets_in(batch)
        cosines = torch.stack([batch.cosines[anchors, end] for end in ends], dim=1)
        both = torch.ones_like(cosines, dtype=torch.bool)
        truth = judge_choices(self._grid, cosines, both, torch.zeros_like(anchors), self.training)
        self.p_wrong = truth[:, 1]
        return mean_or_zero(cross_entropy(cosines / self.temperature, both, truth))
