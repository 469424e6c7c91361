"""Re-KISSME's latent marks (Zeng et al. 2019, Eq. 8-10 and 13) in mini-batches.

    P(truly same) = sigmoid(sharpness · (cosine − threshold))

A different pair is marked same with probability r₀₁, and a same pair different with r₁₀.
"""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from noisymetric.core.validation import check_number
from noisymetric.losses.base import Batch, RobustLoss, mean_or_zero
from noisymetric.losses.noise import Grid, at_most

SHARPNESSES = 2 ** torch.tensor([-2.0, 0, 1, 2, 3, 4, 5, 6, 7])
THRESHOLDS = torch.cat([torch.linspace(-0.5, 1, 61), torch.tensor([1.2, 1.5, 2.0, 3.0])])
FLIP_RATES = torch.tensor([0.001, 0.04, 0.1, 0.17, 0.25, 0.33])
FITTED_PAIRS = 64
"""Of a batch. The grid is large, and its evidence adds up over batches."""


def mark_likelihood(points: Tensor, cosines: Tensor, marks: Tensor) -> Tensor:
    """Eq. 13 for each of ``points`` and each pair."""
    sharpness, threshold, r01, r10 = points.T[:, :, None]
    says_same = r01 + (1 - r10 - r01) * torch.sigmoid(sharpness * (cosines - threshold))
    return torch.where(marks, says_same, 1 - says_same)


def doubt(points: Tensor, cosines: Tensor, marks: Tensor) -> Tensor:
    """The probability that each mark is wrong, for each of ``points``."""
    sharpness, threshold, r01, r10 = points.T[:, :, None]
    odds = torch.where(marks, (1 - r10) / r01, r10 / (1 - r01))
    return torch.sigmoid((1 - 2 * marks.int()) * (sharpness * (cosines - threshold) + odds.log()))


class ReKISSMELoss(RobustLoss):
    """A loss for pairs that are marked same or different, partly wrongly.

    Call it as `loss(embeddings, indices_tuple=(first, same, first, different))`, with the two ends
    of the pairs that are marked same, and then of the others. Given labels, it uses all pairs.

    Parameters
    ----------
    temperature : float
        Cosines are divided by it. The lower, the more the pairs near the threshold count.
    threshold : float
        The cosine that training is to put between the same pairs and the different ones.

    Attributes
    ----------
    p_wrong : tensor
        For each pair of the last batch, the probability that its mark is wrong. Those that are
        marked same come first.

    References
    ----------
    Zeng et al. (2019). The encoder's cosine takes the place of their two Gaussians.

    Examples
    --------
    >>> import noisymetric as nm
    >>> import torch
    >>> embeddings = torch.randn(4, 3, requires_grad=True)
    >>> first, same, different = torch.tensor([[0, 2], [1, 3], [2, 1]])
    >>> loss = nm.losses.ReKISSMELoss()
    >>> loss(embeddings, indices_tuple=(first, same, first, different)).backward()
    >>> loss.p_wrong.shape
    torch.Size([4])
    """

    def __init__(self, temperature: float = 0.1, threshold: float = 0.5) -> None:
        grid = Grid.over([SHARPNESSES, THRESHOLDS], [FLIP_RATES, FLIP_RATES])
        super().__init__(temperature, grid)
        check_number("threshold", threshold, -1, 1)
        self.threshold = threshold

    def _loss(self, batch: Batch) -> Tensor:
        first, same, other, different = batch.pairs()
        cosines = batch.cosines[torch.cat([first, other]), torch.cat([same, different])]
        marks, seen = torch.arange(len(cosines), device=same.device) < len(same), cosines.detach()
        some = at_most(FITTED_PAIRS, len(seen))
        sample = self._grid.points.to(seen.device), seen[some], marks[some]
        # Where cosines say nothing, "all the rarer marks are wrong" fits as well as "none is".
        alike = (marks[some] == marks[some, None]).to(seen)
        chance = alike.mean(dim=0)
        cost = (doubt(*sample).to(seen) @ (alike / alike.sum(dim=0)) - 0.5).relu() / chance
        likelihood = mark_likelihood(*sample) / chance * (-cost).exp()
        point = self._grid.estimate(likelihood, self.training)
        self.p_wrong = doubt(point[None], seen, marks)[0]
        truth = torch.where(marks, 1 - self.p_wrong, self.p_wrong)
        logits = (cosines - self.threshold) / self.temperature
        return mean_or_zero(binary_cross_entropy_with_logits(logits, truth, reduction="none"))
