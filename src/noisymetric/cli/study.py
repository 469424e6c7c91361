"""What the ``bench`` commands share: their options, progress, and the printed result."""

import logging
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from cyclopts import Group, Parameter, validators

from noisymetric.cli.console import end_progress, printable, summarise, tell
from noisymetric.cli.options import Json, OptionalOutput, Seed

Words = Annotated[tuple[str, ...], Parameter(consume_multiple=True, show_default=False)]
Count = Annotated[int | None, Parameter(validator=validators.Number(gte=1))]

_SECONDS_BETWEEN_LINES = 20


@dataclass
class _Progress:
    """Counts for the spinner, and a line now and then where stderr is a log."""

    reused: int | None = None
    started: float = 0.0
    told: float = -_SECONDS_BETWEEN_LINES

    def __call__(self, done: int, total: int) -> None:
        if self.reused is None:
            self.reused, self.started = done, time.monotonic()
        elapsed, text = time.monotonic() - self.started, f"{done:,} of {total:,} trials done"
        if self.reused < done < total:
            minutes = elapsed / 60 * (total - done) / (done - self.reused)
            text += f", about {max(round(minutes), 1)} min left"
        logging.getLogger(__name__).info(text)
        if not sys.stderr.isatty() and elapsed - self.told >= _SECONDS_BETWEEN_LINES:
            self.told = elapsed
            tell(text)


@Parameter(name="*", group=Group("Running the study", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Study:
    """How to run a study.

    Parameters
    ----------
    output
        The folder for the results; by default, one under results/. A second run in the same folder
        reuses the trials that are finished.
    quick
        A short trial run: one or two repeats, at two levels of noise.
    methods
        The methods to compare, as a,b, or the group paper or all.
    levels
        The levels of noise in percent, as 0,20,40. By default, the paper's.
    repeats
        How often each level is run. By default, as in the paper.
    jobs
        Worker processes. By default, one for each core.
    scheduler
        Run on the Dask cluster at this address, such as tcp://127.0.0.1:8786.
    fresh
        Run the chosen trials again even if they are finished.
    """

    output: OptionalOutput = None
    quick: Annotated[bool, Parameter(show_default=False)] = False
    methods: Words = ()
    levels: Words = ()
    repeats: Count = None
    seed: Seed = 0
    jobs: Count = None
    scheduler: str | None = None
    fresh: Annotated[bool, Parameter(show_default=False)] = False
    json: Json = False

    def run(self, workflow: Callable[..., Any], *args: Any, **flags: Any) -> None:
        """Call a workflow of `noisymetric.workflows.bench`, and print the main tables."""
        from noisymetric.studies.markup import plain
        from noisymetric.workflows.study import StudyOptions

        options, progress = asdict(self), _Progress()
        as_json = options.pop("json")
        result = workflow(*args, StudyOptions(**options, progress=progress), **flags)
        end_progress()
        for problem in result.problems:
            tell(f"Incomplete: {problem}")
        for table in () if as_json else result.overviews:
            print(printable(table.title), plain(table), "", sep="\n")
        lines = [("Report", str(result.report))]
        if progress.reused:
            lines.append(
                ("Reused", f"{progress.reused:,} finished trials; --fresh runs them again")
            )
        summarise({**result.document, "reused": progress.reused}, lines, as_json)
