"""Dates, postcodes and phone numbers."""

import numpy as np
import pandas as pd
import pytest

import noisymetric as nm
from noisymetric.learners.matching.codes import Codes, code_kind


@pytest.mark.parametrize(
    ("kind", "same", "close", "other"),
    [
        (
            "date-dmy",
            [
                "19840307",
                "1984-03-07",
                "7 Mar 1984",
                "March 7th, 1984",
                "07/03/1984",
                "19840307.0",
                "1984-03-07T00:00:00+01:00",
            ],
            ["1984-07-03", "19480307", "19841307"],
            "1985-04-07",
        ),
        (
            "postcode",
            ["02368", 2368, "2368.0", "02368-1234", "2368-1234"],
            ["02386", "02369"],
            "02777",
        ),
        ("date-dmy", ["1954-03-07", "07/03/54", "7 Mar 54"], [], "1954-05-17"),
        ("phone", ["Fax: 020 7946 0123", "02079460123"], [], "020 7946 9999"),
        ("postcode", ["SW1A 1AA", "sw1a1aa"], ["SW1A 1AB"], "SW2B 1AA"),
        (
            "phone",
            ["+44 20 7946 0958", "(020) 7946-0958", 2079460958, "020 7946 0958 ext. 12"],
            ["946 0958", "020 7946 0985"],
            "020 7946 1234",
        ),
    ],
)
def test_spellings_are_equal_and_slips_are_close(kind, same, close, other):
    cells = np.array([*same, *close, other, None, "n/a"], object)
    pairs = np.c_[np.zeros(len(cells), int), range(len(cells))]
    found = dict(Codes.of(cells, kind, pairs[:, 0]).similarities(pairs))
    for view, near in ("equal", 0), ("close", 1):
        expected = [1] * len(same) + [near] * len(close) + [0, np.nan, np.nan]
        np.testing.assert_array_equal(found[view], expected)


def test_each_source_has_its_own_order_of_day_and_month():
    cells = ["07/03/1984", "25/12/1990", "03/07/1984", "12/25/1990"]
    assert Codes.of(cells, "date", np.array([0, 0, 1, 1])).spelled.tolist() == [
        *["840307", "901225"] * 2
    ]
    with pytest.warns(UserWarning, match="day or the month first"):
        Codes.of(cells[:1], "date", np.zeros(1, int))


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("born", ["19840307", "20011130"], "date"),
        ("serial", ["19841307", "73519021"], None),
        ("ZIP Code", ["02368", "90210"], "postcode"),
        ("zipper", ["yes", "no"], None),
        ("price", ["02368", "90210"], None),
        ("tel", ["555 0100", "555-0199"], "phone"),
        ("smartphone_price", ["129900", "209900"], None),
        ("zipper_length", ["10 cm", "12 cm"], None),
        ("homePhone2", ["5550100", "5550199"], "phone"),
        ("hotel", ["5550100", "5550199"], None),
        ("contact", ["+49 30 123456", "(030) 654321"], "phone"),
        ("phone", ["Pixel 8", "Galaxy S24"], None),
    ],
)
def test_they_are_recognised(name, cells, kind):
    assert code_kind(name, cells) == kind


def test_they_decide_between_namesakes():
    rng, rows = np.random.default_rng(0), np.arange(100)
    born = pd.Series(pd.to_datetime(rng.integers(0, 15_000, 100), unit="D"))
    phone, names = rng.integers(2e9, 9e9, 100).astype(str), [*"abcd"] * 25
    one = {"born": born.dt.strftime("%Y%m%d").astype(int), "line": [f"1{p}" for p in phone]}
    other = {"born": born.dt.strftime("%d %b %Y"), "line": [f"{p[:3]}-{p[3:]}" for p in phone]}
    records = pd.concat([pd.DataFrame(side | {"name": names}) for side in (one, other)])
    pairs, side = np.c_[rows[:30], rows[:30] + 100 + 4 * (rows[:30] % 2)], np.repeat([0, 1], 100)
    model = nm.Matcher(kinds={"line": "phone"}, random_state=0)
    model.fit_pairs(records, pairs, rows[:30] % 2 == 0, sources=side)
    assert model.kinds_ == {"born": "date", "line": "phone", "name": "category"}
    np.testing.assert_array_equal(model.cluster(records, side), [*rows, *rows])


def test_a_compact_date_among_others_is_no_gap():
    table = pd.DataFrame({"day": ["1984-03-07", "19840307", "1990-01-01", "2001-05-09"]})
    first, second, *_ = nm.TableEncoder().fit_transform(table)
    np.testing.assert_array_equal(first, second)
