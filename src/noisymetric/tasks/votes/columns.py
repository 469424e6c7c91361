"""Which columns of a file hold the items, the annotators and their votes."""

from collections.abc import Sequence
from dataclasses import dataclass

from noisymetric.columns.cells import fold, quote
from noisymetric.io.features import expand_names
from noisymetric.io.sheet import Sheet, called, unnamed

_ITEMS = ("item", "task", "hit", "sample", "example", "", "row", "path")
_ANNOTATORS = ("annotator", "worker", "rater", "labeler", "labeller", "coder", "judge", "user")
"""Each of these may be followed by "id", so the empty word finds a column called just that."""
_LABELS = ("label", "answer", "vote", "choice", "class", "response")
_ANSWER_PREFIXES = ("answer.", "output:")
"""Those of Mechanical Turk and Toloka."""
_FEW = 20
"""In more rows than this, a column whose values all differ names the items, and holds no votes."""


@dataclass(frozen=True)
class VoteColumns:
    item: str | None
    annotator: str | None
    """None in a wide file."""
    labels: list[str]
    """The one column of a long file, or a column for each annotator."""

    @property
    def of_votes(self) -> list[str]:
        return [*self.labels, *filter(None, [self.annotator])]


def all_differ(sheet: Sheet, name: str) -> bool:
    return len(set(sheet.text(name))) == sheet.n_rows


def _ids_of(table: Sheet, names: list[str]) -> list[str]:
    """The ``names`` that ``table`` also has, with another value in each row."""
    return [name for name in names if (same := table.match(name)) and all_differ(table, same)]


def _long_items(sheet: Sheet, likely: list[str]) -> str | None:
    """A column whose values repeat goes before one that numbers the votes."""
    repeating = (name for name in likely if not all_differ(sheet, name))
    return next(repeating, likely[0] if likely else None)


def _wide_items(sheet: Sheet, first: str | None) -> str | None:
    """The ``first`` column with a heading, or one before it as pandas and R write their index,
    unless that only counts the rows."""
    if first and sheet.n_rows > _FEW and all_differ(sheet, first):
        return first
    counting = [[str(start + row) for row in range(sheet.n_rows)] for start in (0, 1)]
    index = unnamed(0)
    return index if index in sheet.columns and list(sheet.text(index)) not in counting else None


def _label_column(sheet: Sheet, label: str | None, free: list[str]) -> str:
    if label is not None:
        return sheet.find(label, "--label")
    answers = [name for name in free if fold(name).startswith(_ANSWER_PREFIXES)]
    if len(found := called(free, _LABELS) or answers or free) != 1:
        among = f", among {quote(found)}" if found else ""
        raise ValueError(f"Say with --label which column of {sheet.path} holds the votes{among}.")
    return found[0]


def find_vote_columns(
    sheet: Sheet,
    id: str | None,
    annotator: Sequence[str],
    label: str | None,
    only_votes: bool,
    table: Sheet | None = None,
) -> VoteColumns:
    """The items' column is ``id``, has a usual name, or holds the ids of another ``table``. Failing
    that, in a file of ``only_votes``, it is the first."""
    free = [name for name in sheet.columns if name != unnamed(0)]
    named = expand_names(sheet, annotator, "--votes or --annotator")
    named = named or called(free, _ANNOTATORS, "id")[:1]
    free = [name for name in free if name not in named]
    likely = [*filter(None, [id and sheet.match(id)]), *called(free, _ITEMS, "id")]
    likely += [] if table is None else _ids_of(table, free)
    item = _long_items(sheet, likely) if len(named) == 1 else next(iter(likely), None)
    free = [name for name in free if name != item]
    if len(named) == 1:
        column = _label_column(sheet, label, free)
        if column in (item, *named):
            raise ValueError(f"{sheet.path}: {column!r} cannot hold the votes and also name them.")
        others = [name for name in free if name != column]
        if only_votes and table is None:
            # A plain "id" may number the votes, and the items then come next.
            may_follow = item is None or fold(item) == "id"
            item = _long_items(sheet, [*filter(None, [item]), *others[: int(may_follow)]])
        elif only_votes:
            item = item or next(iter(others), None)
        return VoteColumns(item, named[0], [column])
    if named and label is not None:
        raise ValueError("--annotator names a column for each annotator, so leave out --label.")
    if not named and (label is not None or called(free, _LABELS)):
        raise ValueError(
            f"Say with --annotator which column of {sheet.path} names the annotators, among "
            f"{quote(free)}."
        )
    if item is None and (only_votes or not named):
        item = _wide_items(sheet, next(iter(free), None))
    return VoteColumns(item, None, named or [name for name in free if name != item])
