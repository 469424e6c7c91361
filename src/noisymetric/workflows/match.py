"""Matching the records of one file or two, with a saved matcher."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from noisymetric.core.validation import check_number
from noisymetric.io.records import RecordFiles
from noisymetric.io.write import write_table
from noisymetric.learners.matching.linking import NO_PAIRS, link_records
from noisymetric.options import RecordOptions
from noisymetric.tasks.pairs.listing import Listing
from noisymetric.tasks.pairs.matching import ToMatch, load_matcher
from noisymetric.tasks.reviewable import command
from noisymetric.workflows.paths import TABLES, File, check_outputs, check_suffix
from noisymetric.workflows.shared import as_paths, read_all

DOUBTFUL = 0.9
"""An entity with less confidence is worth a review."""


@dataclass(frozen=True, eq=False)
class MatchResult:
    """What `match_files` returns.

    Attributes
    ----------
    table : DataFrame
        What `output` holds: pairs of records, `first` and `second`, with their `probability`. With
        `entities`, each record with the number of its group, `entity`. With `merge`, the entities.
    records : tuple of int
        How many records each file has.
    matches : int
        How many pairs are above the threshold, or how many groups have several records.
    share : float
        The estimated share of the records that have a partner.
    reviewed : int
        How many reviewed pairs bind the result, from the model or from `decisions`.
    doubtful : int
        How many entities have a confidence below 0.9.
    review_command : str
        The command line that offers those for review.
    """

    table: pd.DataFrame
    records: tuple[int, ...]
    matches: int
    share: float
    reviewed: int
    doubtful: int
    review_command: str


def match_files(
    model: File,
    table: File,
    other: File | None = None,
    *,
    output: File | None = None,
    entities: bool = False,
    merge: bool = False,
    pairs: File | None = None,
    decisions: File | Sequence[File] | None = None,
    threshold: float = 0.5,
    **options: Any,
) -> MatchResult:
    """Find the records that describe the same thing, within one file or between two.

    This is `noisymetric match`. See `docs/matching.md`.

    Parameters
    ----------
    model : path
        A saved `Matcher`.
    table : path
        The records.
    other : path, optional
        More records, to match with those of `table`. Records of one file then never match,
        unless `duplicates_in` names it.
    output : path, optional
        The table to write: `.csv`, `.tsv`, `.jsonl`, `.xlsx` or `.parquet`.
    entities : bool
        Give each record a number that it shares with its matches, instead of listing pairs.
    merge : bool
        Give one row for each entity instead, with the record that each value is from.
    pairs : path, optional
        Score only these pairs: a file whose first two columns hold ids or row positions.
    decisions : path or list of paths, optional
        Those of a review of these records. They bind, like any that the model was fitted with.
    threshold : float
        A match must have a probability above this.
    **options
        Its other flags, such as `id`, `source`, `columns` and `duplicates_in`.

    Returns
    -------
    MatchResult
        The pairs or groups as `table`.

    Examples
    --------
    >>> import noisymetric as nm
    >>> import pandas as pd
    >>> west = ["Acme kettle K-200 steel", "Bolt drill BD18", "Corvo desk lamp L7"]
    >>> east = ["ACME K200 Kettle", "Bolt BD-18 cordless drill", "Desk lamp L7 (Corvo)"]
    >>> records = pd.DataFrame({"name": west + east})
    >>> pairs, same = [(0, 3), (0, 4), (1, 4), (1, 5)], [True, False, True, False]
    >>> nm.Matcher(random_state=0).fit_pairs(records, pairs, same).save("matcher.npz")
    >>> records[:3].to_csv("west.csv", index=False)
    >>> records[3:].to_csv("east.csv", index=False)
    >>> result = nm.workflows.match_files("matcher.npz", "west.csv", "east.csv")
    >>> sorted(result.table[["first", "second"]].to_numpy().tolist())
    [[0, 0], [1, 1], [2, 2]]
    """
    chosen = RecordOptions(**options, other=None if other is None else Path(other))
    check_number("--threshold", threshold, 0, 1)
    if entities + merge + (pairs is not None) > 1:
        raise ValueError("--entities, --merge and --pairs each give another table. Choose one.")
    private = check_outputs([output], [model, table, other, pairs, *(files := as_paths(decisions))])
    check_suffix(output, TABLES)
    matcher = load_matcher(model, chosen.device)
    read = ToMatch.read(RecordFiles.read(Path(table), chosen), matcher, chosen)
    listing = Listing(read, matcher.kinds_)
    asked = NO_PAIRS if pairs is None else read.given_pairs(Path(pairs), chosen)
    reviewed = read.reviewed(read_all(files, chosen)) if files else None
    linkage = link_records(matcher, read.table, *read.sources, reviewed, asked, listing.full_names)
    groups = (grouped := linkage.entities(threshold)).drop_duplicates("entity")
    if entities or merge:
        frame = listing.merged(grouped) if merge else listing.entities(grouped)
        matches = np.sum(groups["size"] > 1)
    else:
        if pairs is None:
            found = linkage.matches(threshold)
            asked, proba = found[["first", "second"]].to_numpy(), found["probability"].to_numpy()
        else:
            proba = linkage.of_asked(asked)
        frame, matches = listing.pairs(asked, proba), np.sum(proba > threshold)
    if output is not None:
        with private:
            write_table(frame, output)
    flags = chosen.as_flags(*(name for name in vars(chosen) if name not in ("other", "match")))
    flags += [word for path in files for word in ("--decisions", str(path))]
    review = command("review", table, *[other] * bool(other), "--matcher", model, *flags)
    counts = len(linkage.binding.same), int(np.sum(groups["confidence"] < DOUBTFUL))
    return MatchResult(frame, listing.sizes, int(matches), linkage.share, *counts, review)
