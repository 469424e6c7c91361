"""The cells of a workbook's sheet, as a spreadsheet shows them.

calamine reads the values. It drops errors and formats, and fills the whole rectangle up to the last
cell, so in an .xlsx file those three are looked up in the sheet's XML.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from noisymetric.columns.cells import fold, quote
from noisymetric.core.warn import warn
from noisymetric.io.formats.format import ZIP_DAMAGE, Request
from noisymetric.io.formats.grid import cell_name, cell_position, sheet_from_rows
from noisymetric.io.sheet import Sheet, check_limit

IN_XML = (".xlsx", ".xlsm")
MAX_BYTES, MAX_CELLS = 2_000_000_000, 100_000_000
EMPTY_CELLS = 10_000_000
"""Each takes memory, so a small file may not reach as far as a large one."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    from python_calamine import CalamineError

    try:
        yield
    except (CalamineError, LookupError, ElementTree.ParseError, *ZIP_DAMAGE) as error:
        raise ValueError(f"{path} cannot be read as a workbook ({error}).") from error


def _unpacked_size(path: Path) -> int:
    """The bytes that a file holds, after unpacking if it is a zip archive."""
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _stored(archive: zipfile.ZipFile, part: str) -> str:
    """The archive's own spelling of a part's name, in which case does not count."""
    names = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
    return names.get(part.lower(), part)


def _tree(archive: zipfile.ZipFile, part: str) -> ElementTree.Element:
    """Empty if there is no such part."""
    name = _stored(archive, part)
    return ElementTree.fromstring(archive.read(name) if name in archive.namelist() else "<none/>")


def related(archive: zipfile.ZipFile, part: str) -> dict[str, str]:
    """The parts that ``part`` refers to, by the id of the reference."""
    folder, name = posixpath.split(part)
    links = _tree(archive, posixpath.join(folder, "_rels", f"{name}.rels"))
    targets = {one.attrib["Id"]: posixpath.join("/", folder, one.attrib["Target"]) for one in links}
    return {key: _stored(archive, posixpath.normpath(to)[1:]) for key, to in targets.items()}


def sheet_part(archive: zipfile.ZipFile, name: str) -> str:
    sheets = _tree(archive, "xl/workbook.xml").iterfind(".//{*}sheet")
    found = {sheet.get("name"): sheet for sheet in sheets}[name]
    reference = next(value for key, value in found.items() if key.endswith("}id"))
    return related(archive, "xl/workbook.xml")[reference]


def _filled(xml: str, having: str = "") -> Iterator[tuple[int, int, str, str]]:
    """The row, column, attributes and stored value of each cell that has a value, and whose
    attributes fit the pattern ``having``."""
    start = rf'<(?:\w+:)?c(?=[^>]*?{having})(?=[^>]*? r="([A-Z]+\d+)")( [^>]*)(?<!/)>\s*'
    value = r"(?:<(?:\w+:)?f[^<]*(?:</(?:\w+:)?f>\s*)?)?<(?:\w+:)?(?:v|is)>([^<]*)"
    for found in re.finditer(start + value, xml):
        yield *cell_position(found[1]), found[2], found[3]


def _check_extent(path: Path, name: str, xml: str) -> None:
    most = min(EMPTY_CELLS + len(xml), MAX_CELLS)
    stated = re.search(r'dimension ref="\w+:([A-Z]+\d+)"', xml)
    if stated and (end := cell_position(stated[1]))[0] * end[1] <= most:
        return
    lowest = widest = (0, 0)
    for row, column, *_ in _filled(xml):
        lowest, widest = (row, column), (row, column) if column > widest[1] else widest
    if lowest[0] * widest[1] > most:
        cells = " and ".join(sorted({cell_name(*lowest), cell_name(*widest)}))
        raise ValueError(
            f"{path}: the sheet {name!r} reaches as far as {cells}, which makes too many cells. "
            "Clear what stands apart from the table, or choose another sheet with --sheet."
        )


def _padded_styles(archive: zipfile.ZipFile) -> dict[str, int]:
    """The digits of each style that shows 7 as 007, by the attribute that names it."""
    styles = _tree(archive, "xl/styles.xml")
    codes = {f.get("numFmtId"): f.get("formatCode", "") for f in styles.iterfind("{*}numFmts/*")}
    used = (codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/*"))
    return {f' s="{at}"': len(code) for at, code in enumerate(used) if re.fullmatch("00+", code)}


def _shown(path: Path, name: str) -> dict[tuple[int, int], str]:
    """The cells that show something other than the value that calamine gives."""
    if path.suffix.lower() not in IN_XML:
        return {}
    with zipfile.ZipFile(path) as archive:
        xml = archive.read(sheet_part(archive, name)).decode(errors="replace")
        padded = _padded_styles(archive)
    _check_extent(path, name, xml)
    shown = {(i, j): value for i, j, _, value in _filled(xml, ' t="e"')} if ' t="e"' in xml else {}
    for i, j, attributes, value in _filled(xml, f"(?:{'|'.join(padded)})") if padded else ():
        if value.isdecimal() and not re.search(' t="[^n]', attributes):
            shown[i, j] = value.zfill(next(n for s, n in padded.items() if s in attributes))
    return shown


def read_workbook(path: Path, options: Request) -> Sheet:
    """The sheet that is named, or else the largest visible one."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with reading(path):
        check_limit(path, _unpacked_size(path), MAX_BYTES, "bytes when unpacked")
        with CalamineWorkbook.from_path(path) as book:
            names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            if (name := options.sheet) is not None:
                names = [found for found in book.sheet_names if fold(found) == fold(name)]
                if not names:
                    raise ValueError(
                        f"{path} has no sheet {name!r}. It has {quote(book.sheet_names)}."
                    )
            shown = {found: _shown(path, found) for found in names}
            sheets = (book.get_sheet_by_name(found, load_merged_cells=False) for found in names)
            filled = [sheet for sheet in sheets if sheet.height]
    if not filled:
        raise ValueError(f"{path} is empty.")
    sheet = max(filled, key=lambda sheet: sheet.height * sheet.width)
    if len(filled) > 1:
        others = quote(other.name for other in filled if other is not sheet)
        warn(f"{path}: read the largest sheet, {sheet.name!r}. --sheet chooses {others}.")
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (row, column), text in shown[sheet.name].items():
        rows[row][column] = text
    return replace(sheet_from_rows(path, iter(rows), is_data=options.is_data), name=sheet.name)
