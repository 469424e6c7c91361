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
from noisymetric.io.sheet import notify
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
    decisions: Path
    tally: Tally | None
    """None if nothing has been decided."""
    noise_range: tuple[float, float]
    remaining: tuple[int, int]
    """How many wrong labels or marks are likely not to have been found."""
    basis: str
    """In words, how far those two can be trusted."""
    next_command: str
    noun: str = "label"
    """What was judged."""


def open_session(auditor: Auditor, decisions: Path) -> Session:
    """The audit is made without the decisions, so a resumed review goes on just where it was."""
    audit = None
    if auditor.proposes:
        data = auditor.supervision.read_ends(auditor.table, auditor.reading, auditor.encoding)
        if not data.as_records:
            raise ValueError(NOTHING_TO_LEARN)
        notify("There are no labels or marks, so pairs of records are proposed, each with a guess.")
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
    """Serve the review page until Ctrl-C, as ``noisymetric review`` does.

    ``ready`` is called with the page's address and the file of decisions, once it can be opened.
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
