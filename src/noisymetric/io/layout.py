"""Where the table is in a file: its separator, its header and the names of its columns."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator

from noisymetric.columns.cells import is_number

SAMPLE_ROWS = 100
# Commas come last: with decimal commas they too cut every row into equal parts.
_SEPARATORS = "\t;|,"


def split_rows(lines: Iterable[str], separator: str, padded: bool = True) -> Iterator[list[str]]:
    """The cells of each row of CSV text."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=padded)


def is_padded(lines: list[str], separator: str) -> bool:
    """Whether a space after the separator is the file's habit, and not a slip in one cell."""
    spaced = [line for line in lines if f"{separator} " in line]
    return 2 * len(spaced) > len(lines) or any(' "' in line for line in spaced)


def find_separator(lines: list[str]) -> str:
    """The separator that cuts the most lines into one number of cells."""

    def agreement(separator: str) -> int:
        widths = Counter(len(row) for row in split_rows(lines, separator) if len(row) > 1)
        return max(widths.values(), default=0)

    best = max(_SEPARATORS, key=agreement)
    return best if agreement(best) else ","


def find_header(rows: list[list[str]]) -> int:
    """The position of the header among the first rows that are not empty.

    It is the first row that spans most of the columns in use; titles and notes above it do not.
    The first of those columns does not count, since an index column has no name.
    """
    body = rows[len(rows) // 2 :]
    filled = Counter(j for row in body for j, cell in enumerate(row) if cell)
    used = sorted(j for j, count in filled.items() if 2 * count >= len(body))[1:]
    spans = [sum(j < len(row) and bool(row[j]) for j in used) for row in rows]
    at = next((i for i, span in enumerate(spans) if 2 * span > len(used)), 0)
    while at + 1 < len(rows) and spans[at + 1] > spans[at]:
        if any(map(is_number, rows[at + 1])):
            break
        at += 1
    return at


def looks_like_data(header: list[str]) -> bool:
    """Whether a header is mostly numbers that are neither column numbers nor a rising scale."""
    numbers = [cell for cell in header if is_number(cell)]
    if 2 * len(numbers) <= sum(map(bool, header)):
        return False
    if all(map(str.isdecimal, numbers)) and len(set(numbers)) == len(numbers):
        return False
    try:
        values = [float(cell.replace(",", ".")) for cell in numbers]
    except ValueError:
        return True
    return len(values) < 10 or sorted(set(values)) not in (values, values[::-1])


def is_summary(word: str) -> bool:
    """Whether a row that begins with ``word``, in lower case, may sum up the rows above it."""
    return word.rstrip(":") in ("total", "totals", "grand total", "sum", "mean", "average")


def unnamed(position: int) -> str:
    """The name of a column that has none, as pandas gives it."""
    return f"Unnamed: {position}"


def column_letters(position: int) -> str:
    return (column_letters(position // 26 - 1) if position >= 26 else "") + chr(65 + position % 26)


def cell_name(row: int, column: int) -> str:
    """Such as B3 for row 2 and column 1, both counted from 0."""
    return f"{column_letters(column)}{row + 1}"


def cell_position(name: str) -> tuple[int, int]:
    """The reverse of `cell_name`."""
    letters = name.rstrip("0123456789")
    column = sum((ord(letter) - 64) * 26**at for at, letter in enumerate(reversed(letters)))
    return int(name[len(letters) :] or 1) - 1, column - 1
