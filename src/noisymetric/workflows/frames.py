"""Decisions carried out on a table in memory."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from noisymetric.columns.cells import cell_text, is_number
from noisymetric.columns.frames import is_frame
from noisymetric.decisions.file import Decisions, decisions_of, read_decisions
from noisymetric.decisions.matching import match, names_by_id
from noisymetric.decisions.patch.edits import Edits
from noisymetric.decisions.targets import label_target, pair_columns_target
from noisymetric.io.sheet import Sheet
from noisymetric.io.table import read_table


def _as_pandas(frame: Any, columns: Any = None) -> pd.DataFrame:
    """Cells as Python objects, so that neither pyarrow nor a gap changes their type."""
    if isinstance(frame, pd.DataFrame):
        return frame
    table = nw.from_native(frame, eager_only=True)
    return pd.DataFrame({n: table[n].to_list() for n in columns or table.columns}, dtype=object)


def _as_sheet(table: Any) -> tuple[Sheet, dict[str, Any]]:
    """Also each column's own name, which need not be text."""
    names = {str(name): name for name in table.columns}

    def cells(name: Any) -> Any:
        column = _as_pandas(table, [name])[name]
        return column.astype(object).where(column.notna(), None).to_numpy()

    columns = {text: (lambda name=name: cells(name)) for text, name in names.items()}
    return Sheet(Path("the table"), dict(columns), len(table)), names


def _new_values(old: Any, edits: Edits) -> list[Any]:
    values, present = list(old), next((cell for cell in old if cell_text(cell)), "")
    for row, edit in edits.items():
        if edit is not None and edit.like is not None:
            values[row] = old[edit.like]
        elif edit is not None and isinstance(present, str):
            values[row] = edit.label
        elif edit is not None:
            if isinstance(present, bool) or not is_number(edit.label):
                raise ValueError(
                    f"The labels are like {present!r}, so {edit.label!r} cannot be one."
                )
            values[row] = pd.to_numeric(edit.label).item()
    return values


def _with_values(table: Any, name: Any, values: list[Any], kept: Any) -> Any:
    if not isinstance(table, pd.DataFrame):
        frame = nw.from_native(table, eager_only=True)
        kind = frame.schema[name]
        if isinstance(kind, nw.Enum):
            kind = nw.Enum(dict.fromkeys([*kind.categories, *filter(None, values)]))
        column = nw.new_series(name, values, kind, backend=nw.get_native_namespace(frame))
        return frame.with_columns(column)[np.flatnonzero(kept).tolist()].to_native()
    old, copy = table[name], table.copy()
    kind = old.dtype
    if isinstance(kind, pd.CategoricalDtype):
        new = [
            value
            for value in dict.fromkeys(values)
            if value is not None and value not in kind.categories
        ]
        kind = old.cat.add_categories(new).dtype
    copy[name] = pd.Series(values, old.index, kind)
    return copy[kept]


def apply_decisions(
    table: Any, decisions: Any, *, label: Any = None, id: Any = None, keep_case: bool = False
) -> Any:
    """Correct a table by the decisions of a review, without changing the original.

    A decision keeps a label, changes it, or removes the row. One whose row is missing, is ambiguous
    or no longer has the given label is an error. To copy a file with its layout, use
    `noisymetric.workflows.apply_file`.

    Parameters
    ----------
    table : pandas or polars DataFrame, or path
        The rows that were reviewed, or the table of pairs. A path is read by `read_table`.
    decisions : path or DataFrame
        The decisions, as the report or `noisymetric review` writes them: see `docs/review.md`.
    label : str
        The column of labels. A table of pairs needs none.
    id : str, optional
        The column that names the rows, if it is not called as in `decisions`.
    keep_case : bool
        Whether labels such as A and a are different classes.

    Returns
    -------
    DataFrame
        A copy with the labels changed and the removed rows left out. It is polars if `table` is.

    Examples
    --------
    >>> import noisymetric as nm
    >>> import pandas as pd
    >>> table = pd.DataFrame({"name": ["Rex", "Tom", "Bo"], "pet": ["cat", "cat", "dog"]})
    >>> decisions = pd.DataFrame(
    ...     [{"name": "Rex", "given": "cat", "decision": "change", "corrected": "dog"}]
    ... )
    >>> nm.apply_decisions(table, decisions, label="pet")["pet"].tolist()
    ['dog', 'cat', 'dog']
    """
    table = read_table(table) if isinstance(table, str | os.PathLike) else table
    if not is_frame(table):
        raise TypeError(f"table must be a DataFrame or a path; got {type(table).__name__}.")
    is_path = isinstance(decisions, str | os.PathLike)
    read: Decisions = (
        read_decisions(Path(decisions)) if is_path else decisions_of(_as_pandas(decisions))
    )
    sheet, names = _as_sheet(table)
    if read.of_pairs:
        target = pair_columns_target(sheet, read)
    elif label is None:
        raise ValueError("Say which column holds the labels, with label=.")
    else:
        id = None if id is None else str(id)
        read = names_by_id(read, id)
        target = label_target(sheet, id, str(label), read, keep_case)
    edits = target.edits(match(read, replace(target.cases, source="")))
    kept = ~np.isin(np.arange(len(table)), [row for row, edit in edits.items() if edit is None])
    values = _new_values(sheet.columns[target.column](), edits)
    try:
        return _with_values(table, names[target.column], values, kept)
    except (OverflowError, TypeError) as error:
        raise ValueError(
            f"A new class does not fit the type of {target.column!r}: {error}"
        ) from error
