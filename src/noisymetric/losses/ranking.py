"""A loss for click logs: a click is a choice among the documents of the batch.

The true choice is latent. A click that went astray is moved to the documents that the query is
near, and one of those that was not clicked, a false negative, gets a part of the pull.
"""

from torch import Tensor

from noisymetric.losses.base import Batch, RobustLoss, mean_or_zero
from noisymetric.losses.noise import choice_grid, cross_entropy, judge_choices


class RobustRankingLoss(RobustLoss):
    """A loss for queries and their clicked documents, with the batch's others as negatives.

    Call it as `loss(queries, ref_emb=documents)`, where query i clicked document i. Any further
    documents are negatives for all. Given labels or an `indices_tuple`, each same pair is set
    against the different pairs of its first row.

    Parameters
    ----------
    temperature : float
        Cosines are divided by it. The lower, the more the hardest negatives count.

    Attributes
    ----------
    p_wrong : tensor
        For each click of the last batch, the probability that another document is the match.

    Examples
    --------
    >>> import noisymetric as nm
    >>> import torch
    >>> queries, documents = torch.randn(2, 8, 4, requires_grad=True)
    >>> loss = nm.losses.RobustRankingLoss()
    >>> loss(queries, ref_emb=documents).backward()
    >>> loss.p_wrong.shape
    torch.Size([8])
    """

    def __init__(self, temperature: float = 0.1) -> None:
        super().__init__(temperature, choice_grid())

    def _loss(self, batch: Batch) -> Tensor:
        anchors, clicked, offered = batch.choices()
        cosines = batch.cosines[anchors]
        truth = judge_choices(self._grid, cosines, offered, clicked, self.training)
        self.p_wrong = 1 - truth.gather(1, clicked[:, None])[:, 0]
        return mean_or_zero(cross_entropy(cosines / self.temperature, offered, truth))
