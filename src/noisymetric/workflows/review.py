"""Reviewing the labels or pairs of a file in a browser."""

import getpass
import logging
import re
import secrets
import threading
import webbrowser
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from noisymetric.columns.cells import cell_text, fold
from noisymetric.decisions.standing import review_table
from noisymetric.options import Options
from noisymetric.review.estimate import estimate
from noisymetric.review.ledger import Ledger
from noisymetric.review.server import listen, serve
from noisymetric.review.session import Session
from noisymetric.tasks import choose_task, reviewable, table_path
from noisymetric.tasks.models import Contest, Splits
from noisymetric.tasks.predictions import Predictions
from noisymetric.tasks.reviewable import Reviewable
from noisymetric.tasks.view import Outcome
from noisymetric.wording import Words
from noisymetric.workflows.pages import page_source
from noisymetric.workflows.paths import File, beside, check_outputs, check_suffix
from noisymetric.workflows.shared import Tally, as_paths, read_all, tally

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
    outcome : Outcome or None
        After a review of proposed matches, in the place of the ranges above: `advice`, and `facts`
        with the number of `matches`, intervals for their `precision` and `recall`, and `done`.
    """

    decisions: Path
    tally: Tally | None
    noise_range: tuple[float, float]
    remaining: tuple[int, int]
    basis: str
    next_command: str
    noun: str
    words: Words
    outcome: Outcome | None


def _reviewer(name: str | None) -> str:
    try:
        name = cell_text(getpass.getuser() if name is None else name)
    except (KeyError, ImportError, OSError) as error:  # it differs by system and version
        raise ValueError("There is no login name. Say who reviews, with --reviewer.") from error
    if not name.isprintable():
        raise ValueError("The name of the reviewer must be printable.")
    return name


def _session(
    task: Reviewable,
    path: Path,
    others: list[Path],
    reviewer: str,
    by_row: dict[str, Any],
    split: Splits,
) -> Session:
    """The audit is made without the decisions, so a resumed review goes on just where it was."""
    cases, options = task.cases()[task.audited], task.options
    ledger = Ledger(path, cases, task.data.id_name, options.encoding, others)
    view = task.view(task.audit())
    _log.info("Choosing the first cases")
    source = replace(page_source(task, view, path, *others), cases=cases)
    listed = None
    if by_row:
        found = view.audit.judge.judge(review_table(ledger.decided, view.parse))[1]
        now = task.view(replace(view.audit, findings=found))
        listed = Contest.of_rows(now, by_row, split).to_review()
    return Session(view, source, ledger, reviewer, secrets.token_urlsafe(24), options.seed, listed)


def review_file(
    table: File | None = None,
    other: File | None = None,
    *,
    decisions: File | Sequence[File] | None = None,
    reviewer: str | None = None,
    predictions: File | Sequence[File] = (),
    score_on: Splits = None,
    port: int = 0,
    no_browser: bool = False,
    ready: Callable[[str, Path], object] | None = None,
    **options: Any,
) -> ReviewResult:
    """Serve a page on this machine for checking labels, tags, numbers or pairs, until Ctrl-C.

    The model learns from each decision, and each is saved at once. This is `noisymetric review`.
    See `docs/review.md`.

    Parameters
    ----------
    table : path
        The file or folder, as for `audit_file`. With `votes` it may be left out.
    other : path, optional
        A second file of records, to match with the first.
    decisions : path or list of paths, optional
        The CSV file that keeps the decisions. If it exists, the review goes on from there. By
        default it lies beside the input, as `NAME.decisions.csv`. Further files are only read.
    reviewer : str, optional
        Who decides. By default, the login name.
    predictions, score_on : optional
        As for `compare_file`. The page then asks about the rows that tell those models apart.
    port : int
        The port to listen on. 0 takes any that is free.
    no_browser : bool
        Do not open the page in a browser.
    ready : callable, optional
        Called with the page's address and the path of the decisions, just before serving starts.
        The page answers only after it returns.
    **options
        Its other flags, such as `label`, `pairs`, `id` and `seed`: see `docs/command-line.md`.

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
    chosen = Options(**options, other=None if other is None else Path(other))
    kind = reviewable(choose_task(table := table_path(table, chosen), chosen))
    kind.check_audit(chosen)
    sheet = "" if chosen.sheet is None else re.sub(r"\W+", "-", fold(chosen.sheet)) + "."
    second = (
        beside(chosen.other, "").name.removesuffix(".csv") if chosen.other and kind.guessed else ""
    )
    usual = beside(kind.corrected_file(table, chosen), f"{second}{sheet}decisions")
    (path, *others), name = as_paths(decisions) or [usual], _reviewer(reviewer)
    models = Predictions.named(predictions, table, chosen)
    inputs = [table, *chosen.files, *others, *models.files]
    private = check_outputs([path], inputs, keeps_decisions=True)
    check_suffix(path, (".csv",))

    def announce(address: str) -> None:
        if ready is not None:
            ready(address, path)
        if not no_browser:
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with private, listen(port) as listener:
        begun = [one for one in (path, *others) if one.exists() and one.stat().st_size]
        task = kind.to_review(table, models.hidden_from(chosen), partial(read_all, begun, chosen))
        by_row = models.read(task.data, chosen.encoding)
        session = _session(task, path, others, name, by_row, score_on)
        serve(session, listener, announce)
    last = estimate(session.view, session.ledger.decided)
    counts, command = tally(last.decided), task.next_step(path, *others)[1]
    figures = last.share, last.remaining, last.basis
    return ReviewResult(path, counts, *figures, command, task.words.noun, task.words, last.outcome)
