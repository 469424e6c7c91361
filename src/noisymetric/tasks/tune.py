"""`tune`: training an encoder on texts in memory."""

import os
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from noisymetric.core.validation import Seed
from noisymetric.options import BATCH_SIZE, EPOCHS
from noisymetric.tasks.labels.lesson import teach_labels
from noisymetric.tasks.link_lessons import teach_pairs, teach_triplets
from noisymetric.tuning.lesson import Teach
from noisymetric.tuning.run import Settings, tune_encoder


def _check_texts(texts: Any) -> list[str]:
    """With ``""`` for a gap."""
    if isinstance(texts, str | dict | set) or len(getattr(texts, "shape", [0])) != 1:
        raise ValueError("texts must be a list of strings, or one column of a table.")
    cells = texts.to_pylist() if hasattr(texts, "to_pylist") else list(texts)
    for row, cell in enumerate(cells):
        if not (isinstance(cell, str) or np.array_equal(pd.isna(cell), True)):
            raise ValueError(f"texts must hold strings, but row {row} is a {type(cell).__name__}.")
    if not cells:
        raise ValueError("texts is empty.")
    return [one.encode(errors="replace").decode() if isinstance(one, str) else "" for one in cells]


def tune(
    model: Any,
    texts: Any,
    labels: Any = None,
    pairs: Any = None,
    similar: Any = None,
    triplets: Any = None,
    output: str | os.PathLike[str] | None = None,
    *,
    groups: Any = None,
    reviewed: Any = None,
    epochs: float = EPOCHS,
    batch_size: int = BATCH_SIZE,
    learning_rate: float | None = None,
    device: str | None = None,
    random_state: Seed = 0,
) -> Any:
    """Train a text encoder for search, on labels, pairs, clicks or triplets that are partly wrong.

    It audits them first, and trains on what the audit believes. Held-out queries then choose among
    the tuned model, the raw one, and the raw one with a linear adapter. See `docs/tuning.md`.

    Parameters
    ----------
    model : str, path or SentenceTransformer
        A name on the Hugging Face hub, a folder, or a model, which is left as it is.
    texts : list of n strings
        All the texts: queries and documents alike.
    labels : array of shape (n,), optional
        The class of each text. None or NaN marks a text without one.
    pairs : integer array of shape (m, 2), optional
        Positions in `texts`, with the query first.
    similar : array of shape (m,), optional
        Whether each pair matches, or was clicked. Without it, all did.
    triplets : integer array of shape (m, 3), optional
        Positions in `texts`: an anchor, the nearer text and the farther one.
    output : path, optional
        A new folder for the model, which `SentenceTransformer(output)` loads. Progress is then
        saved beside it, and the same call goes on from there after a kill.
    groups : array of shape (n,), optional
        With labels: texts that share a value, such as an author, are held out together.
    reviewed : array or table, optional
        What people have checked of the labels, marks or triplets: see `Audit.review`.
    epochs : float
        The length of the training, in passes over all the data. Held-out rows count toward it.
    batch_size : int
        About how many texts each step learns from.
    learning_rate : float, optional
        The highest rate. By default it suits the model's size.
    device : str, optional
        A PyTorch device, such as `"cuda"`. By default the CPU, or where `model` is.
    random_state : int or generator
        Seeds what is held out, and the batches. A run can only go on with the same seed.

    Returns
    -------
    SentenceTransformer
        The best of the three. Its `tuning_` is a `Tuning`, which says which that was and why.

    References
    ----------
    It trains with the losses in `noisymetric.losses`, which follow Wang and Tan (2014).

    Examples
    --------
    >>> import noisymetric as nm
    >>> name = "sentence-transformers/all-MiniLM-L6-v2"
    >>> model = nm.tune(name, texts, labels, output="tuned")  # doctest: +SKIP
    >>> model.tuning_.kept  # doctest: +SKIP
    'tuned'
    """
    settings = Settings(output, epochs, batch_size, learning_rate, device, random_state)
    if sum(one is not None for one in (labels, pairs, triplets)) != 1:
        raise ValueError("Give one of labels, pairs and triplets.")
    if similar is not None and pairs is None:
        raise ValueError("similar holds the marks of pairs, but there are no pairs.")
    if groups is not None and labels is None:
        raise ValueError("groups go with labels, not with pairs or triplets.")
    texts = _check_texts(texts)
    for name, values in ("labels", labels), ("groups", groups):
        if hasattr(values, "__len__") and len(values) != len(texts):
            raise ValueError(f"There are {len(texts):,} texts, but {len(values):,} {name}.")
    teach: Teach
    if labels is not None:
        teach = partial(teach_labels, labels, groups=groups, reviewed=reviewed)
    elif pairs is not None:
        teach = partial(teach_pairs, pairs, similar, reviewed=reviewed)
    else:
        teach = partial(teach_triplets, triplets, reviewed=reviewed)
    return tune_encoder(model, texts, teach, settings)
