"""From the columns that sentence-transformers' trainer gives to the call that a loss takes."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from noisymetric.losses.base import RobustLoss
from noisymetric.losses.ranking import RobustRankingLoss


class SentenceLoss(torch.nn.Module):
    """One of these losses, for `SentenceTransformerTrainer`.

    The data set has a text and a `label`; or two texts, and a `label` of 1 for same and 0 for
    different; or an anchor, a nearer and a farther text. For `RobustRankingLoss` it has a query, a
    clicked document and any number of negatives, and no label.

    Parameters
    ----------
    model : SentenceTransformer
        The model that is trained.
    loss : RobustNCALoss, ReKISSMELoss, RobustTripletLoss or RobustRankingLoss
        The one that suits the data set's columns.

    Attributes
    ----------
    p_wrong : tensor
        For each row of the last batch, the probability that what it says is wrong.

    Examples
    --------
    With a `SentenceTransformer` as `model`, and a data set of texts with labels as `data`:

    ```py
    loss = nm.losses.SentenceLoss(model, nm.losses.RobustNCALoss())
    SentenceTransformerTrainer(model, train_dataset=data, loss=loss).train()
    ```
    """

    def __init__(self, model: Any, loss: RobustLoss) -> None:
        super().__init__()
        self.model, self.loss, self.p_wrong = model, loss, loss.p_wrong

    def forward(self, features: Iterable[dict[str, Tensor]], labels: Tensor | None) -> Tensor:
        first, *rest = (self.model(column)["sentence_embedding"] for column in features)
        self.loss.train(self.model.training)  # the trainer tells only the model
        rows = torch.arange(len(first), device=first.device)
        indices: tuple[Tensor, ...] | None
        order, indices = rows, None
        if not rest:
            value = self.loss(first, labels)
        else:
            if len(rest) == 1 and labels is not None and ((labels == 0) | (labels == 1)).all():
                same, different = rows[labels == 1], rows[labels == 0]
                order, indices = torch.cat([same, different]), (same, same, different, different)
            elif labels is None and len(rest) == 2:
                indices = (rows, rows, rows + len(rows))
            clicks = isinstance(self.loss, RobustRankingLoss)
            if labels is not None if clicks else indices is None:
                raise ValueError(f"These columns do not suit {self.loss}: see docs/losses.md.")
            value = self.loss(first, None, None if clicks else indices, torch.cat(rest))
        judged = self.loss.p_wrong
        self.p_wrong = judged[order.argsort()] if len(judged) == len(rows) else judged
        return value
