"""Options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter, validators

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
    group
        A column that says which rows belong together, such as a patient. Such rows never vouch
        for each other's labels.
    """

    label: str | None = None
    label_file: Path | None = None
    pairs: Path | None = None
    group: str | None = None
