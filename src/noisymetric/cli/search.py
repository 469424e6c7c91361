"""``noisymetric search``."""

import logging
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter, validators

from noisymetric.cli.options import TABLES, Device, Json, OptionalOutput, Reading
from noisymetric.cli.saved import SavedModel, answer, check_answer
from noisymetric.cli.summary import Summary, count

_log = logging.getLogger(__name__)
MAX_MATCHES = 100_000_000


def _nearest(saved: SavedModel, gallery: Any, queries: Any, k: int) -> tuple[Any, ...]:
    """Distances to, and positions of, each query's ``k`` nearest gallery rows."""
    import numpy as np

    from noisymetric.core.neighbors import nearest, nearest_by

    if saved.embeds:
        squared, positions = nearest(saved.embed(gallery), k, saved.embed(queries))
        return np.sqrt(squared), positions
    shape = len(queries), len(gallery)
    return nearest_by(lambda b: saved.metric.pairwise_distances(queries[b], gallery), shape, k)


def search(
    model: Path,
    gallery: Path,
    queries: Path,
    /,
    *,
    k: Annotated[int, Parameter(name="-k", validator=validators.Number(gte=1))] = 10,
    output: OptionalOutput = None,
    device: Device = None,
    json: Json = False,
    reading: Reading = Reading(),  # noqa: B008
) -> None:
    """Find the gallery rows that are nearest to each query.

    Parameters
    ----------
    model
        A file that fit wrote.
    gallery
        The rows to search among.
    queries
        The rows to search for.
    k
        How many matches to list for each query.
    output
        The file to write: .csv, .tsv, .xlsx or .parquet. Without it, CSV is printed.
    """
    check_answer(output, TABLES, [model, gallery, queries], json)

    import numpy as np
    import pandas as pd

    saved = SavedModel.open(model, device)
    among, asked = saved.read(gallery, reading), saved.read(queries, reading)
    n, k = len(asked.X), min(k, len(among.X))
    if n * k > MAX_MATCHES:
        raise ValueError(
            f"{n:,} queries with -k {k} give more than {MAX_MATCHES:,} matches, the limit. "
            "Lower -k or split the queries."
        )
    _log.info("Searching %s for %s", count(len(among.X), "row"), count(n, "query row"))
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
    summary = Summary()
    summary.add("Gallery", f"{gallery}: {count(len(G), 'row')}", gallery_rows=len(G))
    summary.add("Queries", f"{queries}: {count(n, 'row')}", query_rows=n, k=k)
    answer(frame, output, f"{count(k, 'match')} for each query", summary, json)
