"""``noisymetric bench``: the paper's studies, on its data or the user's."""

import logging
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Group, Parameter, validators

from noisymetric.cli.console import end_progress, printable, summarise, tell
from noisymetric.cli.lomo import Retinex
from noisymetric.cli.options import Json, OptionalOutput
from noisymetric.options import ReadOptions, Seed

app = App(name="bench", help="Compare the methods under planted noise.")

Words = Annotated[tuple[str, ...], Parameter(consume_multiple=True, show_default=False)]
Count = Annotated[int | None, Parameter(validator=validators.Number(gte=1))]
Pairs = Annotated[
    int | None,
    Parameter(
        help="Training pairs for the pair methods. By default 30c(c-1), for c classes.",
        validator=validators.Number(gte=2, lte=10_000_000),
    ),
]
LabelNoise = Annotated[
    Words, Parameter(help="Kinds of noise: uniform (the default), asymmetric, boundary.")
]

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
        The methods to compare, as a,b, or a group: paper, others or all.
    levels
        The levels of noise in percent, as 0,20,40. By default, the paper's.
    repeats
        How often each level is run. By default, as in the paper.
    seed
        Fixes the splits and the noise.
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
        from noisymetric.workflows.bench import StudyOptions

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


_STUDY = Study()


@app.command
def uci(
    *, sets: Words = (), noise: LabelNoise = (), n_pairs: Pairs = None, study: Study = _STUDY
) -> None:
    """5-NN accuracy against noise, on the seven UCI sets of the paper (Zeng et al. 2019).

    Parameters
    ----------
    sets
        Only these of breast_tissue, heart, iris, parkinsons, protein, seeds and wine.
    """
    from noisymetric.workflows.bench import bench_uci

    study.run(bench_uci, sets=sets, noise=noise, n_pairs=n_pairs)


@app.command
def table(
    file: Path,
    /,
    *,
    label: str | None = None,
    label_file: Path | None = None,
    noise: LabelNoise = (),
    n_pairs: Pairs = None,
    study: Study = _STUDY,
    reading: ReadOptions = ReadOptions(),
) -> None:
    """The same study as uci, on your own table. Its labels are taken as true.

    Parameters
    ----------
    file
        A table, or features in a .npy or .npz file.
    label
        The column that holds the class labels.
    label_file
        A second file that holds the labels, for features that come without.
    """
    from noisymetric.workflows import bench

    study.run(
        bench.bench_table,
        file,
        reading=reading,
        label=label,
        label_file=label_file,
        noise=noise,
        n_pairs=n_pairs,
    )


@app.command
def reid(
    data: Path,
    /,
    *,
    noise: Words = (),
    preset: Literal["viper", "ward", "ilids", "raid", "market", "folders"] | None = None,
    components: Count = None,
    retinex: Retinex = True,
    study: Study = _STUDY,
) -> None:
    """Person re-identification: matching rates against noise.

    Parameters
    ----------
    data
        Pictures in a folder or archive, or a .npz file with the arrays X, person and maybe camera.
    noise
        Kinds of noise: marks, marks-1to10, identities. By default all three.
    preset
        The protocol. By default, that of the layout of the pictures.
    components
        The principal components to keep. By default, the protocol's.
    """
    from noisymetric.workflows.bench import bench_reid

    study.run(bench_reid, data, noise=noise, preset=preset, components=components, retinex=retinex)
