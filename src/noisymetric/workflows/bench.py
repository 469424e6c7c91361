"""The paper's studies, on its data or the user's."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from noisymetric.core.rows import spread_sample
from noisymetric.core.warn import warn
from noisymetric.datasets.uci import SOURCES, load_uci
from noisymetric.io.dataset import read_dataset
from noisymetric.options import ReadOptions
from noisymetric.studies import knn_study, reid_study
from noisymetric.studies.methods import KNN_GROUPS, REID_GROUPS, choose
from noisymetric.studies.outputs import FILES, Written, claim_folder, write_outputs
from noisymetric.studies.reid_data import load_people
from noisymetric.studies.runner import Trial, run_trials
from noisymetric.workflows.paths import check_outputs

_QUICK_ROWS = 1000


def _split_words(given: Sequence[str]) -> list[str]:
    """The distinct words of a flag, whether commas or spaces parted them."""
    return list(dict.fromkeys(" ".join(given).replace(",", " ").lower().split()))


def _pick(flag: str, given: Sequence[str], options: Collection[str]) -> list[str]:
    """The words of a flag, each of which must be one of ``options``."""
    words = _split_words(given)
    if unknown := [word for word in words if word not in options]:
        raise ValueError(f"{flag} has no {unknown[0]!r}. Choose from {', '.join(options)}.")
    return words


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """The flags that every ``bench`` command has."""

    output: Path | None
    quick: bool
    methods: Sequence[str]
    levels: Sequence[str]
    repeats: int | None
    seed: int
    jobs: int | None
    scheduler: str | None
    fresh: bool
    progress: Callable[[int, int], None]
    """It is told how many trials are done, and how many there are."""

    def chosen_levels(self, full: Sequence[int]) -> list[int]:
        """The levels of noise, in percent and ascending."""
        words = [word.removesuffix("%") for word in _split_words(self.levels)]
        if bad := [word for word in words if not word.isdecimal() or int(word) > 99]:
            raise ValueError(
                f"--levels takes whole percentages from 0 to 99, such as 0,20,40; got {bad[0]!r}."
            )
        return sorted(set(map(int, words))) or ([full[0], full[-1]] if self.quick else list(full))

    def chosen_repeats(self, full: int, quick: int = 1) -> int:
        return self.repeats or (quick if self.quick else full)

    def folder(self, name: str) -> Path:
        """The folder for the results, made ready."""
        if self.jobs and self.scheduler:
            raise ValueError("Give --jobs or --scheduler, not both.")
        folder = self.output or Path("results", name)
        claim_folder(folder)
        return folder

    def run(
        self, trials: Sequence[Trial], folder: Path, skipped: dict[str, str], **settings: Any
    ) -> Written:
        """Run what is not finished, and write the results."""
        rows = run_trials(
            trials,
            folder,
            n_workers=self.jobs,
            scheduler=self.scheduler,
            fresh=self.fresh,
            progress=self.progress,
        )
        logging.getLogger(__name__).info("Writing tables and figures")
        return write_outputs(rows, folder, {**settings, "seed": self.seed}, skipped)


def _classification(
    datasets: dict[str, Any],
    skipped: dict[str, str],
    name: str,
    noise: Sequence[str],
    n_pairs: int | None,
    study: StudyOptions,
) -> Written:
    entries = choose(_split_words(study.methods), KNN_GROUPS)
    kinds = _pick("--noise", noise, ("uniform", "asymmetric", "boundary")) or ["uniform"]
    levels = study.chosen_levels(knn_study.LEVELS)
    # On a single table the rank tests compare repeats, so they need two.
    repeats = study.chosen_repeats(knn_study.REPEATS, quick=2 if len(datasets) == 1 else 1)
    trials = knn_study.plan(datasets, entries, kinds, levels, repeats, study.seed, n_pairs)
    return study.run(
        trials, study.folder(name), skipped, study=name, repeats=repeats, pairs=n_pairs
    )


def bench_uci(
    study: StudyOptions, *, sets: Sequence[str], noise: Sequence[str], n_pairs: int | None
) -> Written:
    """5-NN accuracy on those of the UCI sets that are at hand."""
    datasets, skipped = {}, {}
    for name in _pick("--sets", sets, SOURCES) or SOURCES:
        try:
            datasets[SOURCES[name].title] = load_uci(name)
        except FileNotFoundError as error:
            skipped[name] = str(error)
            warn(f"Skipping {name}, which is missing.")
    if not datasets:
        raise FileNotFoundError(" ".join(skipped.values()))
    return _classification(datasets, skipped, "uci", noise, n_pairs, study)


def bench_table(
    file: Path,
    study: StudyOptions,
    *,
    reading: ReadOptions,
    label: str | None,
    label_file: Path | None,
    noise: Sequence[str],
    n_pairs: int | None,
) -> Written:
    """The same study on one table, whose labels are taken as true."""
    if label is None and label_file is None:
        raise ValueError("Say where the labels are: --label COLUMN.")
    if study.output and study.output.is_dir():
        check_outputs([study.output / name for name in FILES], [file, label_file])
    X, y = read_dataset(file, reading, label=label, label_file=label_file).labelled()
    if study.quick and len(y) > _QUICK_ROWS:
        warn(f"--quick uses {_QUICK_ROWS:,} of the {len(y):,} rows.")
        rows = spread_sample(len(y), _QUICK_ROWS)
        X, y = X[rows], y[rows]
    return _classification({file.name: (X, y)}, {}, f"table-{file.stem}", noise, n_pairs, study)


def bench_reid(
    data: Path,
    study: StudyOptions,
    *,
    noise: Sequence[str],
    preset: str | None,
    components: int | None,
    retinex: bool,
) -> Written:
    """Matching rates of person re-identification."""
    entries = choose(_split_words(study.methods) or ["quick"] * study.quick, REID_GROUPS)
    every_kind = list(reid_study.DISSIMILAR_PER_SIMILAR)
    kinds = _pick("--noise", noise, every_kind) or every_kind
    levels = study.chosen_levels(reid_study.LEVELS)
    if not data.exists():
        raise FileNotFoundError(f"{data} does not exist.")
    folder = study.folder(f"reid-{data.resolve().stem}")
    people = load_people(data, preset, retinex, folder)
    protocol = people.protocol
    repeats, components = study.chosen_repeats(protocol.repeats), components or protocol.components
    trials = reid_study.plan(people, entries, kinds, levels, repeats, study.seed, components)
    settings = {
        "study": "reid",
        "data": data.resolve().name,
        "gallery": protocol.gallery,
        "components": components,
        "retinex": None if data.suffix.lower() == ".npz" else retinex,
        "repeats": repeats,
    }
    return study.run(trials, folder, {}, **settings)
