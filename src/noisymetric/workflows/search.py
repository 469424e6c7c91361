"""Finding the nearest rows of one file for those of another, with a saved model."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.neighbors import nearest, nearest_by
from noisymetric.core.validation import check_number
from noisymetric.io.formats.workbook import check_fits_sheet
from noisymetric.io.write import write_table
from noisymetric.options import ReadOptions
from noisymetric.tasks.contents import Contents
from noisymetric.workflows.paths import TABLES, File, check_outputs, check_suffix
from noisymetric.workflows.saved import SavedModel

_log = logging.getLogger(__name__)
MAX_MATCHES = 100_000_000


@dataclass(frozen=True, eq=False)
class SearchResult:
    """What `search_files` returns.

    Attributes
    ----------
    table : DataFrame
        What `output` holds: the `query`, the `rank` from 1, the gallery row that is its `match`,
        and their `distance`. Rows are named by their ids, or by their positions from 0.
    k : int
        Matches for each query: as many as were asked for, unless the gallery has fewer rows.
    gallery : Contents
        What was read from the gallery, such as its number of `rows`.
    queries : Contents
        The same for the queries.
    """

    table: pd.DataFrame
    k: int
    gallery: Contents
    queries: Contents


def _nearest(saved: SavedModel, gallery: Any, queries: Any, k: int) -> tuple[Floats, Ints]:
    """Distances to, and positions of, each query's ``k`` nearest gallery rows."""
    if saved.embeds:
        squared, positions = nearest(saved.embed(gallery), k, saved.embed(queries))
        return np.sqrt(squared), positions
    shape = len(queries), len(gallery)
    return nearest_by(lambda b: saved.metric.pairwise_distances(queries[b], gallery), shape, k)


def search_files(
    model: File,
    gallery: File,
    queries: File,
    *,
    k: int = 10,
    output: File | None = None,
    **options: Any,
) -> SearchResult:
    """For each row of one file, find the nearest rows of another, by a learned distance.

    This is `noisymetric search`.

    Parameters
    ----------
    model : path
        A model that `fit_file` or a learner's `save` wrote.
    gallery : path
        The rows to search among.
    queries : path
        The rows to search for.
    k : int
        How many matches to list for each query.
    output : path, optional
        The table to write: `.csv`, `.tsv`, `.jsonl`, `.xlsx` or `.parquet`.
    **options
        Its flags on reading files, such as `id` and `device`.

    Returns
    -------
    SearchResult
        The matches as `table`.

    Examples
    --------
    >>> import noisymetric as nm
    >>> import pandas as pd
    >>> pets = pd.DataFrame({"kg": [3.1, 4.2, 5.5, 30.5, 32.0, 35.2]})
    >>> nm.LatentKISSME().fit(pets, ["cat"] * 3 + ["dog"] * 3).save("model.npz")
    >>> pets.to_csv("pets.csv", index=False)
    >>> pd.DataFrame({"kg": [31.8]}).to_csv("new.csv", index=False)
    >>> nm.workflows.search_files("model.npz", "pets.csv", "new.csv", k=2).table["match"].tolist()
    [4, 3]
    """
    check_number("k", k, 1, integer=True)
    private = check_outputs([output], [model, gallery, queries])
    check_suffix(output, TABLES)
    saved = SavedModel.open(model, ReadOptions(**options))
    among, asked = saved.read(gallery), saved.read(queries)
    n, k = len(asked.X), min(k, len(among.X))
    if n * k > MAX_MATCHES:
        raise ValueError(
            f"{n:,} queries with -k {k} give more than {MAX_MATCHES:,} matches, the limit. "
            "Lower -k or split the queries."
        )
    if str(output).lower().endswith(".xlsx"):
        check_fits_sheet(n * k, 4)
    _log.info("Searching: gallery rows %s, queries %s", f"{len(among.X):,}", f"{n:,}")
    # One precision for both, since the two files may differ in theirs.
    G, Q = among.X, asked.X
    if G.dtype != Q.dtype:
        Q = Q.astype(np.float32 if G.dtype in (np.float16, np.float32) else np.float64)
    distances, positions = _nearest(saved, G, Q, k)
    frame = pd.DataFrame(
        {
            "query": np.repeat(asked.row_names()[1][asked.rows], k),
            "rank": np.tile(np.arange(1, k + 1), n),
            "match": among.row_names()[1][among.rows[positions.ravel()]],
            "distance": distances.ravel(),
        }
    )
    if output is not None:
        with private:
            write_table(frame, output)
    return SearchResult(frame, k, Contents.of(among), Contents.of(asked))
