"""Each kind of column, against a slow version or the right value."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference.tables import sentences
from scipy.spatial.distance import pdist
from sklearn.feature_extraction.text import TfidfVectorizer

from noisymetric.columns import categories, ngrams
from noisymetric.columns.categories import CategoryCoder
from noisymetric.columns.dates import DateCoder, OrderInDoubtError
from noisymetric.columns.kinds import find_kind, numbered_runs
from noisymetric.columns.ngrams import NgramCoder
from noisymetric.columns.numbers import CellError, VectorCoder

TEXTS = sentences(np.arange(40) % 3, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", ["1.5", "", "n/a", "2"], "number"),
        ("x", ["Yes", "NO", "", "yes"], "boolean"),
        ("x", ["TRUE", "false"], "boolean"),
        ("x", ["true", "false", "unknown"] * 2, "category"),
        ("x", ["a", "b", "A ", "b", "?"], "category"),
        ("x", ["May", "June"] * 5, "category"),
        ("x", ["1-5", "6-10"] * 5, "category"),
        ("x", [f"zip{i % 500}" for i in range(3000)], "category"),
        ("x", ["Bank transfer by standing order", "Cash"] * 5, "category"),
        ("x", ["2024-01-05", "5 Jan 2024", "Jan 7, 2024", ""], "date"),
        ("x", TEXTS, "text"),
        ("x", TEXTS * 3, "text"),
        ("x", [chr(0x4E00 + i) * 12 for i in range(50)] * 3, "text"),
        ("x", ["[0.5, 1]", "[2 3]"], "vector"),
        ("x", np.fromiter([[1, 2], None], object), "vector"),
        ("x", [f"7590-V{i}" for i in range(30)], "row id"),
        ("x", [f"scan_{i}.png" for i in range(30)], "row id"),
        ("x", [f"Order {i}" for i in range(30)], "row id"),
        ("x", [str(i) for i in range(30)], "row id"),
        ("PatientID", ["a", "a", "b", "b"], "row id"),
        ("x", ["", "NA"], "empty"),
    ],
)
def test_kinds(name, cells, kind):
    assert find_kind(name, cells, first=False) == kind


def test_only_a_long_run_of_numbered_names_is_a_vector():
    run = [f"e_{j}" for j in range(16)]
    assert numbered_runs(["age", *run, "x1", "x2", "e_16"]) == [run]


def test_ngrams_keep_the_cosines_of_tfidf():
    peer = TfidfVectorizer(analyzer="char", ngram_range=(2, 4), sublinear_tf=True, min_df=2)
    slow = peer.fit_transform([f" {text} " for text in TEXTS])
    ours = NgramCoder.of(TEXTS, 40)(TEXTS)
    np.testing.assert_allclose(ours @ ours.T, (slow @ slow.T).toarray(), atol=0.002)


@given(st.lists(st.text(max_size=12), min_size=1, max_size=6))
def test_a_texts_vector_does_not_depend_on_the_other_rows(texts):
    together, alone = CODER(texts), np.vstack([CODER([text]) for text in texts])
    np.testing.assert_allclose(together, alone, atol=1e-6)


CODER = NgramCoder.of(TEXTS, 8)


def test_ngrams_ignore_case_spaces_and_accents_in_every_block(monkeypatch):
    monkeypatch.setattr(ngrams, "_BLOCK_CHARACTERS", 10)
    found = CODER(["my refund", " MY  refund", "my\nréfund", "my parcel"])
    assert (found[:3] == found[0]).all() and (found[3] != found[0]).any()


def test_a_text_past_the_limit_is_refused():
    with pytest.raises(CellError, match="131,073 characters, and the limit is 131,072"):
        NgramCoder.of(["short", "x" * 131_073], 8)


def test_spellings_are_one_category_and_a_new_one_is_a_gap():
    coder = CategoryCoder.of(["New York", "new  york", "Ｎew York.", "7", "7.0", "", "n/a", "once"])
    assert coder.names == ["", "7", "new york"]
    found = coder([" NEW YORK", "once", "never", "?"])
    np.testing.assert_array_equal(found, [[0, 0, 1], [np.nan] * 3, [np.nan] * 3, [1, 0, 0]])


def test_thousands_of_categories_stay_narrow_and_about_equally_far_apart(monkeypatch):
    names = [f"shop {i}" for i in range(3000)]
    found = CategoryCoder.of(names * 2)(names)
    distances = pdist(found)
    assert found.shape == (3000, 128) and distances.min() > 0.65 * distances.mean()
    monkeypatch.setattr(categories, "MAX_CATEGORIES", 2999)
    with pytest.raises(ValueError, match="3,000 categories, and the limit is 2,999"):
        CategoryCoder.of(names)


DATES = ["2024-01-02", "2024-03-25", "2022-11-30"]


@pytest.mark.parametrize(
    "spelled",
    [
        ["02/01/2024", "25/03/2024", "30/11/2022"],
        ["1/2/2024", "3/25/2024", "11/30/2022"],
        ["02.01.24", "25.03.24", "30.11.22"],
        ["2 Jan 2024", "March 25, 2024", "30-Nov-22"],
        ["2024/01/02", "2024-03-25 00:00:00", "2022-11-30T01:00:00+01:00"],
        ["02JAN2024", "25/Mar/2024", "Nov-30-2022"],
        ["2024-Jan-02", "Mon, 25 Mar 2024 00:00:00 GMT", "30nov22"],
        ["2024年1月2日", "2024년 3월 25일", "2022. 11. 30."],
        ["Tuesday, January 2nd, 2024", "25/03/2024", "2022-11-30"],
    ],
)
def test_spellings_of_a_date(spelled):
    clean = DateCoder.of(DATES)
    np.testing.assert_allclose(DateCoder.of(spelled)(spelled), clean(DATES))
    np.testing.assert_allclose(clean(spelled), clean(DATES))


def test_the_order_of_day_and_month_is_never_guessed():
    with pytest.raises(OrderInDoubtError):
        DateCoder.of(["01/02/2024", "03/04/2024"])
    with pytest.raises(OrderInDoubtError):
        DateCoder.of(["13/02/2024", "02/13/2024"])
    with pytest.raises(OrderInDoubtError):
        DateCoder.of(DATES)(["01/02/2024"])
    coder = DateCoder.of(["13/02/2024", "01/02/2023"])
    np.testing.assert_array_equal(coder(["01/02/2024"]), coder(["2024-02-01"]))
    told = DateCoder.of(["01/02/2024", "03/04/2024"], day_first=False)
    np.testing.assert_array_equal(told(["01/02/2024"]), told(["2024-01-02"]))


def test_dates_a_week_apart_share_their_place_in_the_week():
    coder = DateCoder.of(DATES)
    assert coder.periods.tolist() == [365.2425, 7]
    first, second = coder(["2024-01-02", "2024-01-09"])
    np.testing.assert_allclose(first[[2, 4]], second[[2, 4]], atol=1e-9)
    with pytest.warns(UserWarning, match="'soon' in a column of dates counts as a gap"):
        assert np.isnan(coder(["soon"])).all()


def test_vectors_of_another_length_are_refused():
    with pytest.raises(CellError, match="not a list of 2 finite numbers"):
        VectorCoder(2)(["[1, 2]", "[1, 2, 3]"])


def test_a_given_order_settles_a_mixed_column_and_is_never_overruled_silently():
    mixed = ["13/02/2024", "02/14/2024", "01/02/2024"]
    with pytest.warns(UserWarning, match="mixes both orders.*the day is taken"):
        found = (coder := DateCoder.of(mixed, day_first=True))(mixed)
    np.testing.assert_array_equal(found, coder(["2024-02-13", "2024-02-14", "2024-02-01"]))
    with pytest.raises(ValueError, match="have the month first"):
        DateCoder.of(mixed[1:], day_first=True)
