"""Random columns of tags and of numbers, in many spellings: what is written reads back."""

import json
import random
from pathlib import Path

import pytest

from noisymetric.io.sheet import Sheet
from noisymetric.options import Options
from noisymetric.supervision.tags import parse_tags, spell_tags
from noisymetric.tasks.numbers.cells import NumberCells
from noisymetric.tasks.tags.cells import read_tags

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PLAIN = ["sea", "Boat", "red fox", "été", "it's", 'a "b"', "x\\y", "c++", "猫", "v1.2"]
ODD = ["Hotels, Inns", "a;b", "p|q", "[UNK]"]
DELIMITED = [";".join, "; ".join, ", ".join, " | ".join, lambda tags: f"|{'|'.join(tags)}|"]
LISTED = [
    json.dumps,
    lambda tags: json.dumps(tags, ensure_ascii=False, separators=(",", ":")),
    lambda tags: json.dumps({"choices": tags}),
    repr,
    lambda tags: repr(tuple(tags)),
    lambda tags: f"[{' '.join(map(repr, tags))}]",
]
SCRAPS = [*"[]{}()'\",;|.-+e \\$%01259a", "1,234", "kg", "NA", "True", "choices", "\n", "−"]


def sheet_of(cells):
    return Sheet(Path("t.csv"), {"y": lambda: [*cells]}, len(cells))


def tags_in(cells):
    return read_tags(Options(tags="y"), sheet_of(cells), "y")


def numbers_in(cells, decimal=None):
    return NumberCells.read(Options(number="y", decimal=decimal), sheet_of(cells), "y")


def test_tags_are_read_and_written_back():
    rng = random.Random(0)
    for _ in range(200):
        spell = rng.choice(DELIMITED + LISTED)
        names = rng.sample(PLAIN + ODD * (spell in LISTED), 5)
        rows = [names, *(rng.sample(names, rng.randint(1, 3)) for _ in range(4))]
        cells = [*map(spell, rows)]
        read = tags_in(cells)
        assert [*map(parse_tags, read.texts)] == [tuple(sorted(row)) for row in rows], cells

        at, new = rng.randint(1, 4), spell_tags(rng.sample(names, rng.randint(0, 4)))
        assert read.spelled(new) == new and read.fault(new) is None, (cells, new)
        cells[at] = read.cells(at, new)["y"]
        assert tags_in(cells).texts == [*read.texts[:at], new, *read.texts[at + 1 :]], cells


def test_numbers_are_read_and_written_back():
    rng = random.Random(0)
    for _ in range(200):
        mark, between = rng.choice([(".", ""), (".", ","), (",", ""), (",", "."), (",", " ")])
        before, after = rng.choice([("", ""), ("$", ""), ("", " kg"), ("", "%"), ("", " €")])
        places, decimal = rng.randint(0, 4), "point" if mark == "." else "comma"
        values = [round(rng.uniform(-1, 1) * 10 ** rng.randint(0, 7), places) + 0 for _ in range(6)]
        digits = [f"{abs(value):,.{places}f}" for value in values]
        digits = [text.translate({44: between, 46: mark}) for text in digits]
        cells = [
            "-" * (v < 0) + before + text + after for v, text in zip(values, digits, strict=True)
        ]
        read = numbers_in(cells, decimal)
        assert [*map(float, read.texts)] == values, cells

        at = rng.randrange(6)
        values[at] = round(rng.uniform(-1, 1) * 10 ** rng.randint(0, 7), rng.randint(0, 4))
        new = read.spelled(f"{values[at]:.5f}")
        assert read.fault(new) is None, (cells, new)
        cells[at] = read.cells(at, new)["y"]
        assert [*map(float, numbers_in(cells, decimal).texts)] == values, cells


@pytest.mark.parametrize("reader", [tags_in, numbers_in])
def test_scraps_are_read_or_refused_in_words(reader):
    rng = random.Random(0)
    for _ in range(500):
        typed, *cells = ("".join(rng.choices(SCRAPS, k=rng.randint(0, 4))) for _ in range(3))
        try:
            read = reader(cells)
        except ValueError as error:
            assert "t.csv" in str(error), cells
            continue
        assert len(read.texts) == len(cells)
        if (new := read.spelled(typed).strip()) and read.fault(new) is None:
            assert read.cells(0, new).keys() <= {"y"}, (cells, typed)
