"""Class labels and annotators' names, which are read as text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.cells import cell_text, distinct_text, fold, quote
from noisymetric.core.arrays import Ints
from noisymetric.core.warn import warn
from noisymetric.io.formats import check_readable, format_of, read_sheet
from noisymetric.io.formats.arrays import (
    ARRAYS,
    archive_columns,
    array_columns,
    is_archive,
    load_array,
)
from noisymetric.io.formats.formulas import restore
from noisymetric.io.formats.text import TEXT, text_rows
from noisymetric.io.sheet import Sheet
from noisymetric.io.values import Given, Reader

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,18}")
_FAILED = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
"""What a spreadsheet's formula gives in the place of a label."""
_TRUTH = {"True": True, "TRUE": True, "true": True, "False": False, "FALSE": False, "false": False}


def _warn_of_lookalikes(path: Path, names: Iterable[str], noun: str) -> None:
    """A language model may end its answer with a full stop. But "A." need not mean "A"."""
    groups: dict[str, dict[str, str]] = {}
    for name in names:
        key = unicodedata.normalize("NFKC", fold(name)).rstrip(".。")
        groups.setdefault(key, {}).setdefault(fold(name), name)
    if alike := [group.values() for key, group in groups.items() if key and len(group) > 1]:
        more = f" The same goes for {len(alike) - 1:,} more." * (len(alike) > 1)
        warn(
            f"{path}: {quote(alike[0])} look alike, but each counts as its own {noun}.{more} If "
            "they are one, mend the file."
        )


def merge_spellings(
    path: Path, labels: list[str], keep_case: bool = False, noun: str = "class"
) -> list[str]:
    """Labels that differ only in case or spaces, each in its most common spelling."""
    groups: dict[str, list[str]] = {}
    for label, _ in Counter(labels).most_common():
        groups.setdefault(
            " ".join(cell_text(label).split()) if keep_case else fold(label), []
        ).append(label)
    spelling = {label: cell_text(group[0]) for group in groups.values() for label in group}
    merged = [group for key, group in groups.items() if key and len(group) > 1]
    if merged:
        more = f" The same goes for {len(merged) - 1:,} more." if len(merged) > 1 else ""
        more += "" if keep_case else " --keep-case tells capitals from small letters."
        warn(
            f"{path}: {quote(merged[0])} differ only in case or spaces, and count as one "
            f"{noun}.{more}"
        )
    _warn_of_lookalikes(path, spelling.values(), noun)
    return [spelling[label] for label in labels]


def _hides_labels(sheet: Sheet, labels: list[str]) -> bool:
    """Whether −1 fills whole splits and is in no other, as where a test set's labels are secret."""
    if sheet.split is None or "-1" not in labels:
        return False
    kinds = set(zip(sheet.text(sheet.split), (label == "-1" for label in labels), strict=True))
    return len(kinds) == len({split for split, _ in kinds})


def blank_labels(sheet: Sheet, texts: list[str]) -> set[str]:
    """What stands in the place of a label that is not given."""
    return _FAILED | {"-1"} if _hides_labels(sheet, texts) else _FAILED


def read_labels(sheet: Sheet, name: str, keep_case: bool) -> list[str]:
    """The class of each row; ``""`` where it has none."""
    cells = sheet.columns[name]()
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biu":
        texts = np.array((found := distinct_text(cells))[0], object)[found[1]].tolist()
    else:
        items = cells if isinstance(cells, list) else cells.tolist()
        texts = [cell if isinstance(cell, str) else cell_text(cell) for cell in items]
    blank = blank_labels(sheet, texts)
    return merge_spellings(sheet.path, ["" if text in blank else text for text in texts], keep_case)


def class_reader(keep_case: bool) -> Reader:
    def read(sheet: Sheet, asked: str) -> Given:
        if asked in sheet.vectors:
            raise ValueError(
                f"{sheet.path}: {asked!r} holds a list in each row. If those are tags, use --tags "
                f"{asked} instead of --label."
            )
        name = sheet.find(asked, "--label")
        return Given(name, [name], read_labels(sheet, name, keep_case))

    return read


def typed_labels(labels: NDArray[Any]) -> NDArray[Any]:
    """Integers or booleans if every label is plainly one, as pandas reads them; else the text."""
    names, codes = np.unique(labels, return_inverse=True)
    if all(name in _TRUTH for name in names):
        return np.array([_TRUTH[name] for name in names])[codes]
    if all(_WHOLE.fullmatch(name) and abs(int(name)) < 2**63 for name in names):
        return np.array([int(name) for name in names], np.int64)[codes]
    return labels


def read_annotators(sheet: Sheet, name: str, rows: Ints) -> NDArray[Any]:
    """Who gave the votes in ``rows``. Names that differ only in case or spaces are one."""
    texts, codes = distinct_text(sheet.columns[name]())
    if "" in texts and len(blank := rows[codes[rows] == texts.index("")]):
        raise ValueError(f"{sheet.place(blank[0], name)}: the vote has no annotator.")
    used, codes = np.unique(codes[rows], return_inverse=True)
    usual: dict[str, str] = {}
    for at in used[np.argsort(-np.bincount(codes), kind="stable")]:
        usual.setdefault(fold(texts[at]), texts[at])
    _warn_of_lookalikes(sheet.path, usual.values(), "annotator")
    return typed_labels(np.array([usual[fold(texts[at])] for at in used], object))[codes]


def _plain_list(path: Path, n_rows: int, encoding: str) -> Sheet:
    """A file with one label a line, with or without a header."""
    with text_rows(path, encoding) as (rows, separator):
        cells = list(rows)
    if any(any(row[1:]) for row in cells):
        raise ValueError(f"{path} has several columns. Name the one with the labels: --label.")
    labels, first = [restore(row[0]) if row else "" for row in cells], 1
    while len(labels) > n_rows and not labels[-1].strip():
        labels.pop()
    if labels and labels[0] not in labels[1:]:
        if len(labels) != n_rows + 1:
            raise ValueError(
                f"{path} has {len(labels):,} lines for {n_rows:,} rows, and {labels[0]!r} in its "
                "first line may be a header. Give it a header and one label for each row."
            )
        labels, first = labels[1:], 2
    lines = first + np.arange(len(labels))
    return Sheet(path, {"label": labels.copy}, len(labels), lines, {}, separator, encoding)


def open_label_file(path: Path, label: str | None, n_rows: int, encoding: str) -> tuple[Sheet, str]:
    """A second file that holds the labels, and what to look for in it."""
    check_readable(path)
    if is_archive(path):
        sheet = archive_columns(path, n_rows)
    elif format_of(path) is ARRAYS:
        array = load_array(path)
        if array.shape[1:] not in ((), (1,)) or not array.ndim:
            raise ValueError(f"{path} must hold one label a row, but its shape is {array.shape}.")
        return array_columns(path, array, ["label"]), "label"
    elif label is None and format_of(path) is TEXT:
        return _plain_list(path, n_rows, encoding), "label"
    else:
        sheet = read_sheet(path, encoding)
    if label is None and len(sheet.columns) != 1:
        raise ValueError(f"{path} has several columns. Name the one with the labels: --label.")
    return sheet, next(iter(sheet.columns)) if label is None else sheet.match(label) or label
