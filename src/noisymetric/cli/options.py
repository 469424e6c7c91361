"""Options that several commands share, and the check on where they write."""

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter, validators

if TYPE_CHECKING:
    from noisymetric.io.dataset import Dataset
    from noisymetric.io.pairs import MarkedPairs

TABLES = (".csv", ".tsv", ".xlsx", ".parquet")

Flag = Annotated[bool, Parameter(show_default=False)]
Output = Annotated[Path, Parameter(name=["--output", "-o"])]
OptionalOutput = Annotated[Path | None, Parameter(name=["--output", "-o"])]
Seed = Annotated[
    int,
    Parameter(
        help="The same seed gives the same result.",
        validator=validators.Number(gte=0, lt=2**32),
    ),
]
Json = Annotated[bool, Parameter(help="Print the summary as JSON.", show_default=False)]
Device = Annotated[str | None, Parameter(help="Compute on this PyTorch device, such as cuda.")]


@Parameter(name="*", group=Group("Reading files", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a file.

    Parameters
    ----------
    id
        The column that names the rows. Without it, rows are counted from 0.
    missing
        What to do with a gap or a word in a column of numbers. By default it is an error.
    encoding
        The encoding of CSV files, such as cp1252.
    decimal
        The decimal mark, where the file leaves it in doubt.
    sheet
        The sheet of an Excel workbook. By default, the largest.
    ignore
        Columns to leave out, as a,b or 'note_*'.
    features
        The only columns to use, as a,b or 'mfcc_*'. In a .npz file, the array to use.
    """

    id: str | None = None
    ignore: Annotated[tuple[str, ...], Parameter(show_default=False)] = ()
    features: Annotated[tuple[str, ...], Parameter(show_default=False)] = ()
    missing: Literal["drop", "median"] | None = None
    encoding: str = "utf-8"
    decimal: Literal["point", "comma"] | None = None
    sheet: str | None = None

    def read(self, path: Path, **more: Any) -> "Dataset":
        """`read_dataset` with these options and ``more`` of its arguments, such as ``label``."""
        from noisymetric.io.dataset import read_dataset

        return read_dataset(path, **asdict(self), **more)


@Parameter(name="*", group=Group("Labels or pairs", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Supervision:
    """What to learn from.

    Parameters
    ----------
    label
        The column that holds the class labels.
    label_file
        A second file that holds the labels, for features that come without.
    pairs
        A table of pairs: two columns of ids or row positions, and a same/different mark.
    """

    label: str | None = None
    label_file: Path | None = None
    pairs: Path | None = None

    def check(self) -> None:
        """Raise unless there are labels or pairs, but not both."""
        labelled = self.label is not None or self.label_file is not None
        if labelled and self.pairs is not None:
            raise ValueError(
                "Give labels or --pairs, not both. --ignore leaves a column of labels out."
            )
        if not labelled and self.pairs is None:
            raise ValueError("Say what to learn from: --label COLUMN or --pairs FILE.")

    def read(self, table: Path, reading: Reading) -> tuple["Dataset", "MarkedPairs | None"]:
        """The table with its labels, or the table and its pairs."""
        from noisymetric.io.pairs import read_pairs

        data = reading.read(table, label=self.label, label_file=self.label_file)
        if self.pairs is None:
            return data, None
        by_id, drop = reading.id is not None, reading.missing == "drop"
        return data, read_pairs(self.pairs, data, by_id=by_id, encoding=reading.encoding, drop=drop)


def _same_file(a: Path, b: Path) -> bool:
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    taken = [(path, "an input") for path in inputs if path is not None]
    for output in filter(None, outputs):
        for other, role in taken:
            if _same_file(output, other):
                raise ValueError(f"The output {output} is also {role}. Choose another name.")
        folder = output.resolve().parent
        if not folder.is_dir():
            raise FileNotFoundError(f"Cannot write {output}: the folder {folder} does not exist.")
        if output.exists() and not output.is_file():
            raise OSError(f"Cannot write {output}: it is a folder or a device, not a file.")
        if not os.access(folder, os.W_OK) or (output.exists() and not os.access(output, os.W_OK)):
            raise PermissionError(f"Cannot write {output}: permission denied.")
        taken.append((output, "another output"))


def check_suffix(output: Path | None, suffixes: tuple[str, ...]) -> None:
    """Refuse a name that promises a format that would not be written."""
    if output is not None and output.suffix.lower() not in suffixes:
        raise ValueError(f"The name of the output {output} must end in {' or '.join(suffixes)}.")
