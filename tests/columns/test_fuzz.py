"""Odd cells are read or refused in words, and long ones take no long time."""

import random
from datetime import datetime, timedelta

import numpy as np
import pytest

from noisymetric.columns.cells import MAX_CHARACTERS, as_numbers, is_number, parse_number
from noisymetric.columns.dates import DateCoder, days_of, looks_like_date
from noisymetric.columns.kinds import EMPTY, KINDS, ROW_ID, find_kind
from noisymetric.columns.numbers import CellError, NumberCoder
from noisymetric.core.errors import TooLittleDataError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ODD = [*"0159.,-+−eE'’_/:%TZ[ \t\n\xa0\u2007\u202f", "000", "999", "nan", "inf", "pm", "Jan"]
NUMBERS = ["12", "1,234.5", "1.234,5", "-0.5", "1 000", "1e5", "2,5", "true", ""]
DATES = ["2024-01-25", "25/01/2024 10:30", "Jan 5, 2024", "2024-01-02T10:30:00.5+01:00", "5JAN24"]


def columns(cells, count):
    """Of three cells each, with up to two slips in a cell."""
    rng = random.Random(0)

    def slipped(text):
        for _ in range(rng.randrange(3)):
            at = rng.randint(0, len(text))
            text = text[:at] + rng.choice(ODD) + text[at + rng.randrange(2) :]
        return text

    return [[slipped(rng.choice(cells)) for _ in range(3)] for _ in range(count)]


def test_a_number_has_one_value_in_any_column():
    for cells in columns(NUMBERS, 3000):
        numbers = as_numbers(cells)
        for mark, values in ("point", numbers.point), ("comma", numbers.comma):
            if values is not None:
                alone = np.array([parse_number(cell, mark) for cell in cells])
                finite = (np.where(np.isfinite(one), one, np.nan) for one in (values, alone))
                assert np.array_equal(*finite, equal_nan=True), cells


@pytest.mark.parametrize("cell", ["5\n100", "5\t100", "1,5\x002", 10**400], ids=range(4))
def test_what_only_looks_like_a_number_is_refused_with_its_row(cell):
    cells = ["2,5", cell] if isinstance(cell, str) else np.array([2, cell], object)
    assert not isinstance(cell, str) or not is_number(cell)
    with pytest.raises(CellError, match="is not a number") as refusal:
        NumberCoder()(cells)
    assert refusal.value.row == 1


def test_odd_dates_are_read_or_refused():
    for cells in columns(DATES, 400):
        assert find_kind("x", cells, first=False) in (*KINDS, ROW_ID, EMPTY)
        try:
            values = DateCoder.of(cells)(cells)
        except (CellError, TooLittleDataError):
            continue
        assert len(values) == len(cells) and not np.isinf(values).any(), cells


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT%H:%M", "%d/%m/%Y %H:%M", "%b %d, %Y %I:%M %p", "%d.%m.%Y, %H:%M:%S UTC"]
)
def test_any_moment_reads_back(form):
    minutes = np.random.default_rng(0).integers(-5e7, 5e7, 100)
    texts = [(datetime(1970, 1, 1) + timedelta(minutes=int(m))).strftime(form) for m in minutes]
    assert all(map(looks_like_date, texts))
    np.testing.assert_allclose(days_of(texts, day_first=True), minutes / 1440, rtol=1e-12)


@pytest.mark.parametrize(("start", "run"), [("", "1"), ("2024-01-02 10:30", " ")])
def test_a_long_cell_is_judged_at_once(start, run):
    """A pattern that tries each way to split the run would take minutes."""
    cell = start.ljust(MAX_CHARACTERS - 4, run) + " é x"
    assert find_kind("x", [cell, "b c"], first=False) == "text"
