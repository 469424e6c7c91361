"""The options of the commands and of `noisymetric.workflows`. Each field is a flag and a keyword.

A command makes one object of them, which goes down unchanged to whatever needs an option.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Literal, TypeVar, get_args, get_type_hints

from cyclopts import Group, Parameter, validators

TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
"""The one to recommend, and to tune. Elsewhere, without a choice, text becomes n-grams."""
EPOCHS, BATCH_SIZE = 2.0, 64
"""For tuning an encoder."""

T = TypeVar("T")
Evidence = Annotated[T, Parameter(group=Group("What to learn from", sort_key=1))]
Reading = Annotated[T, Parameter(group=Group("Reading files", sort_key=2))]
Columns = Annotated[T, Parameter(group=Group("Text, pictures and other columns", sort_key=3))]
Matching = Annotated[T, Parameter(group=Group("Matching records", sort_key=4))]
Names = Annotated[tuple[str, ...], Parameter(show_default=False)]
Flag = Annotated[bool, Parameter(show_default=False)]
Seed = Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file (see docs/file-formats.md).

    Parameters
    ----------
    id
        The column that names the rows. Without it, rows are counted from 0.
    ignore
        Columns to leave out, as a,b or 'note_*'.
    features
        The only columns to use, as a,b or 'mfcc_*'. In a .npz file, the array to use.
    missing
        For a word or a gap in a column of numbers: drop the row, or fill in the median. By default
        a table's gaps are filled in, and a word is an error.
    encoding
        The encoding of CSV files and of the names in an archive, such as cp1252.
    decimal
        The decimal mark, where the file leaves it in doubt.
    sheet
        The sheet of an Excel workbook. By default, the largest.
    device
        Compute on this PyTorch device, such as cuda.
    """

    id: Reading[str | None] = None
    ignore: Reading[Names] = ()
    features: Reading[Names] = ()
    missing: Reading[Literal["drop", "median"] | None] = None
    encoding: Reading[str] = "utf-8"
    decimal: Reading[Literal["point", "comma"] | None] = None
    sheet: Reading[str | None] = None
    device: str | None = None

    def __post_init__(self) -> None:
        """From Python, a path may come as text, one name for several, and ``kinds`` as a dict."""
        for name, kind in get_type_hints(type(self)).items():
            value = getattr(self, name)
            if isinstance(value, Mapping):
                value = [f"{column}={how}" for column, how in value.items()]
            if kind == tuple[str, ...]:
                names = [value] if isinstance(value, str) else () if value is None else value
                object.__setattr__(self, name, tuple(names))
            elif Path in get_args(kind) and value is not None:
                object.__setattr__(self, name, Path(value))
        for name, choices in ("missing", ("drop", "median")), ("decimal", ("point", "comma")):
            if (value := getattr(self, name)) not in (None, *choices):
                raise ValueError(
                    f"{name} must be one of None, {repr(choices)[1:-1]}; got {value!r}."
                )

    @property
    def drop(self) -> bool:
        return self.missing == "drop"

    @property
    def files(self) -> list[Path]:
        return [value for value in vars(self).values() if isinstance(value, Path)]

    def as_flags(self, *names: str) -> list[str]:
        """Those of ``names`` that are not at their default, as a command line spells them."""
        words = []
        for name in (name for name in names if getattr(self, name) != getattr(type(self), name)):
            flag, value = f"--{name.replace('_', '-')}", getattr(self, name)
            flag = "--as" if name == "kinds" else flag
            for one in value if isinstance(value, tuple) else [value]:
                words += [flag] if one is True else [flag, str(one)]
        return words


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ColumnOptions(ReadOptions):
    """Also how columns become numbers (see docs/columns.md).

    Parameters
    ----------
    kinds
        COLUMN=KIND says how to read a column: number, boolean, category, date, date-dmy, date-mdy,
        text, vector or picture. It may be repeated.
    text_model
        A pretrained model for text, on the Hugging Face hub or in a folder. Without it, text
        becomes character n-grams.
    picture_model
        A pretrained model for pictures. By default, facebook/dinov2-small.
    """

    kinds: Columns[Annotated[Names, Parameter(name="--as")]] = ()
    text_model: Columns[str | None] = None
    picture_model: Columns[str | None] = None

    @property
    def chosen_kinds(self) -> dict[str, str]:
        if bad := [given for given in self.kinds if "=" not in given]:
            raise ValueError(f"--as takes COLUMN=KIND, as in --as zip=category; got {bad[0]!r}.")
        parts = (given.rpartition("=") for given in self.kinds)
        return {name: kind.strip().lower() for name, _, kind in parts}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class RecordOptions(ReadOptions):
    """Also which records may match (see docs/matching.md).

    Parameters
    ----------
    match
        The rows are records, and the job is to find those of the same thing.
    other
        A second file of records, to match with the first. review, fit and match also take it as
        the next argument.
    columns
        With two files: LEFT=RIGHT pairs two columns whose names differ. It may be repeated.
    source
        With one file: a column that says where each record comes from. Records of one source never
        match.
    duplicates_in
        The sources whose records may also match each other: left, right or both for two files, or
        values of --source.
    """

    match: Matching[Flag] = False
    other: Matching[Path | None] = None
    columns: Matching[Names] = ()
    source: Matching[str | None] = None
    duplicates_in: Matching[Names] = ()


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Options(RecordOptions, ColumnOptions):
    """Also what to learn from, and how.

    Parameters
    ----------
    label
        The column that holds the class labels, or the votes. A folder of pictures needs none.
    tags
        The column that holds several tags a row, as a;b or as lists. Or a column of 0 and 1 for
        each tag, as a,b or 'tag_*'.
    number
        The column that holds a number to check, such as a price or a measurement.
    order
        For ratings: the grades from one end of the scale to the other, as poor,fair,good. A near
        miss then matters less than a far one.
    label_file
        A second file that holds the labels, for features that come without.
    pairs
        A table of pairs: two columns of ids or row positions, and a same/different mark.
    votes
        A file of votes, with the columns item, annotator and label, or a column for each annotator
        or rule. Or such columns of the table itself, as a,b or 'rule_*'.
    triplets
        For audit, fit and tune: a table with the columns anchor, nearer and farther; or query, item
        and a grade or click. Cells are ids or row positions.
    annotator
        The column that says who gave each vote or mark, in a file with a row for each. Or several
        columns that each hold one annotator's votes, as a,b or 'rater_*'.
    abstain
        With votes: a value that means "no vote", such as Snorkel's -1.
    class_balance
        With votes: the known share of each class, as spam=0.2,ham=0.8.
    gold
        With votes: a column of the table that holds the true label of some items.
    group
        A column that says which rows belong together, such as a patient. Such rows are never
        used to judge each other.
    split
        A column that says which split each row is in, such as train or test. By default, a folder's
        splits, or a column called split.
    matcher
        For review: a matcher that fit wrote, whose doubtful links are to be checked.
    proba
        Class probabilities from a model of your own, as more evidence: a column for each class.
        Each row's must come from a model that was not trained on that row.
    keep_columns
        Columns to use even if they give the label away, as a,b or '*'.
    show
        More columns to show with each suspect, as a,b or 'note_*'.
    keep_case
        Take labels such as A and a for different classes.
    method
        What learns the distance. By default latent-kissme; with --pairs re-kissme, or matcher if
        the table has text; with --triplets, triplets; with --tags or --number, mlkr. For embeddings
        that are searched, adapter. The others are robust-nca, kissme, nca, lmnn, itml, dml-eig,
        xqda, lfda, klfda, mfa, pcca, svmml, gmens, rca, dca, mmc, sdml, lsml and scml.
    seed
        The same seed gives the same result.
    """

    label: Evidence[str | None] = None
    tags: Evidence[Names] = ()
    number: Evidence[str | None] = None
    order: Evidence[Annotated[Names, Parameter(allow_leading_hyphen=True)]] = ()
    label_file: Evidence[Path | None] = None
    pairs: Evidence[Path | None] = None
    votes: Evidence[Path | None] = None
    triplets: Evidence[Path | None] = None
    annotator: Evidence[Names] = ()
    abstain: Evidence[Annotated[str | None, Parameter(allow_leading_hyphen=True)]] = None
    class_balance: Evidence[Names] = ()
    gold: Evidence[str | None] = None
    group: Evidence[str | None] = None
    split: Evidence[str | None] = None
    matcher: Matching[Path | None] = None
    proba: Evidence[Path | None] = None
    keep_columns: Columns[Names] = ()
    show: Columns[Names] = ()
    keep_case: Evidence[Flag] = False
    method: str | None = None
    seed: Seed = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.votes and not self.votes.exists() and {"*", ","} & set(str(self.votes)):
            object.__setattr__(self, "annotator", (str(self.votes), *self.annotator))
            object.__setattr__(self, "votes", None)

    @property
    def judged(self) -> str | None:
        """What names the column of labels, numbers or tags."""
        return self.label or self.number or next(iter(self.tags), None)

    @property
    def grades(self) -> list[str] | None:
        """``order`` as a list. If it was given grade by grade, those may hold commas."""
        names = str(self.order[0]).split(",") if len(self.order) == 1 else self.order
        return [str(name).strip() for name in names] or None

    @property
    def one_annotator(self) -> str | None:
        """The column of annotators, in a file that has only one."""
        return next(iter(self.annotator), None)

    @property
    def evidence(self) -> list[str]:
        """The names of the options on what to learn from that are given."""
        own = [field.name for field in fields(self) if not hasattr(ColumnOptions, field.name)]
        names = [
            name
            for name in own
            if name not in ("keep_columns", "show", "keep_case", "method", "seed")
        ]
        return [name for name in names if getattr(self, name) not in (None, (), False)]
