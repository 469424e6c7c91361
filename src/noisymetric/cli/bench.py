"""``noisymetric bench``: the paper's studies, on its data or the user's."""

import warnings
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter, validators

from noisymetric.cli.lomo import Retinex
from noisymetric.cli.options import Reading, check_outputs
from noisymetric.cli.study import Count, Study, Words, pick, split_words

app = App(name="bench", help="Compare the methods under planted noise.")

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

_STUDY, _READING = Study(), Reading()
_QUICK_ROWS = 1000


def _classification(
    datasets: dict[str, Any],
    skipped: dict[str, str],
    name: str,
    noise: Words,
    n_pairs: int | None,
    study: Study,
) -> None:
    from noisymetric.studies import knn_study
    from noisymetric.studies.methods import KNN_GROUPS, choose

    entries = choose(split_words(study.methods), KNN_GROUPS)
    kinds = pick("--noise", noise, ("uniform", "asymmetric", "boundary")) or ["uniform"]
    levels = study.chosen_levels(knn_study.LEVELS)
    # On a single table the rank tests compare repeats, so they need two.
    repeats = study.chosen_repeats(knn_study.REPEATS, quick=2 if len(datasets) == 1 else 1)
    trials = knn_study.plan(datasets, entries, kinds, levels, repeats, study.seed, n_pairs)
    settings = {"study": name, "repeats": repeats, "pairs": n_pairs}
    study.run(trials, study.folder(name), settings, skipped)


@app.command
def uci(
    *, sets: Words = (), noise: LabelNoise = (), n_pairs: Pairs = None, study: Study = _STUDY
) -> None:
    """5-NN accuracy on the paper's seven UCI sets.

    Parameters
    ----------
    sets
        Only these of breast_tissue, heart, iris, parkinsons, protein, seeds and wine.
    """
    from noisymetric.datasets.uci import SOURCES, load_uci

    datasets, skipped = {}, {}
    for name in pick("--sets", sets, SOURCES) or SOURCES:
        try:
            datasets[SOURCES[name].title] = load_uci(name)
        except FileNotFoundError as error:
            skipped[name] = str(error)
            warnings.warn(f"Skipping {name}, which is missing.", stacklevel=1)
    if not datasets:
        raise FileNotFoundError(" ".join(skipped.values()))
    _classification(datasets, skipped, "uci", noise, n_pairs, study)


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
    reading: Reading = _READING,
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
    from noisymetric.core.rows import spread_sample
    from noisymetric.studies.outputs import FILES

    if label is None and label_file is None:
        raise ValueError("Say where the labels are: --label COLUMN.")
    if study.output and study.output.is_dir():
        check_outputs([study.output / name for name in FILES], [file, label_file])
    X, y = reading.read(file, label=label, label_file=label_file).labelled()
    if study.quick and len(y) > _QUICK_ROWS:
        warnings.warn(f"--quick uses {_QUICK_ROWS:,} of the {len(y):,} rows.", stacklevel=1)
        rows = spread_sample(len(y), _QUICK_ROWS)
        X, y = X[rows], y[rows]
    _classification({file.name: (X, y)}, {}, f"table-{file.stem}", noise, n_pairs, study)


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
    from noisymetric.studies import reid_study
    from noisymetric.studies.methods import REID_GROUPS, choose
    from noisymetric.studies.reid_data import load_people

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
    study.run(trials, folder, settings, {})
