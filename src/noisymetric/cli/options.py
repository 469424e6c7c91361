"""Options that several commands share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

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
Decisions = Annotated[
    Path | None,
    Parameter(help="A file of decisions, from review or the report. The model learns from them."),
]
Device = Annotated[str | None, Parameter(help="Compute on this PyTorch device, such as cuda.")]
_SUPERVISION = Group("What to learn from", sort_key=1)


@Parameter(name="*", group=Group("Reading files", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a file.

    Parameters
    ----------
    id
        The column that names the rows. Without it, rows are counted from 0.
    missing
        What to do with a word or a gap in a column of numbers. By default a word is an error.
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


@Parameter(name="*", group=_SUPERVISION)
@dataclass(frozen=True, kw_only=True)
class Supervision:
    """What to learn from.

    Parameters
    ----------
    label
        The column that holds the class labels, or the votes. A folder of pictures needs none.
    label_file
        A second file that holds the labels, for features that come without.
    pairs
        A table of pairs: two columns of ids or row positions, and a same/different mark.
    group
        A column that says which rows belong together, such as a patient. Such rows never vouch
        for each other's labels.
    annotator
        The column that says who gave each vote or mark, in a file with a row for each. Or several
        columns that each hold one annotator's votes, as a,b or 'rater_*'.
    source
        For matching records: a column that says where each comes from. Records of one source never
        match.
    keep_case
        Labels such as A and a are different classes.
    """

    label: str | None = None
    label_file: Path | None = None
    pairs: Path | None = None
    group: str | None = None
    annotator: Annotated[tuple[str, ...], Parameter(show_default=False)] = ()
    source: str | None = None
    keep_case: Flag = False


@Parameter(name="*", group=_SUPERVISION)
@dataclass(frozen=True, kw_only=True)
class Voting(Supervision):
    """What to learn from, where that may be the votes of a crowd.

    Parameters
    ----------
    votes
        A file of votes on the table's items: a row for each, with item, annotator and label; or a
        column for each annotator.
    gold
        With votes: a column of the table that holds the true label of some items.
    """

    votes: Path | None = None
    gold: str | None = None


@Parameter(name="*", group=_SUPERVISION)
@dataclass(frozen=True, kw_only=True)
class AnySupervision(Voting):
    """What to learn from, where that may also be triplets.

    Parameters
    ----------
    triplets
        A table with the columns anchor, nearer and farther; or query, item and a grade or click.
        Cells are ids or row positions.
    """

    triplets: Path | None = None


@Parameter(name="*", group=Group("Text, pictures and other columns", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class Encoding:
    """How columns become numbers.

    Parameters
    ----------
    kinds
        COLUMN=KIND says how to read a column: number, boolean, category, date, date-dmy, date-mdy,
        text, vector or picture. It may be repeated.
    text_model
        A pretrained model for text, on the Hugging Face hub or in a folder. Without it, text
        becomes character n-grams.
    picture_model
        The same for pictures. By default, facebook/dinov2-small.
    """

    kinds: Annotated[tuple[str, ...], Parameter(name="--as", show_default=False)] = ()
    text_model: str | None = None
    picture_model: str | None = None

    def flags(self) -> dict[str, Any]:
        """As the workflows take them."""
        if bad := [given for given in self.kinds if "=" not in given]:
            raise ValueError(f"--as takes COLUMN=KIND, as in --as zip=category; got {bad[0]!r}.")
        parts = (given.rpartition("=") for given in self.kinds)
        return asdict(self) | {"kinds": {name: kind.strip().lower() for name, _, kind in parts}}
