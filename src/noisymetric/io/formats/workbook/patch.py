"""An Excel workbook, edited in the XML of its one sheet.

Libraries that load and save a workbook drop its charts, and the results of its formulas, which
other programs then read as empty. Here every other part is copied as it is.
"""

import re
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping
from html import unescape
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from noisymetric.columns.cells import cell_text
from noisymetric.core.warn import warn
from noisymetric.io.formats.format import Edits
from noisymetric.io.formats.grid import column_letters
from noisymetric.io.formats.workbook.read import reading, related, sheet_part
from noisymetric.io.formats.workbook.ties import FILTER_NAME, check_untied, rows_can_move
from noisymetric.io.sheet import Sheet

_BOOK = "xl/workbook.xml"
_ROW = re.compile(r'<(\w+:|)row\b[^>]*?\br="(\d+)"[^>]*?(?:/>|>.*?</\1row>)', re.S)
_CELL = re.compile(r'<(\w+:|)c\b([^>]*?\br="([A-Z]+)\d+"[^>]*?)(?:/>|>(.*?)</\1c>)', re.S)
_FORMULA = re.compile(r"<(\w+:|)f\b[^>]*?(?:/>|>.*?</\1f>)", re.S)
_FILTER = re.compile(rf'(name="{FILTER_NAME}"[^>]*>)([^<]*!)([^<]*)')
_HAS_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_AFTER_CALCULATION = (
    "oleSize|customWorkbookViews|pivotCaches|smartTagPr|smartTagTypes|webPublishing|"
    "fileRecoveryPr|webPublishObjects|extLst|workbook"
)
"""What follows ``calcPr`` in a workbook, by the schema of ECMA-376; and its end."""
_CODED = re.compile(r"[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
"""What a cell's text spells as _x001B_, by ECMA-376's type ST_Xstring."""
_RANGE = re.compile(r"(\$?[A-Z]+\$?)(\d+)(?::(\$?[A-Z]+\$?)(\d+))?")


def _attribute(attributes: str, name: str) -> str:
    found = re.search(rf'\s{name}="[^"]*"', attributes)
    return found[0] if found else ""


def _cell_in(row: str, column: str) -> re.Match[str] | None:
    """The cell in ``column``, or else the first to its right."""
    order = len(column), column
    return next((c for c in _CELL.finditer(row) if (len(c[3]), c[3]) >= order), None)


def _changed_row(row: re.Match[str], column: str, label: Any, like: str | None) -> str:
    """The cell keeps its style. ``like`` is the row whose value it takes, if there is one."""
    xml, tag, old = row[0], row[1], _cell_in(row[0], column)
    if like is not None and (model := _cell_in(like, column)):
        kind, content = _attribute(model[2], "t"), _FORMULA.sub("", model[4] or "")
    elif isinstance(label, bool):
        kind, content = ' t="b"', f"<{tag}v>{label:d}</{tag}v>"
    elif not isinstance(label, str) or re.fullmatch(r"0|-?[1-9]\d{0,14}", label):
        kind, content = "", f"<{tag}v>{label}</{tag}v>"
    elif not label:
        kind, content = "", ""
    else:
        text = _CODED.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(label))
        kind, content = ' t="inlineStr"', f"<{tag}is><{tag}t>{text}</{tag}t></{tag}is>"
    start = end = old.start() if old else xml.rindex("</")
    style = ""
    if old and old[3] == column:
        if _FORMULA.search(old[0]):
            raise ValueError(f"The label in {column}{row[2]} is a formula. Paste its value first.")
        end, style = old.end(), _attribute(old[2], "s")
    cell = f'<{tag}c r="{column}{row[2]}"{style}{kind}>{content}</{tag}c>'
    return xml[:start] + cell + xml[end:]


def _shifter(removed: list[int]) -> Callable[[str], str]:
    """What ranges such as "A2:C9 E4" become once the sorted rows ``removed`` are gone."""

    def shift(cells: re.Match[str]) -> str:
        top, bottom = int(cells[2]), int(cells[4] or cells[2])
        top, bottom = top - bisect_left(removed, top), bottom - bisect_right(removed, bottom)
        return f"{cells[1]}{top}" + (f":{cells[3]}{max(top, bottom)}" if cells[3] else "")

    return lambda ranges: _RANGE.sub(shift, ranges)


def _shifted(xml: str, shift: Callable[[str], str]) -> str:
    def tag(found: re.Match[str]) -> str:
        return re.sub(r'( (?:r|ref|sqref)=")([^"]*)', lambda a: a[1] + shift(a[2]), found[0])

    xml = re.sub(r"(?<=sqref>)[^<]+", lambda cells: shift(cells[0]), xml)
    return re.sub(r'<[^>]* (?:r|ref|sqref)="[A-Z][^>]*>', tag, xml)


def _patched_sheet(xml: str, letters: Mapping[str, str], edits: Edits, gone: list[int]) -> str:
    """Rows to remove that are not ``gone`` are emptied."""
    wanted, removed = {line: label for label, line in edits.like.items()}, set(edits.removed)
    like = {wanted[int(row[2])]: row[0] for row in _ROW.finditer(xml) if int(row[2]) in wanted}

    def patched(row: re.Match[str]) -> str:
        number, text = int(row[2]), row[0]
        if number in removed:
            if not gone and re.search(r"<(?:\w+:|)f\b[^>]*\bref=", text):
                raise ValueError(
                    f"Row {number} holds a formula that other rows share, so it cannot be "
                    "removed here. Paste the formulas' values first, or remove it in Excel."
                )
            return ""
        if label := edits.labels.get(number):
            text = _changed_row(row, letters[edits.column], label, like.get(label))
        for name, cell in edits.cells.get(number, {}).items():
            text = _changed_row(_ROW.match(text) or row, letters[name], cell, None)
        return text.replace(f' r="{number}"', f' r="{number - bisect_left(gone, number)}"', 1)

    return _ROW.sub(patched, xml)


def _read_back(sheet: Sheet, places: Mapping[str, int], edits: Edits, output: Path) -> None:
    """The XML is matched by patterns, so the copy is read back and compared with the original."""
    from python_calamine import CalamineWorkbook

    def rows(path: Path) -> list[list[str]]:
        with CalamineWorkbook.from_path(path) as book:
            written = book.get_sheet_by_name(sheet.name or "", load_merged_cells=False)
            cells = written.to_python(skip_empty_area=False)
        return [[cell_text(cell) for cell in row] for row in cells]

    def filled(table: list[list[str]]) -> list[dict[int, str]]:
        return [{j: cell for j, cell in enumerate(row) if cell} for row in table if any(row)]

    at = places[edits.column]
    expected = [[""] * (at + 1), *rows(sheet.path)]  # lines count from 1
    for row, label in zip(expected, edits.changed([row[at] for row in expected], str), strict=True):
        row[at] = label
    for line, cells in edits.cells.items():
        for name, cell in cells.items():
            expected[line][places[name]] = cell_text(cell)
    for line in edits.removed:
        expected[line] = []
    if filled(rows(output)) != filled(expected):
        raise ValueError(
            f"{sheet.path} is laid out in a way that cannot be edited safely. Open it in a "
            "spreadsheet and save it again as .xlsx or .csv."
        )


def _to_be_recalculated(book: str) -> str:
    """With the setting that has a spreadsheet work out every formula on loading."""
    book = re.sub(r'\sfullCalcOnLoad="[^"]*"', "", book)
    if re.search(setting := r"(<(?:\w+:)?calcPr)\b", book):
        return re.sub(setting, r'\1 fullCalcOnLoad="1"', book)
    after = re.compile(rf"</?(\w+:|)(?:{_AFTER_CALCULATION})\b").search(
        book, book.rindex("sheets>")
    )
    assert after is not None
    new = f'<{after[1]}calcPr fullCalcOnLoad="1"/>'
    return book[: after.start()] + new + book[after.start() :]


def _without_formula_order(archive: zipfile.ZipFile, emptied: bool) -> dict[str, str]:
    """Excel's list of formula cells must not name one that is gone. It makes a new list if there is
    none. An empty text stands for a part that is left out."""
    if not emptied or "xl/calcChain.xml" not in archive.namelist():
        return {}
    listings = ("[Content_Types].xml", "xl/_rels/workbook.xml.rels")
    cut = {n: re.sub(r"<[^<>]*calcChain[^<>]*/>", "", archive.read(n).decode()) for n in listings}
    return {"xl/calcChain.xml": "", **cut}


def _edited_parts(
    archive: zipfile.ZipFile, sheet: Sheet, places: Mapping[str, int], edits: Edits
) -> dict[str, str]:
    assert sheet.name is not None
    letters, gone = {name: column_letters(at) for name, at in places.items()}, edits.removed
    part = sheet_part(archive, sheet.name)
    check_untied(archive, part, places, edits)
    if gone and not rows_can_move(archive, part, sheet.name, gone):
        gone = []
        warn(
            f"{sheet.path}: the removed rows are left empty and not closed up, because "
            "formulas, charts, comments or links depend on where the rows are."
        )
    xml = _patched_sheet(archive.read(part).decode(), letters, edits, gone)
    new, shift = {part: xml}, _shifter(gone)
    book = archive.read(_BOOK).decode()
    if gone:
        tables = [p for p in related(archive, part).values() if p.startswith("xl/tables/")]
        new = {p: _shifted(new.get(p) or archive.read(p).decode(), shift) for p in [part, *tables]}
        ours = {f"{sheet.name}!", "'" + sheet.name.replace("'", "''") + "'!"}
        new[_BOOK] = book = _FILTER.sub(
            lambda f: f[1] + f[2] + (shift(f[3]) if unescape(f[2]) in ours else f[3]), book
        )
    sheets = (n for n in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]*\.xml", n))
    if any(_HAS_FORMULA.search(archive.read(name)) for name in sheets):
        new[_BOOK] = _to_be_recalculated(book)
        warn(
            f"The formulas in the copy of {sheet.path} show their old results until a "
            "spreadsheet recalculates them. Excel does so on opening it."
        )
    return new | _without_formula_order(archive, emptied=bool(edits.removed))


def patch_workbook(sheet: Sheet, edits: Edits, output: Path) -> None:
    edits, places = edits.by_line(sheet), {name: at for at, name in enumerate(sheet.columns)}
    with reading(sheet.path), zipfile.ZipFile(sheet.path) as archive:
        new = _edited_parts(archive, sheet, places, edits)
        parts = {n: new.get(n) or archive.read(n) for n in archive.namelist() if new.get(n) != ""}
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as copy:
        for name, content in parts.items():
            copy.writestr(name, content)
    with reading(sheet.path):
        _read_back(sheet, places, edits, output)
