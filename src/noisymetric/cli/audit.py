"""``noisymetric audit``."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from noisymetric.cli.methods import check_device, choose_method, on_device
from noisymetric.cli.options import (
    TABLES,
    Device,
    Json,
    Output,
    Reading,
    Seed,
    Supervision,
    check_outputs,
    check_suffix,
)
from noisymetric.cli.summary import Summary, count

if TYPE_CHECKING:
    from noisymetric.io.dataset import Dataset
    from noisymetric.io.pairs import MarkedPairs

_log = logging.getLogger(__name__)


def _label_table(data: "Dataset", result: Any, device: str | None) -> Any:
    """Every row of the file. One without a label gets a suggestion; a dropped one gets none."""
    from noisymetric.core.arrays import to_numpy
    from noisymetric.io.write import name_rows

    known = data.has_label
    table = result.table[["given", "suggested", "p_wrong", "suspect"]]
    table = table.set_axis(data.rows[known]).reindex(range(data.sheet.n_rows))
    table["given"], table["suspect"] = data.labels, table["suspect"].eq(True)
    if not known.all():
        guesses = result.model.predict(on_device(data.X[~known], device))
        table.loc[data.rows[~known], "suggested"] = to_numpy(guesses)
    return name_rows(table, *data.row_names())


def _pair_table(data: "Dataset", marked: "MarkedPairs", result: Any) -> Any:
    import numpy as np
    import pandas as pd

    first, second = data.row_names()[1][data.rows[marked.pairs]].T
    found = result.table
    marks = {key: np.where(found[key], "same", "different") for key in ("given", "suggested")}
    scores = {key: found[key].to_numpy() for key in ("p_wrong", "suspect")}
    return pd.DataFrame({"row": marked.rows, "first": first, "second": second, **marks, **scores})


def _render(data: "Dataset", marked: "MarkedPairs | None", result: Any, output: Path) -> str:
    from noisymetric.cli.console import notices
    from noisymetric.report.page import Source, render

    X, rows = data.X, data.rows
    if marked is None:
        X, rows = data.labelled()[0], rows[data.has_label]
    (heading, names), pictures, lines = data.row_names(), data.pictures(), data.sheet.lines
    source = Source(
        title=data.sheet.path.name,
        id_heading=heading,
        ids=names[rows],
        lines=None if lines is None or marked is not None else lines[rows],
        pictures=None if pictures is None else [pictures[row] for row in rows],
        full_list=output.name,
        notices=notices(),
    )
    return render(result, X, None if marked is None else marked.pairs, source)


def audit(
    table: Path,
    /,
    *,
    output: Output,
    html: Path | None = None,
    supervision: Supervision = Supervision(),  # noqa: B008
    method: str | None = None,
    seed: Seed = 0,
    device: Device = None,
    json: Json = False,
    reading: Reading = Reading(),  # noqa: B008
) -> None:
    """List the labels or pairs that are probably wrong, most suspect first.

    Parameters
    ----------
    table
        A CSV, Excel, Parquet, .npy or .npz file with one row per item.
    output
        The list to write: .csv, .tsv, .xlsx or .parquet.
    html
        Also write a report, with the evidence on each suspect, to this file.
    method
        The distance by which labels are judged, as for fit. Pairs are judged by re-kissme.
    """
    supervision.check()
    chosen = choose_method(method, for_pairs=supervision.pairs is not None)
    if supervision.pairs is not None and not chosen.robust:
        raise ValueError("Pairs are audited by re-kissme. Leave out --method.")
    if not chosen.embeds:
        raise ValueError(f"{chosen.name} has no embedding, which an audit needs.")
    check_outputs([output, html], [table, supervision.pairs, supervision.label_file])
    check_suffix(output, TABLES)
    check_suffix(html, (".html", ".htm"))

    from noisymetric.audit import audit_labels, audit_pairs
    from noisymetric.core.files import atomic_path
    from noisymetric.io.write import write_table

    metric = chosen.build(seed)
    check_device(device, metric)
    data, marked = supervision.read(table, reading)
    _log.info("Auditing with %s", chosen.name)
    if marked is None:
        X, y = data.labelled()
        result = audit_labels(on_device(X, device), y, metric=metric, random_state=seed)
        listed, noun = _label_table(data, result, device), "label"
    else:
        X = on_device(data.X, device)
        result = audit_pairs(X, marked.pairs, marked.similar, random_state=seed)
        listed, noun = _pair_table(data, marked, result), "mark"
    listed = listed.sort_values(["suspect", "p_wrong"], ascending=False).round({"p_wrong": 6})

    if html is None:
        write_table(listed, output)
    else:
        with atomic_path(html) as temporary:
            temporary.write_text(_render(data, marked, result, output), encoding="utf-8")
            write_table(listed, output)

    summary, suspects = Summary(), int(listed["suspect"].sum())
    summary.add_input(data, marked)
    summary.add("Method", chosen.name, method=chosen.name, seed=seed)
    summary.add_noise(result.noise_rate, len(result.table), noun)
    summary.add("Suspects", f"{count(suspects, noun)} to check", suspects=suspects)
    counted = marked is not None or data.id_name is None
    summary.add_output(output, "most suspect first" + "; 'row' counts data rows from 0" * counted)
    if html is not None:
        summary.add_output(html, "the report; open it in a browser", key="html")
    summary.show(json)
