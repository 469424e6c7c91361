"""The files that a study leaves in its folder."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from noisymetric.core.files import atomic_path
from noisymetric.io.write import write_table
from noisymetric.studies import plots, tables
from noisymetric.studies.markup import TextTable, escape_markdown, latex, markdown
from noisymetric.studies.methods import ENTRIES
from noisymetric.studies.runner import JOURNAL
from noisymetric.studies.summary import CELL, comparisons, failures, mean_curves, summarise, tidy

FILES = (
    "report.md",
    "tables.tex",
    "results.csv",
    "summary.csv",
    "cmc.csv",
    "accuracy.png",
    "accuracy-by-set.png",
    "critical-difference.png",
    "degradation.png",
    "cmc.png",
    "times.png",
)
_CSV_RANKS = 100


@dataclass(frozen=True)
class Written:
    """What the command line shows: the main tables, what went wrong, and everything as JSON."""

    report: Path
    overviews: list[TextTable]
    problems: list[str]
    document: dict[str, Any]


def claim_folder(folder: Path) -> None:
    """Make the folder of a study, unless that would overwrite files that no study wrote."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"Cannot write the results to {folder}: it is not a folder.")
    taken = [name for name in FILES if (folder / name).exists()]
    if taken and not (folder / JOURNAL).exists():
        raise FileExistsError(
            f"{folder} has a {taken[0]} that is not from a study. Choose another folder with -o."
        )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / JOURNAL).touch()


def _write_text(path: Path, parts: list[str]) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def _records(frame: pd.DataFrame) -> Any:
    return json.loads(frame.to_json(orient="records"))


def _curve_table(curves: dict[tuple[Any, ...], Any]) -> pd.DataFrame:
    rows = [
        (*cell, rank, 100 * share)
        for cell, curve in curves.items()
        for rank, share in enumerate(curve[:_CSV_RANKS], 1)
    ]
    return pd.DataFrame(rows, columns=[*CELL, "rank", "matched"])


def write_outputs(
    trials: pd.DataFrame, folder: Path, settings: dict[str, Any], skipped: dict[str, str]
) -> Written:
    """Write tables and figures from the runner's rows. ``skipped`` says why a set was not run."""
    failed = failures(trials)
    problems = [f"Skipped {name}: {reason}" for name, reason in skipped.items()] + [
        f"{ENTRIES[row.method].title} failed in {row.failed} of {row.trials} trials, on "
        f"{row.datasets}. {row.error}"
        for row in failed.itertuples()
    ]
    if trials["error"].astype(bool).all():
        raise ValueError(f"Every trial failed. {problems[len(skipped)]}")
    summary, curves = summarise(trials), mean_curves(trials)
    frames = {"results.csv": tidy(trials), "summary.csv": summary}
    figures: dict[str, Callable[[], Figure]] = {}
    if (summary["method"] != "euclidean").any():
        figures["times.png"] = lambda: plots.training_times(summary)
    overviews, tests = list(tables.overviews(summary)), []
    if "cmc" in trials:
        details = list(tables.matching_rates(summary))
    else:
        tests = comparisons(trials)
        details = list(tables.rank_tests(tests))
        figures["accuracy.png"] = lambda: plots.against_noise(summary, {"accuracy": "Accuracy (%)"})
    if curves:
        frames["cmc.csv"] = _curve_table(curves)
        scores = {"rank1": "Rank-1 (%)", "pur": "PUR (%)"}
        figures["degradation.png"] = lambda: plots.against_noise(summary, scores)
        figures["cmc.png"] = lambda: plots.cmc_curves(curves)
    if trials["dataset"].nunique() > 1:
        details = [*tables.accuracies(summary, tests), *details]
        figures["accuracy-by-set.png"] = lambda: plots.by_dataset(summary)
    if tests:
        figures["critical-difference.png"] = lambda: plots.critical_differences(tests)

    everything = [*overviews, *details, tables.training_times(summary)]
    for name, frame in frames.items():
        write_table(frame.round(6), folder / name)
    described = ", ".join(f"{key} {value}" for key, value in settings.items() if value is not None)
    _write_text(
        folder / "report.md",
        [
            "# Results",
            escape_markdown(f"Settings: {described}. ± is the standard deviation over repeats."),
            *(f"**Incomplete:** {escape_markdown(problem)}" for problem in problems),
            *(f"![{name.removesuffix('.png')}]({name})" for name in FILES if name in figures),
            *map(markdown, everything),
        ],
    )
    preamble = r"% Needs \usepackage{booktabs,adjustbox}"
    _write_text(folder / "tables.tex", [preamble, *map(latex, everything)])
    with matplotlib.rc_context(plots.STYLE):
        for name, draw in figures.items():
            with atomic_path(folder / name) as temporary:
                draw().savefig(temporary)

    written = {"report.md", "tables.tex", *frames, *figures}
    for name in set(FILES) - written:
        # Left by an earlier study in this folder, and easily mistaken for part of this one.
        (folder / name).unlink(missing_ok=True)
    document = {
        "settings": settings,
        "files": [str(folder / name) for name in FILES if name in written],
        "skipped": skipped,
        "failures": _records(failed),
        "summary": _records(summary),
        "comparisons": [asdict(test) for test in tests],
    }
    return Written(folder / "report.md", overviews, problems, document)
