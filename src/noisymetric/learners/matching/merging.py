"""One row for each entity, with the record that each of its values is from."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.columns.cells import Cells, as_text, distinct_text, fold, is_gap


def _chosen_rows(cells: Cells, entity: NDArray[Any]) -> NDArray[Any]:
    """For each entity, the first record with its commonest value. A gap comes last."""
    texts, codes = distinct_text(cells)
    value = pd.factorize(np.array([*map(fold, texts)], object))[0][codes]
    cell = np.unique(entity * len(texts) + value, return_inverse=True)[1]
    # "None" and "NA" may be names, so they still come before an empty cell.
    emptiness = np.array([is_gap(text) + (not text) for text in texts])[codes]
    order = np.lexsort((-np.bincount(cell)[cell], emptiness, entity))
    return np.asarray(order[np.unique(entity[order], return_index=True)[1]])


def merge_records(
    columns: Mapping[str, Cells],
    entities: pd.DataFrame,
    names: NDArray[Any],
    given: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """``entities`` has a row for each record, which is called by one of ``names``. The values
    are taken from the frame that was ``given``, if any, and so keep their types."""
    entity = entities["entity"].to_numpy()
    merged: dict[str, Any] = {
        n: c.to_numpy() for n, c in entities.drop_duplicates("entity").items()
    }
    members: list[list[str]] = [[] for _ in merged["entity"]]
    for at, name in zip(entity.tolist(), names.tolist(), strict=True):
        members[at].append(str(name))
    merged["records"] = np.array([*map("; ".join, members)], object)

    def free(name: str) -> str:
        return free(f"{name}_") if name in merged else name

    origins = {}
    for at, (name, cells) in enumerate(columns.items()):
        rows = _chosen_rows(cells, entity)
        values = (np.array(cells, object) if isinstance(cells, list) else cells)[rows]
        texts = np.array(as_text(values), object)
        if values.dtype == object:
            # One file may hold numbers where the other has text, and a column has one type.
            mixed = len({isinstance(value, str) for value in values[texts != ""]}) > 1
            values = np.where(texts != "", texts if mixed else values, np.array(None))
        merged[name := free(name)] = values if given is None else given.iloc[rows, at].array
        origins[name] = np.where(texts != "", names[rows].astype(object), np.array(None))
    for name, origin in origins.items():
        merged[free(f"{name}_from")] = origin
    return pd.DataFrame(merged)
