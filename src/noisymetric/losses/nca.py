"""Robust NCA (Wang and Tan 2014) in mini-batches.

The E-step gives each row a posterior Q_i over its true class, from its label and from its cosine
with each class's centre in the latest batches. The M-step draws together the rows that probably
share a class. With A_ij = Q_i · Q_j, and p_ij the softmax of the cosines,

    loss_i = −Σ_j A_ij log p_ij / Σ_j A_ij  ≥  −log Σ_j p_ij A_ij + log (Σ_j A_ij)

in which the right side is Robust NCA's. The bound pulls on every classmate, not only the nearest.
A second term draws each row to its class's centre, since a batch holds only some of the classes.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from noisymetric.core.validation import check_number
from noisymetric.losses.base import Batch, RobustLoss, mean_or_zero
from noisymetric.losses.noise import choice_grid, cross_entropy, judge_choices


def centre_cosines(new: Tensor, rows: Tensor, codes: Tensor, weights: Tensor) -> Tensor:
    """Of ``new``, with which ``rows`` starts, and each class's centre. No row is in its own."""
    own, sums = codes[: len(new)], rows.new_zeros(len(codes.bincount()), rows.shape[1])
    sums.index_add_(0, codes, rows * weights[:, None])
    to_own = (new * normalize(sums[own] - rows[: len(new)])).sum(dim=1, keepdim=True)
    return (new @ normalize(sums).T).scatter(1, own[:, None], to_own)


def neighbour_losses(logits: Tensor, offered: Tensor, shared: Tensor) -> Tensor:
    """``shared`` is A. A row that may have no classmate here counts only as far as it has one."""
    shared = shared * offered
    return cross_entropy(logits, offered, shared / shared.sum(dim=1, keepdim=True).clamp(min=1))


class RobustNCALoss(RobustLoss):
    """A contrastive loss for class labels that are partly wrong.

    Call it as `loss(embeddings, labels)`. Random batches will do, unless there are too many
    classes for `memory`: a batch then needs a few rows of each of its classes. Labels are whole
    numbers. In their place may stand a row of class probabilities for each example, such as an
    audit's, which the centres then sharpen. A probability of 0 or 1 stands.

    Parameters
    ----------
    temperature : float
        Cosines are divided by it. The lower, the more the nearest rows of other classes count.
    memory : int
        How many of the latest rows make the classes' centres. Allow ten or more for each class.

    Attributes
    ----------
    p_wrong : tensor
        For each row of the last batch, the probability that its label is wrong.

    References
    ----------
    Wang and Tan (2014). Its first term is SupCon (Khosla et al. 2020) with soft labels.

    Examples
    --------
    >>> import noisymetric as nm
    >>> import torch
    >>> embeddings = torch.randn(8, 4, requires_grad=True)
    >>> loss = nm.losses.RobustNCALoss()
    >>> loss(embeddings, torch.arange(8) % 2).backward()
    >>> loss.p_wrong.shape
    torch.Size([8])
    """

    def __init__(self, temperature: float = 0.1, memory: int = 2048) -> None:
        super().__init__(temperature, choice_grid())
        check_number("memory", memory, 0, integer=True)
        self.memory = memory
        self._latest: dict[str, Tensor] = {}

    def _judge(self, new: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's posterior over the classes in memory, and its loss against their centres."""
        if labels.ndim == 1 and labels.is_floating_point() and (labels % 1).any():
            raise ValueError("labels must be whole numbers, or a row of probabilities each.")
        n, given = len(new), labels.long() if labels.ndim == 1 else labels.argmax(dim=1)
        # Rows move together, most of all in a new network. Left in, that drift would outweigh what
        # tells the remembered centres apart, and the rows would chase it.
        new = normalize(new - new.mean(dim=0), eps=1e-3)
        known = {"rows": new.detach().nan_to_num(0.0), "labels": given, "right": new.new_ones(n)}
        for name, old in self._latest.items():
            known[name] = torch.cat([known[name], old.to(known[name])])
        classes, codes, sizes = known["labels"].unique(return_inverse=True, return_counts=True)
        cosines = centre_cosines(new, known["rows"], codes, known["right"].clone())
        own = given[:, None] == classes
        # Nothing speaks against the only row of a class.
        offered = own | (sizes[codes[:n], None] > 1)
        if labels.ndim == 1:
            truth = judge_choices(self._grid, cosines, offered, codes[:n], self.training)
        else:
            prior = labels.detach().to(new)[:, classes] * offered
            truth = (cosines.detach() / self.temperature + prior.log()).softmax(1).nan_to_num(0.0)
        known["right"][:n] = (truth * own).sum(dim=1).nan_to_num(0.0)
        self.p_wrong = (1 - known["right"][:n]).clamp(0, 1)
        if self.training:
            self._latest = {name: values[: self.memory] for name, values in known.items()}
        return truth, cross_entropy(cosines / self.temperature, offered, truth)

    def _loss(self, batch: Batch) -> Tensor:
        if batch.labels is None or batch.other_labels is None:
            raise ValueError("RobustNCALoss needs a label for each row, and of ref_emb too.")
        n, rows, labels = len(batch.rows), batch.rows, batch.labels
        if batch.others is not rows:
            rows, labels = torch.cat([rows, batch.others]), torch.cat([labels, batch.other_labels])
        truth, to_centres = self._judge(rows, labels)
        self.p_wrong, shared = self.p_wrong[:n], truth[:n] @ truth[-len(batch.others) :].T
        logits = batch.cosines / self.temperature
        return mean_or_zero(neighbour_losses(logits, batch.compared(), shared) + to_centres[:n])

    def get_extra_state(self) -> dict[str, Tensor]:
        return super().get_extra_state() | self._latest

    def set_extra_state(self, state: dict[str, Tensor]) -> None:
        super().set_extra_state(state)
        self._latest = {name: values for name, values in state.items() if name != "evidence"}
