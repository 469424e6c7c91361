"""What in a workbook depends on where a sheet's rows are, or fills several of its cells at once."""

import re
import zipfile
from collections.abc import Iterator, Mapping
from xml.etree import ElementTree

from noisymetric.io.formats.format import Edits
from noisymetric.io.formats.grid import cell_name, cell_position

FILTER_NAME = "_xlnm._FilterDatabase"
_FORMULAS = re.compile(r"f|formula\d?|definedName|\w+Formula")
_PLACED = ("drawing", "legacyDrawing", "rowBreaks")
_SHEETS = r"('(?:[^']|'')+'|[^\s'\"!(),;=<>&+\-*/^{}]+)!"
_ROWS = r"(?:\$?[A-Z]{1,3}\$?\d+|\$?\d+(?=:\$?\d))(?::\$?[A-Z]{0,3}\$?\d+)?(?![\w.(])"
_REFERENCE = re.compile(rf'"[^"]*"|(?:{_SHEETS}|(?<![\w.$]))({_ROWS})', re.I)


def _elements(archive: zipfile.ZipFile, part: str) -> Iterator[tuple[str, ElementTree.Element]]:
    """Each with its name, without the namespace."""
    with archive.open(part) as file:
        for _, element in ElementTree.iterparse(file):
            yield element.tag.rpartition("}")[2], element
            element.clear()


def points_at_rows(formula: str, sheet: str, sheets: list[str], inside: bool) -> bool:
    """Whether a formula, ``inside`` the sheet or not, may name some of its rows by their numbers.

    A reference may spell a sheet in any case, or span several of the ``sheets``, as Jan:Dec!B2.
    """
    order = [name.casefold() for name in sheets]
    for named, rows in _REFERENCE.findall(formula):
        names = (named[1:-1].replace("''", "'") if named[:1] == "'" else named).casefold()
        ends = [order.index(end) for end in names.split(":") if end in order]
        spans = bool(ends) and min(ends) <= sheets.index(sheet) <= max(ends)
        if rows and (spans if named else inside):
            return True
    return "INDIRECT(" in formula.upper()


def _range(cells: str) -> tuple[range, range]:
    """The rows, counted from 1, and the columns, from 0."""
    (top, left), (bottom, right) = (cell_position(cells.split(":")[end]) for end in (0, -1))
    return range(top + 1, bottom + 2), range(left, right + 1)


def rows_can_move(archive: zipfile.ZipFile, part: str, name: str, removed: list[int]) -> bool:
    """Not if a formula, chart, pivot table, comment, link or merged cell is tied to the rows'
    numbers, or if a list or a colour rule would pass from a removed row to the next."""
    gone = set(removed)
    book = _elements(archive, "xl/workbook.xml")
    sheets = [element.attrib["name"] for tag, element in book if tag == "sheet"]
    for one in (n for n in archive.namelist() if n.endswith(".xml") and "sharedStrings" not in n):
        for tag, element in _elements(archive, one) if archive.getinfo(one).file_size else ():
            is_formula = _FORMULAS.fullmatch(tag) and element.get("name") != FILTER_NAME
            text = (element.text if is_formula else element.get("location")) or ""
            inside = one == part
            if text and points_at_rows(text, name, sheets, inside):
                return False
            if inside and (tag in _PLACED or (tag == "f" and "spreadsheetml" in element.tag)):
                return False
            if inside and tag in ("mergeCell", "hyperlink"):
                rows = _range(element.attrib["ref"])[0]
                if rows[0] in gone or rows[-1] in gone:
                    return False
            if inside and tag in ("dataValidation", "conditionalFormatting"):
                spans = (_range(cells)[0] for cells in element.get("sqref", "").split())
                if any(all(row in gone for row in rows) for rows in spans):
                    return False
            if tag == "worksheetSource" and element.get("sheet") == name and element.get("ref"):
                return False
    return True


def check_untied(
    archive: zipfile.ZipFile, part: str, places: Mapping[str, int], edits: Edits
) -> None:
    """The first cell of a merged range or an array formula holds the values of all."""
    changing = {edits.column: edits.labels} | edits.by_column
    for tag, element in _elements(archive, part):
        is_array = tag == "f" and element.get("t") in ("array", "dataTable")
        if not (is_array or tag == "mergeCell"):
            continue
        rows, columns = _range(cells := element.attrib["ref"])
        own = (name for name in changing if places[name] in columns)
        hit = [(row, places[name]) for name in own for row in changing[name] if row in rows]
        if is_array and len(rows) > 1:
            hit += [(row, columns[0]) for row in edits.removed if row in rows]
        if is_array and hit:
            raise ValueError(
                f"The cell {cell_name(hit[0][0] - 1, hit[0][1])} is part of the array formula in "
                f"{cells}, so it cannot be changed or removed here. Paste its values first."
            )
        if not is_array and any(column != columns[0] for _, column in hit):
            raise ValueError(
                f"The merged cells {cells} would hide a new label. Unmerge them first."
            )
        if not is_array and len(rows) > 1 and (hit or rows[0] in edits.removed):
            raise ValueError(
                f"The merged cells {cells} tie a decided row to others. Unmerge them first."
            )
