"""JSON Lines, or one array of objects. A copy differs only in the values that are edited."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from noisymetric.columns.cells import Cells, ListText
from noisymetric.io.formats.format import Edits, Format, Request, in_type_of
from noisymetric.io.formats.text import MARK, exact_codec, open_text, text_lines
from noisymetric.io.sheet import MAX_COLUMNS, Sheet, check_limit, entry_names

_SUFFIXES = tuple(f"{name}{gz}" for name in (".jsonl", ".ndjson", ".json") for gz in ("", ".gz"))
_DECODER = json.JSONDecoder()
_BLANK = " \t\r\n"
_BEFORE_ITEM = re.compile(r"[ \t\r\n]*[\[{,:]?[ \t\r\n]*")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


class Piece(NamedTuple):
    """The pieces of a file add up to its text."""

    text: str
    line: int = 0
    """Where its row begins; 0 if it is what stands between rows."""


def _skip(text: str, at: int) -> tuple[str, int]:
    """The bracket, comma or colon that comes next, and where the value after it begins."""
    found = _BEFORE_ITEM.match(text, at)
    assert found is not None
    return found[0].strip(), found.end()


def _array_pieces(path: Path, text: str, line: int) -> Iterator[Piece]:
    first, end, (_, start) = line, 0, _skip(text, 0)
    try:
        while end or not text.startswith("]", start):
            yield Piece(text[end:start])
            line += text.count("\n", end, start)
            end = _DECODER.raw_decode(text, start)[1]
            yield Piece(text[start:end], line)
            line += text.count("\n", start, end)
            mark, start = _skip(text, end)
            if mark != ",":
                break
        if text[end or start :].strip(_BLANK) != "]":
            raise json.JSONDecodeError("Expecting one array of objects", text, end)
    except json.JSONDecodeError as error:
        place = f"{path}, line {first + error.lineno - 1}"
        raise ValueError(f"{place} is not valid JSON: {error.msg}.") from error
    yield Piece(text[end:])


def _pieces(path: Path, lines: Iterator[str]) -> Iterator[Piece]:
    begun = False
    for number, line in enumerate(lines, 1):
        if line.startswith(MARK):
            yield Piece(MARK)
            line = line[1:]
        if not begun and line.lstrip(_BLANK).startswith("["):
            yield from _array_pieces(path, "".join(chain([line], lines)), number)
            return
        begun |= (filled := bool(line.strip(_BLANK)))
        yield Piece(line, number * filled)


def _row(path: Path, piece: Piece) -> dict[str, Any]:
    advice = "Each line must hold one object, or the file one array of them."
    try:
        row = json.loads(piece.text.rstrip(_BLANK))
    except (ValueError, RecursionError) as error:
        why = re.sub(r": line 1 (column \d+).*", r" at \1", str(error))
        raise ValueError(f"{path}, line {piece.line} is not valid JSON: {why}. {advice}") from error
    if not isinstance(row, dict):
        raise ValueError(f"{path}, line {piece.line} holds no JSON object. {advice}")
    return row


def _leaves(
    row: dict[str, Any], above: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in row.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*above, key))
        else:
            yield (*above, key), value


def _name(keys: tuple[str, ...]) -> str:
    return ".".join(keys).strip()


def _compact(value: Any) -> Any:
    """A list of fractions takes a quarter of the room as an array. A text that was cut inside an
    emoji holds half a character, which could not be written."""
    if isinstance(value, list) and set(map(type, value)) == {float}:
        return np.array(value)
    if isinstance(value, str) and not value.isascii():
        return _HALF_CHARACTER.sub("\ufffd", value)
    return value


def _matrix(values: list[Any]) -> Any:
    """None unless each value is missing or a list of numbers, and those are of one length."""
    lists = [value for value in values if value is not None]
    numbers = {int, float, type(None)}
    if not all(
        isinstance(v, np.ndarray) or (isinstance(v, list) and set(map(type, v)) <= numbers)
        for v in lists
    ):
        return None
    if len(widths := set(map(len, lists))) != 1 or not (width := widths.pop()):
        return None
    return np.array([[None] * width if value is None else value for value in values], float)


def _cells(values: list[Any]) -> Cells:
    """Whole numbers never pass through floats, which would merge long ids. Lists are JSON text."""
    if set(map(type, values)) in ({bool}, {int}, {float}):
        typed = np.array(values)
        if typed.dtype.kind != "f" or isinstance(values[0], float):
            return typed

    def cell(value: Any) -> Any:
        value = value.tolist() if isinstance(value, np.ndarray) else value
        if not isinstance(value, list):
            return value
        return ListText(_compact(json.dumps(value, ensure_ascii=False)))

    return np.fromiter(map(cell, values), object)


def _gather(path: Path, encoding: str) -> tuple[dict[str, list[Any]], list[int]]:
    """The values of each field, and the line of each row."""
    fields: dict[tuple[str, ...], list[Any]] = {}
    lines: list[int] = []
    with text_lines(path, encoding, "line") as text:
        for piece in (piece for piece in _pieces(path, text) if piece.line):
            for keys, value in _leaves(_row(path, piece)):
                values = fields.setdefault(keys, [])
                values += [*[None] * (len(lines) - len(values)), _compact(value)]
            lines.append(piece.line)
            check_limit(path, len(fields), MAX_COLUMNS, "columns")
    parents = {keys[:depth] for keys in fields for depth in range(len(keys))}
    named: dict[str, list[Any]] = {}
    for keys, values in fields.items():
        if keys not in parents or any(value is not None for value in values):
            if _name(keys) in named:
                raise ValueError(f"{path}: two fields are called {_name(keys)!r}. Rename one.")
            named[_name(keys)] = values + [None] * (len(lines) - len(values))
    return named, lines


def _sheet(path: Path, request: Request) -> Sheet:
    fields, lines = _gather(path, request.encoding)
    if not fields:
        raise ValueError(f"{path} has no rows.")
    if len(lines) == 1 and path.name.lower().endswith((".json", ".json.gz")):
        raise ValueError(
            f"{path} holds one JSON object, not rows. Write an object on each line, as pandas does "
            "with to_json(orient='records', lines=True). If it is one row, name the file .jsonl."
        )
    columns: dict[str, Any] = {}
    vectors = {}
    for name, values in fields.items():
        if (matrix := _matrix(values)) is None:
            columns[name] = _cells(values).copy
        else:
            vectors[name] = entry_names(name, matrix.shape[1], [*fields, *columns])
            columns |= {n: entry.view for n, entry in zip(vectors[name], matrix.T, strict=True)}
    own = np.array(lines) if len(set(lines)) == len(lines) else None
    return Sheet(
        path, columns, len(lines), own, encoding=request.encoding, vectors=vectors, row_word="line"
    )


def _read(path: Path, request: Request) -> Sheet:
    try:
        return _sheet(path, request)
    except (RecursionError, OverflowError) as error:
        raise ValueError(f"{path} holds a value that is too deep or large ({error}).") from error


def _locate(text: str, keys: tuple[str, ...], at: int = 0) -> tuple[int, int, tuple[str, ...]]:
    """Where the object at ``at`` has the value of ``keys``. If it lacks that: the null that stands
    for it or the place to add it, with the keys that are lacking."""
    span, (_, at) = None, _skip(text, at)
    end = at
    while text[at] != "}":
        key, at = _DECODER.raw_decode(text, at)
        end = _DECODER.raw_decode(text, start := _skip(text, at)[1])[1]
        span, at = (start, end) if key == keys[0] else span, _skip(text, end)[1]
    if span is None:
        return end, end, keys
    return (
        _locate(text, keys[1:], span[0]) if keys[1:] and text[span[0]] == "{" else (*span, keys[1:])
    )


def _with_value(text: str, keys: tuple[str, ...], value: str) -> str | None:
    """None if something else stands where an object would have to."""
    start, end, lacking = _locate(text, keys)
    for key in reversed(lacking):
        value = f"{{{json.dumps(key)}: {value}}}"
    if start == end:
        value = ", " * (not text[:start].rstrip().endswith("{")) + value[1:-1]
    elif lacking and text[start:end] != "null":
        return None
    return text[:start] + value + text[end:]


def _json(value: Any, row: str, codec: str) -> str:
    """Spaced like the ``row``."""
    marks = (", ", ": ") if '": ' in row else (",", ":")
    return json.dumps(value, ensure_ascii=not codec.startswith("utf"), separators=marks)


def _spellings(
    sheet: Sheet, edits: Edits, codec: str
) -> tuple[Mapping[str, tuple[str, ...]], Mapping[str, str]]:
    """The keys of each column that changes, and each new label as JSON."""
    wanted, names = {row: one for one, row in edits.like.items()}, {edits.column, *edits.by_column}
    keys, spelled = dict[str, tuple[str, ...]](), {}
    with open_text(sheet.path, "rt", encoding=codec, newline="") as file:
        for row, piece in enumerate(one for one in _pieces(sheet.path, file) if one.line):
            if names - keys.keys():
                keys |= {_name(own): own for own, _ in _leaves(_row(sheet.path, piece))}
            if row in wanted:
                span = _locate(piece.text, keys.get(edits.column, ("",)))[:2]
                spelled[wanted.pop(row)] = piece.text[slice(*span)]
            if names <= keys.keys() and not wanted:
                break
    if lacking := names - keys.keys():
        raise ValueError(f"{min(lacking)!r} is an entry of a list, which cannot be corrected.")
    if new := set(edits.labels.values()) - spelled.keys():
        cells = sheet.columns[edits.column]() if edits.example is None else [edits.example]
        spelled |= {label: _json(in_type_of(cells, label), "", codec) for label in new}
    return keys, spelled


def _patch(sheet: Sheet, edits: Edits, output: Path) -> None:
    codec, removed = exact_codec(sheet.path, sheet.encoding), set(edits.removed)
    keys, spelled = _spellings(sheet, edits, codec)
    row, comma, begun = -1, "", False
    with (
        open_text(sheet.path, "rt", encoding=codec, newline="") as file,
        open_text(output, "wt", encoding=codec, newline="") as copy,
    ):
        for text, line in _pieces(sheet.path, file):
            if not line and text.strip() == ",":  # an array keeps one only between rows
                comma = text
            elif not line:
                copy.write(text)
            elif (row := row + 1) not in removed:
                values = {n: _json(v, text, codec) for n, v in edits.cells.get(row, {}).items()}
                if label := edits.labels.get(row):
                    values[edits.column] = spelled[label]
                for name, value in values.items():
                    if (new := _with_value(text, keys[name], value)) is None:
                        raise ValueError(f"{sheet.place(row, name)}: no object can hold it.")
                    text = new
                copy.write(comma * begun + text)
                begun = True


def _check_copy(source: Path, output: Path) -> None:
    if not output.name.lower().endswith(_SUFFIXES):
        suffix = next(one for one in _SUFFIXES if source.name.lower().endswith(one))
        raise ValueError(
            f"The copy keeps the format of {source}, so its name must end in {suffix}."
        )


def _write(frame: pd.DataFrame, path: Path) -> None:
    """pandas' own writer would round small numbers."""
    cells = frame.astype(object).where(frame.notna(), None)
    with path.open("w", encoding="utf-8", newline="") as file:
        for row in cells.to_dict("records"):
            file.write(json.dumps(row, ensure_ascii=False, default=str) + "\n")


JSON = Format(_SUFFIXES, _read, _patch, _check_copy, {".jsonl": _write}, typed=True)
