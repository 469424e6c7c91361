"""``noisymetric bench``: the paper's studies, on its data or the user's."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter, validators

from noisymetric.cli.lomo import Retinex
from noisymetric.cli.study import Count, Study, Words
from noisymetric.options import ReadOptions as Reading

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
    from noisymetric.workflows import bench
    from noisymetric.workflows.reading import Reading as HowToRead

    how = HowToRead(**asdict(reading))
    study.run(
        bench.bench_table,
        file,
        reading=how,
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
