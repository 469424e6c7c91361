"""Writing the vectors that a file's texts, pictures or columns become."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from noisymetric.columns.excerpt import clipped
from noisymetric.columns.kinds import TEXT
from noisymetric.columns.roles import SPLIT
from noisymetric.io.dataset import Dataset, read_dataset
from noisymetric.io.formats.arrays import ARRAYS
from noisymetric.learners.devices import check_torch_device
from noisymetric.options import ColumnOptions
from noisymetric.tasks.contents import Contents
from noisymetric.workflows.paths import TABLES, File, check_outputs, check_suffix
from noisymetric.workflows.transform import TransformResult, write_vectors

_KEPT_CHARACTERS = 300
"""An array of text is as wide as its longest entry."""


def _beside(data: Dataset, output: Path) -> dict[str, Any]:
    """What an audit of the vectors needs in order to name and show each row."""
    columns = {} if data.labels is None else {"label": data.y}
    if data.splits is not None:
        columns[SPLIT] = data.splits[data.rows]
    if output.suffix.lower() == ".npz":
        if text := next((name for name, kind in data.kinds.items() if kind == TEXT), None):
            texts = [clipped(cell, _KEPT_CHARACTERS) for cell in data.sheet.text(text)]
            columns["text"] = np.array(texts)[data.rows]
        paths = [picture for picture in data.pictures() or () if isinstance(picture, Path)]
        if len(paths) == len(data.rows):
            columns["path"] = np.array([os.path.relpath(path, output.parent) for path in paths])
    return columns


def embed_file(
    table: File,
    *,
    output: File | None = None,
    label: str | None = None,
    **options: Any,
) -> TransformResult:
    """Turn each row of a file into the numbers that an audit sees, before any learning.

    This is `noisymetric embed`.

    Parameters
    ----------
    table : path
        The file or folder, as for `audit_file`.
    output : path, optional
        The file to write: `.npz`, `.npy`, `.csv`, `.tsv`, `.jsonl`, `.xlsx` or `.parquet`.
    label : str, optional
        The column of labels. It stays out of the vectors, and is written beside them.
    **options
        Its flags on columns and on reading files, such as `text_model`, `kinds` and `id`.

    Returns
    -------
    TransformResult
        The vectors as `embedding`, with the rows' `ids`.

    Examples
    --------
    >>> import pandas as pd
    >>> from noisymetric import workflows
    >>> pets = pd.DataFrame({"kg": [4.5, 30.2, 3.1, 8.0], "coat": ["short", "long"] * 2})
    >>> pets.to_csv("pets.csv", index=False)
    >>> result = workflows.embed_file("pets.csv", output="vectors.npz")
    >>> len(result.embedding), result.contents.kinds
    (4, {'kg': 'number', 'coat': 'category'})
    """
    reading = ColumnOptions(**options)
    private = check_outputs([output], [table])
    check_suffix(output, TABLES + ARRAYS.suffixes)
    check_torch_device(reading.device)
    data = read_dataset(table, reading, label=label)
    heading, names = data.row_names()
    result = TransformResult(data.X, names[data.rows], heading, Contents.of(data))
    if output is not None:
        with private:
            write_vectors(result, Path(output), _beside(data, Path(output)))
    return result
