"""The seven classification sets of Zeng et al. (2019), Table 1."""

import hashlib
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pooch
import scipy.io
import sklearn.datasets
from numpy.typing import NDArray

from noisymetric.core.arrays import Floats
from noisymetric.core.validation import check_option

Labelled: TypeAlias = tuple[Floats, NDArray[Any]]

UCI_URL = "https://archive.ics.uci.edu/ml/machine-learning-databases/"


def _split(frame: pd.DataFrame, label: Any, ignore: tuple[str, ...] = ()) -> Labelled:
    X = frame.drop(columns=[label, *ignore]).to_numpy(np.float64)
    if frame.isna().any(axis=None):
        raise ValueError("it has empty cells")
    return np.array(X, order="C"), np.array(frame[label].tolist())


def _read_text(path: Path, label: Any, ignore: tuple[str, ...] = (), **options: Any) -> Labelled:
    return _split(pd.read_csv(path, **options), label, ignore)


def _read_sheet(path: Path) -> Labelled:
    return _split(pd.read_excel(path, sheet_name="Data", engine="calamine"), "Class", ("Case #",))


def _read_matlab(path: Path) -> Labelled:
    content = scipy.io.loadmat(path)
    return np.array(content["data"], np.float64, order="C"), content["labels"].ravel().astype(int)


def _bundled_iris() -> Labelled:
    iris = sklearn.datasets.load_iris()
    # scikit-learn corrects two rows of UCI's iris.data. This is the file as UCI has it.
    iris.data[[34, 37]] = 4.9, 3.1, 1.5, 0.1
    return iris.data, np.char.add("Iris-", iris.target_names)[iris.target]


def _bundled_wine() -> Labelled:
    X, y = sklearn.datasets.load_wine(return_X_y=True)
    return X, y + 1


@dataclass(frozen=True)
class Source:
    """Where a set comes from, and how to know it."""

    title: str
    shape: tuple[int, int]
    file: str
    read: Callable[[Path], Labelled]
    folder: str | None = None
    """Under `UCI_URL`, for a set that is downloaded."""
    file_sha256: str | None = None
    values_sha256: str | None = None
    """Checked instead, where copies of the file differ in bytes that hold no data."""
    bundled: Callable[[], Labelled] | None = None


_spaced = partial(_read_text, sep=r"\s+", header=None)
_commas = partial(_read_text, header=None)

SOURCES = {
    "breast_tissue": Source(
        "Breast Tissue",
        (106, 9),
        "BreastTissue.xls",
        _read_sheet,
        "00192",
        values_sha256="6e420a0e0a246849ebd58a8cdb3213f37609479b95be87754a907f2ae525268a",
    ),
    "heart": Source(
        "Statlog (Heart)",
        (270, 13),
        "heart.dat",
        partial(_spaced, label=13),
        "statlog/heart",
        "f5f3b4204c285bafadd85cb735f38b47689f2be7047feb172dcbeab648110bf9",
    ),
    "iris": Source("Iris", (150, 4), "iris.data", partial(_commas, label=4), bundled=_bundled_iris),
    "parkinsons": Source(
        "Parkinsons",
        (195, 22),
        "parkinsons.data",
        partial(_read_text, label="status", ignore=("name",)),
        "parkinsons",
        "a36116c2deac07895b79ce97a2f99a1b3720ac4892995ff5c3b9ccb397ed2bc5",
    ),
    "protein": Source("Protein", (116, 20), "proteinData.mat", _read_matlab),
    "seeds": Source(
        "Seeds",
        (210, 7),
        "seeds_dataset.txt",
        partial(_spaced, label=7),
        "00236",
        "1f3f83c0d8485ae9148061389d19628607e3f5660e3d6f40ec9102fb398bb12f",
    ),
    "wine": Source(
        "Wine", (178, 13), "wine.data", partial(_commas, label=0), bundled=_bundled_wine
    ),
}
UCI_NAMES = tuple(SOURCES)


def _values_sha256(X: Floats, y: NDArray[Any]) -> str:
    return hashlib.sha256(X.astype("<f4").tobytes() + " ".join(map(str, y)).encode()).hexdigest()


def _read(source: Source, path: Path) -> Labelled:
    try:
        X, y = _read_text(path, "label") if path.suffix == ".csv" else source.read(path)
    except Exception as error:  # pandas, calamine and SciPy each fail in their own way
        raise ValueError(f"Cannot read {path} as {source.title}: {error}") from error
    if X.shape != source.shape:
        raise ValueError(
            f"{path} is not {source.title}: it has {X.shape[0]} rows and {X.shape[1]} features, "
            f"and {source.title} has {source.shape[0]} and {source.shape[1]}."
        )
    return X, y


def _download(source: Source, cache: Path) -> Labelled:
    url = f"{UCI_URL}{source.folder}/{source.file}"
    fetch = pooch.HTTPDownloader(timeout=20)

    def checked_fetch(url: str, partial_file: str, owner: Any) -> None:
        # Pooch moves the file into the cache only if this returns.
        logging.getLogger(__name__).info("Downloading %s", url)
        fetch(url, partial_file, owner)
        if source.values_sha256 not in (None, _values_sha256(*_read(source, Path(partial_file)))):
            raise ValueError("the checksum of its values does not match")

    log = pooch.get_logger()
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        path = pooch.retrieve(url, source.file_sha256, source.file, cache, downloader=checked_fetch)
    except (OSError, ValueError) as error:
        raise FileNotFoundError(
            f"{source.title} could not be downloaded from {url} ({' '.join(str(error).split())}). "
            f"Put {source.file} in {cache}, or in the folder that NOISYMETRIC_DATA names."
        ) from error
    finally:
        log.setLevel(level)
    return _read(source, Path(path))


def load_uci(name: str) -> Labelled:
    """Load one of the seven small classification sets on which Re-KISSME was published.

    Iris and Wine come with scikit-learn. Protein has no official source, so you must supply it.
    The others are downloaded from the UCI repository once, checked and cached.

    If the environment variable `NOISYMETRIC_DATA` names a folder, nothing is downloaded. The set is
    read from that folder or from its `uci` or `uci/raw` subfolder, as the source's own file or as
    `NAME.csv` with a column `label`.

    Parameters
    ----------
    name : str
        One of `UCI_NAMES`: "breast_tissue", "heart", "iris", "parkinsons", "protein", "seeds" or
        "wine".

    Returns
    -------
    X : array of shape (n, d)
        The features, unscaled.
    y : array of shape (n,)
        The class labels.

    Raises
    ------
    FileNotFoundError
        If the set cannot be found or downloaded. The message says where to put it.

    References
    ----------
    Zeng et al. (2019), Table 1. `docs/data.md` credits each set.

    Examples
    --------
    >>> from noisymetric.datasets import load_uci
    >>> X, y = load_uci("wine")
    >>> X.shape
    (178, 13)
    """
    check_option("name", name, UCI_NAMES)
    source, given = SOURCES[name], os.environ.get("NOISYMETRIC_DATA")
    home = Path(given).expanduser() if given else Path(pooch.os_cache("noisymetric"))
    if source.folder and not given:
        return _download(source, home)
    for folder in (home / "uci", home / "uci" / "raw", home):
        for path in (folder / f"{name}.csv", folder / source.file):
            if path.is_file():
                return _read(source, path)
    if source.bundled:
        return source.bundled()
    advice = (
        "Unset NOISYMETRIC_DATA to download it" if source.folder else "It has no official source"
    )
    raise FileNotFoundError(
        f"{source.title} is missing: {home} has neither {source.file} nor {name}.csv. {advice}."
    )
