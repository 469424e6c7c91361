"""The file of pairs that decisions correct."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from noisymetric.columns.cells import fold, is_number
from noisymetric.decisions.file import Decisions
from noisymetric.decisions.targets import Target, find_id
from noisymetric.io.links import open_links, read_links
from noisymetric.io.records import RecordFiles
from noisymetric.io.row_index import RowIndex
from noisymetric.io.sheet import Sheet, unnamed
from noisymetric.options import Options
from noisymetric.tasks.pairs.reading import (
    choose_columns,
    is_pair,
    mark_word,
    pair_cases,
    pair_fingerprints,
)


def _pair_target(sheet: Sheet, first: str, second: str, mark: str, by_id: bool) -> Target:
    def name(cell: str) -> str:
        return cell if by_id else cell.removesuffix(".0")

    ends = tuple(np.array([*map(name, sheet.text(end))], object) for end in (first, second))
    given = np.array([mark_word(cell) or cell for cell in sheet.text(mark)], object)
    return Target(sheet, mark, pair_cases(sheet.path.name, ends, given, np.arange(sheet.n_rows)))


def pair_target(files: RecordFiles, path: Path, options: Options) -> Target:
    """The file of pairs, read just as the audit reads it."""
    index = RowIndex(files.sheet, find_id(files.sheet, files.id_name, Decisions((), [])))
    sheet, index = open_links(path, index, options, is_pair)
    columns = choose_columns(sheet, index.candidates, options.one_annotator, options.label)
    target = _pair_target(sheet, *columns, by_id=index.id_name is not None)
    found = [end.find(sheet, name) for end, name in zip(index.ends, columns, strict=False)]
    ends, ids = np.column_stack(found), np.array(index.ids, object)
    # Decisions name rows as the table does, even where the file of pairs has lost zeros.
    for names, rows in zip(target.cases.names, ends.T, strict=True) if index.id_name else ():
        names[rows >= 0] = ids[rows[rows >= 0]]
    prints = pair_fingerprints(index, ends, sheet, columns)
    return replace(target, cases=replace(target.cases, fingerprints=prints))


def pair_columns_target(sheet: Sheet, decisions: Decisions) -> Target:
    """Pairs without their table: the ends are the columns that hold the decisions' names."""
    wanted = [{one.names[side] for one in decisions.entries} for side in (0, 1)]
    columns = {name: set(sheet.text(name)) for name in sheet.columns}
    # Positions that went through a float are written 43.0.
    if by_position := all(name.isdecimal() for side in wanted for name in side):
        columns = {n: cells | {c.removesuffix(".0") for c in cells} for n, cells in columns.items()}
    ends = [n for n in columns if not all(mark_word(c) or not c for c in columns[n])]
    ends = [n for n in ends if n != unnamed(0) and any(names <= columns[n] for names in wanted)]
    known = set[str]().union(*wanted, *(columns[name] for name in ends))
    chosen = choose_columns(sheet, known.__contains__)
    return _pair_target(sheet, *chosen, by_id=not by_position)


def lone_pair_target(path: Path, encoding: str, decisions: Decisions) -> Target:
    known = {name for one in decisions.entries for name in one.names}

    def is_data(row: list[str]) -> bool:
        marks = [fold(cell) for cell in row if mark_word(cell)]
        may_be_header = marks[-1:] in (["same"], ["match"])
        return is_pair(row, lambda cell: not may_be_header or cell in known or is_number(cell))

    return pair_columns_target(read_links(path, encoding, is_data), decisions)
