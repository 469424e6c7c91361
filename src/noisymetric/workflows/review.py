"""Reviewing the labels or pairs of a file in a browser."""

import logging
import re
import secrets
import threading
import webbrowser
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from noisymetric.columns.cells import fold
from noisymetric.core.warn import warn
from noisymetric.report.findings import Findings, noun_of
from noisymetric.review.ledger import Ledger
from noisymetric.review.server import listen, serve
from noisymetric.review.session import Session
from noisymetric.workflows.auditing import Auditor
from noisymetric.workflows.decided import NO_DECISIONS, Decided, Tally, decision_cases, tally
from noisymetric.workflows.inputs import NOTHING_TO_LEARN, Supervision, table_or_votes
from noisymetric.workflows.paths import File, beside, check_outputs, check_suffix
from noisymetric.workflows.reading import Decimal, Encoding, Missing, Reading
from noisymetric.workflows.records import propose
from noisymetric.workflows.suspects import shown_columns

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReviewResult:
    """What `review_file` returns, once the review is stopped.

    Attributes
    ----------
    decisions : Path
        The file that keeps the decisions.
    tally : Tally or None
        How many labels the decisions `reviewed`, `changed` and `removed`. None without decisions.
    noise_range : (float, float)
        A low and a high estimate of the share of wrong labels or marks.
    remaining : (int, int)
        A low and a high estimate of how many wrong ones are still to be found.
    basis : str
        In words, how far those two ranges can be trusted.
    next_command : str
        The command line that puts the decisions to use.
    noun : str
        What was judged, such as `"label"` or `"mark"`.
    """

    decisions: Path
    tally: Tally | None
    noise_range: tuple[float, float]
    remaining: tuple[int, int]
    basis: str
    next_command: str
    noun: str = "label"


def open_session(auditor: Auditor, decisions: Path) -> Session:
    """The audit is made without the decisions, so a resumed review goes on just where it was."""
    audit = None
    if auditor.proposes:
        data = auditor.supervision.read_ends(auditor.table, auditor.reading, auditor.encoding)
        if not data.as_records:
            raise ValueError(NOTHING_TO_LEARN)
        warn("There are no labels or marks, so pairs of records are proposed, each with a guess.")
        audit, marked = propose(data, auditor.encoding, auditor.seed)
        undecided = Decided(data, marked, None, {})
    else:
        undecided = Decided.of(*auditor.read(), NO_DECISIONS)
    data, pairs = undecided.data, undecided.marked
    ledger = Ledger(decisions, decision_cases(data, pairs), data.id_name, auditor.reading.encoding)
    audit = audit or auditor.audit(undecided)
    _log.info("Choosing the first cases")
    source = auditor.source(undecided, shown_columns(data, audit), decisions)
    found = Findings.of(audit, data.X, None if pairs is None else pairs.pairs)
    return Session(found, source, ledger, secrets.token_urlsafe(24), auditor.seed)


def review_file(
    table: File | None = None,
    *,
    decisions: File | None = None,
    port: int = 0,
    no_browser: bool = False,
    ready: Callable[[str, Path], object] | None = None,
    label: str | None = None,
    label_file: File | None = None,
    pairs: File | None = None,
    group: str | None = None,
    annotator: Sequence[str] = (),
    source: str | None = None,
    keep_case: bool = False,
    votes: File | None = None,
    gold: str | None = None,
    proba: File | None = None,
    method: str | None = None,
    seed: int = 0,
    device: str | None = None,
    kinds: Mapping[str, str] | None = None,
    text_model: str | None = None,
    picture_model: str | None = None,
    id: str | None = None,
    ignore: Sequence[str] = (),
    features: Sequence[str] = (),
    missing: Missing = None,
    encoding: str = "utf-8",
    decimal: Decimal = None,
    sheet: str | None = None,
) -> ReviewResult:
    """Serve a page on this machine for checking labels or pairs one at a time, until Ctrl-C.

    The model learns from each decision, and each is saved at once. This is `noisymetric review`,
    and the keywords are named like its flags. See `docs/review.md`.

    Parameters
    ----------
    table : path
        A CSV, Excel, Parquet or NumPy file with a row for each item, or a folder of pictures.
        With `votes` it may be left out.
    decisions : path, optional
        The CSV file that keeps the decisions. If it exists, the review goes on from there. By
        default it lies beside the input, as `NAME.decisions.csv`.
    port : int
        The port to listen on. 0 takes any that is free.
    no_browser : bool
        Do not open the page in a browser.
    ready : callable, optional
        Called with the page's address and the path of the decisions, just before serving starts.
        The page answers only after it returns.
    label : str, optional
        The column that holds the labels.
    label_file, pairs, votes, annotator, gold, group, source, keep_case
        Other things to review, and how to read them: see `docs/command-line.md`.
    proba, method, seed
        For the audit that chooses the cases, as for `audit_file`.
    kinds, text_model, picture_model, device
        How columns become numbers, and on which PyTorch device: see `docs/columns.md`.
    id, ignore, features, missing, encoding, decimal, sheet
        How files are read: see `docs/file-formats.md`.

    Returns
    -------
    ReviewResult
        Where the `decisions` are, and how many wrong labels are likely `remaining`.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from noisymetric import workflows
    >>> kg = np.r_[np.linspace(3, 6, 15), np.linspace(20, 30, 15)]
    >>> pets = pd.DataFrame({"kg": kg, "pet": ["cat"] * 15 + ["dog"] * 15})
    >>> pets.to_csv("pets.csv", index=False)
    >>> def stop(address, decisions):
    ...     raise KeyboardInterrupt  # as Ctrl-C does; a real review would print the address
    >>> result = workflows.review_file("pets.csv", label="pet", no_browser=True, ready=stop)
    >>> result.decisions.name
    'pets.decisions.csv'
    """
    reading = Reading(id, ignore, features, missing, encoding, decimal, sheet)
    supervision = Supervision.of(
        label, label_file, pairs, group, annotator, votes, gold, source=source, keep_case=keep_case
    )
    columns = Encoding(kinds, text_model, picture_model, device)
    auditor = Auditor.of(
        table_or_votes(table, votes), reading, supervision, columns, proba, method, seed
    )
    kind = "decisions" if sheet is None else re.sub(r"\W+", "-", fold(sheet)) + ".decisions"
    path = Path(decisions) if decisions is not None else beside(auditor.labelled_file, kind)
    check_outputs([path], auditor.inputs)
    check_suffix(path, (".csv",))

    def announce(address: str) -> None:
        if ready is not None:
            ready(address, path)
        if not no_browser:
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with listen(port) as listener:
        session = open_session(auditor, path)
        serve(session, listener, announce)
    session.catch_up()
    last, counts = session.estimate, tally(session.ledger.decided.values())
    command = auditor.next_step(path)[1]
    return ReviewResult(
        path, counts, last.share, last.remaining, last.basis, command, noun_of(session.found.audit)
    )
