"""Which columns of a file hold the items, the annotators and their votes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from noisymetric.columns.cells import fold, quote
from noisymetric.io.features import expand_names
from noisymetric.io.layout import unnamed
from noisymetric.io.sheet import Sheet

_ITEMS = ("item", "task", "hit", "sample", "example", "", "row", "path")
_ANNOTATORS = ("annotator", "worker", "rater", "labeler", "labeller", "coder", "judge", "user")
"""Each may be followed by "id"."""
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


def called(names: Sequence[str], words: Sequence[str], suffix: str = "") -> list[str]:
    """The ``names`` that are one of ``words``, in the order of those."""
    keys = {n: re.sub(r"[\W_]", "", fold(n).removeprefix("assignment:")) for n in names}
    return [n for word in words for n in names if keys[n] and keys[n] in (word, word + suffix)]


def _item_column(sheet: Sheet, id: str | None, free: list[str], long: bool) -> str | None:
    """In a long file, a column whose values repeat goes before one that numbers the votes."""
    named = sheet.match(id) if id else None
    found = [*filter(None, [named]), *called(free, _ITEMS, "id")]
    repeating = [name for name in found if long and len(set(sheet.text(name))) < sheet.n_rows]
    return next(iter(repeating + found), None)


def _label_column(sheet: Sheet, label: str | None, free: list[str]) -> str:
    if label is not None:
        return sheet.find(label, "--label")
    answers = [name for name in free if fold(name).startswith(_ANSWER_PREFIXES)]
    if len(found := called(free, _LABELS) or answers or free) != 1:
        among = f", among {quote(found)}" if found else ""
        raise ValueError(f"Say with --label which column of {sheet.path} holds the votes{among}.")
    return found[0]


def find_vote_columns(
    sheet: Sheet, id: str | None, annotator: Sequence[str], label: str | None, only_votes: bool
) -> VoteColumns:
    """In a file of ``only_votes``, the first column names the items if no heading says which."""
    free = [name for name in sheet.columns if name != unnamed(0)]
    named = expand_names(sheet, annotator, "--annotator") or called(free, _ANNOTATORS, "id")[:1]
    free = [name for name in free if name not in named]
    item = _item_column(sheet, id, free, long=len(named) == 1)
    free = [name for name in free if name != item]
    if len(named) == 1:
        column = _label_column(sheet, label, free)
        if column in (item, *named):
            raise ValueError(f"{sheet.path}: {column!r} cannot hold the votes and also name them.")
        if only_votes and item is None:
            item = next((name for name in free if name != column), None)
        return VoteColumns(item, named[0], [column])
    if named and label is not None:
        raise ValueError("--annotator names a column for each annotator, so leave out --label.")
    if not named and (label is not None or called(free, _LABELS)):
        raise ValueError(
            f"Say with --annotator which column of {sheet.path} names the annotators, among "
            f"{quote(free)}."
        )
    if not named and item is None and free and len(set(sheet.text(free[0]))) == sheet.n_rows > _FEW:
        item, *free = free
    return VoteColumns(item, None, named or free)
