"""An audit as the list that is written: every row or pair of the file, most suspect first."""

import numpy as np
import pandas as pd

from noisymetric.audit import Audit
from noisymetric.io.dataset import Dataset
from noisymetric.io.pairs import MarkedPairs
from noisymetric.io.write import name_rows

_COLUMNS = ["given", "suggested", "p_wrong", "suspect", "likeliest", "confidence"]


def _label_table(data: Dataset, result: Audit) -> pd.DataFrame:
    """A row that was dropped keeps its label, and gets no verdict."""
    every_row, (heading, names) = range(data.sheet.n_rows), data.row_names()
    table = result.table[_COLUMNS].set_axis(data.rows).reindex(every_row)
    table["given"], table["suspect"] = data.labels, table["suspect"].eq(True)
    if len(result.copies):
        copies = result.copies.set_axis(data.rows[result.copies.index])
        first = names[data.rows[copies["copy_of"]]]
        table["copy_of"] = pd.Series(first, copies.index, object if data.id_name else "Int64")
        table["conflict"] = copies["conflict"].reindex(every_row, fill_value=False)
    return name_rows(table, heading, names)


def _pair_table(data: Dataset, marked: MarkedPairs, result: Audit) -> pd.DataFrame:
    first, second = data.row_names()[1][data.rows[marked.pairs]].T
    columns = {key: result.table[key].to_numpy() for key in _COLUMNS}
    for key in ("given", "suggested", "likeliest"):
        columns[key] = np.where(columns[key], "same", "different")
    return pd.DataFrame({"row": marked.rows, "first": first, "second": second, **columns})


def list_suspects(data: Dataset, marked: MarkedPairs | None, result: Audit) -> pd.DataFrame:
    table = _label_table(data, result) if marked is None else _pair_table(data, marked, result)
    table = table.sort_values(["suspect", "p_wrong"], ascending=False)
    return table.round({"p_wrong": 6, "confidence": 6})
