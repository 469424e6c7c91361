"""The paper's studies, on its data or the user's."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from noisymetric.core.rows import spread_sample
from noisymetric.datasets.uci import SOURCES, load_uci
from noisymetric.studies import knn_study, reid_study
from noisymetric.studies.methods import KNN_GROUPS, REID_GROUPS, choose
from noisymetric.studies.outputs import FILES, Written
from noisymetric.studies.reid_data import load_people
from noisymetric.workflows.paths import check_outputs
from noisymetric.workflows.reading import Reading
from noisymetric.workflows.study import StudyOptions, pick, split_words

_QUICK_ROWS = 1000


def _classification(
    datasets: dict[str, Any],
    skipped: dict[str, str],
    name: str,
    noise: Sequence[str],
    n_pairs: int | None,
    study: StudyOptions,
) -> Written:
    entries = choose(split_words(study.methods), KNN_GROUPS)
    kinds = pick("--noise", noise, ("uniform", "asymmetric", "boundary")) or ["uniform"]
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
    for name in pick("--sets", sets, SOURCES) or SOURCES:
        try:
            datasets[SOURCES[name].title] = load_uci(name)
        except FileNotFoundError as error:
            skipped[name] = str(error)
            warnings.warn(f"Skipping {name}, which is missing.", stacklevel=1)
    if not datasets:
        raise FileNotFoundError(" ".join(skipped.values()))
    return _classification(datasets, skipped, "uci", noise, n_pairs, study)


def bench_table(
    file: Path,
    study: StudyOptions,
    *,
    reading: Reading,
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
    X, y = reading.read(file, label=label, label_file=label_file).labelled()
    if study.quick and len(y) > _QUICK_ROWS:
        warnings.warn(f"--quick uses {_QUICK_ROWS:,} of the {len(y):,} rows.", stacklevel=1)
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
    entries = choose(split_words(study.methods) or ["quick"] * study.quick, REID_GROUPS)
    every_kind = list(reid_study.DISSIMILAR_PER_SIMILAR)
    kinds = pick("--noise", noise, every_kind) or every_kind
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
