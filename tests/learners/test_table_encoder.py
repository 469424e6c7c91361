"""Tables with columns of any kind, in Python."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference.tables import mixed_table, sentences
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import noisymetric as nm
from noisymetric.core.errors import TooLittleDataError
from noisymetric.noise import flip_labels, flip_marks, sample_pairs

(TABLE, TRUE), (NEW, NEW_TRUE) = mixed_table(240), mixed_table(150, seed=1)
GIVEN = flip_labels(TRUE, 0.2, random_state=0)
ENCODER = nm.TableEncoder().fit(TABLE)


@pytest.fixture(scope="module")
def audit():
    return nm.audit_labels(TABLE, GIVEN, random_state=0)


def test_it_says_how_each_column_is_read():
    kinds = ["number", "boolean", "category", "date", "text", "vector"]
    assert ENCODER.kinds_ == dict(zip(TABLE.columns[1:], kinds, strict=True))
    assert ENCODER.left_out_ == {"customer_id": "row id"}
    names = ENCODER.get_feature_names_out()
    assert names[:4].tolist() == ["age", "age_gap", "member", "city_new york"]
    assert list(clone(ENCODER).set_output(transform="pandas").fit_transform(TABLE)) == list(names)


def test_each_column_varies_equally_whatever_its_width():
    run = pd.DataFrame(np.random.default_rng(0).normal(0, 50, (240, 64))).add_prefix("e_")
    table = TABLE.drop(columns="age").join(run)
    encoder = nm.TableEncoder().fit(table)
    edges = np.cumsum([column.width for column in encoder.columns_])[:-1]
    blocks = np.split(encoder.transform(table), edges, axis=1)
    np.testing.assert_allclose([block.var(axis=0).sum() for block in blocks], [1] * 6, rtol=1e-3)


def test_wide_useless_columns_do_not_swamp_a_useful_number():
    rng, y = np.random.default_rng(0), np.arange(900) % 2
    table = pd.DataFrame(
        {
            "x": 4 * y + rng.normal(size=900),
            "shop": rng.choice([f"shop {i}" for i in range(200)], 900),
            "note": sentences(rng.integers(3, size=900), rng),
        }
    )
    model = nm.RobustMetricClassifier(random_state=0)
    model.fit(table[:600], flip_labels(y[:600], 0.2, random_state=0))
    assert model.score(table[600:], y[600:]) > 0.94


def test_typed_columns_and_polars_give_the_same_numbers():
    typed = TABLE.assign(
        member=TABLE["member"].eq("yes").astype("boolean"),
        city=TABLE["city"].str.upper().astype("category"),
        joined=pd.to_datetime(TABLE["joined"]),
        age=TABLE["age"].astype("Float64"),
        vector=TABLE["vector"].map(np.array),
    )
    polars = pl.DataFrame(TABLE.to_dict("list"), nan_to_null=True)
    changes = pl.col("joined").str.to_date(), pl.col("vector").cast(pl.Array(pl.Float64, 3))
    for table in (
        typed,
        polars,
        polars.with_columns(*changes, pl.col("city").cast(pl.Categorical)),
    ):
        np.testing.assert_allclose(nm.TableEncoder().fit_transform(table), ENCODER.transform(TABLE))


def test_columns_are_matched_by_name_and_rows_are_independent():
    np.testing.assert_allclose(
        ENCODER.transform(NEW[NEW.columns[::-1]].assign(more=1)[:1]), ENCODER.transform(NEW)[:1]
    )


def test_an_absent_column_counts_as_gaps_unless_it_holds_numbers():
    with pytest.warns(UserWarning, match="lacks the column 'city', 'note'"):
        absent = ENCODER.transform(NEW.drop(columns=["city", "note"]))
    np.testing.assert_allclose(absent, ENCODER.transform(NEW.assign(city=None, note="")), atol=1e-6)
    with pytest.raises(ValueError, match="no column 'age'"):
        ENCODER.transform(NEW.drop(columns="age"))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"x": ["1", "2", "many"]}, {}, r"Row 2 \(counting from 0\), column 'x': 'many' is not"),
        ({"x": [1, np.inf], "y": ["a", "a"]}, {}, "Row 1 .* 'inf' is not a number"),
        ({"x": ["1,234", "5,678"]}, {}, "decimals or a thousands separator"),
        ({"x": ["01/02/2024", "03/04/2024"]}, {}, "date-dmy or date-mdy"),
        ({"id": ["a", "b"]}, {}, r"no column to learn from.*'id' \(row id\)"),
        ({"x": [1, 2]}, {"kinds": {"y": "text"}}, "kinds names 'y'"),
        ({"x": [1, 2]}, {"kinds": {"x": "words"}}, "The kind of 'x' must be one of"),
        ({"x": [1e200, -1e200]}, {}, "Column 'x': it holds values too large"),
        ({"x": []}, {}, "must have rows and columns"),
    ],
)
def test_bad_input_is_named(table, options, message):
    with pytest.raises(ValueError, match=message):
        nm.TableEncoder(**options).fit(pd.DataFrame(table))


def test_dates_in_doubt_do_not_stop_a_table_that_has_other_columns():
    table = pd.DataFrame({"x": [1.5, 2], "day": ["01/02/2024", "03/04/2024"]})
    with pytest.warns(UserWarning, match="Left out 'day'.*date-dmy"):
        assert list(nm.TableEncoder().fit(table).kinds_) == ["x"]
    assert nm.TableEncoder(kinds={"day": "date-dmy"}).fit(table).kinds_["day"] == "date"


def test_the_audit_takes_the_table_and_its_model_takes_raw_rows(audit, tmp_path):
    assert f1_score(GIVEN != TRUE, audit.table["suspect"]) > 0.95
    audit.model.save(tmp_path / "model.npz")
    audit.model.metric_.save(tmp_path / "metric.npz")
    model, metric = nm.load(tmp_path / "model.npz"), nm.load(tmp_path / "metric.npz")
    assert model.score(NEW, NEW_TRUE) > 0.97
    assert model.feature_names_in_.tolist() == list(TABLE)
    np.testing.assert_array_equal(model.predict_proba(NEW), audit.model.predict_proba(NEW))
    np.testing.assert_array_equal(metric.transform(NEW), model.transform(NEW))


def test_a_refit_on_numbers_forgets_the_encoder():
    model = nm.RobustMetricClassifier(random_state=0).fit(TABLE[:60], TRUE[:60])
    assert model.fit(np.vstack(TABLE["vector"]), TRUE).encoder_ is None


@pytest.mark.parametrize(("without", "judge"), [("note", nm.ReKISSME), ([], nm.Matcher)])
def test_pairs_of_raw_rows(without, judge):
    pairs, true = sample_pairs(TRUE, 1000, random_state=0)
    given = flip_marks(true, 0.15, random_state=0)
    found = nm.audit_pairs(TABLE.drop(columns=without), pairs, given, random_state=0)
    assert isinstance(found.model, judge)
    assert f1_score(given != true, found.table["suspect"]) > 0.7
    assert len(found.model.transform(NEW.drop(columns=without))) == len(NEW)


def test_other_learners_follow_it_in_a_pipeline():
    pipeline = make_pipeline(nm.TableEncoder(), nm.LatentKISSME(), KNeighborsClassifier())
    assert cross_val_score(pipeline, TABLE, TRUE, cv=3, error_score="raise").mean() > 0.95


@pytest.mark.parametrize("start", [0x4E00, 0x0430, 0x0E01, 0x0627], ids=hex)
def test_text_in_other_scripts_without_spaces(start):
    rng = np.random.default_rng(0)
    words = ["".join(map(chr, start + rng.integers(20, size=3))) for _ in range(28)]
    texts = sentences(TRUE, rng, [words[:6], words[6:12], words[12:18]], words[18:], space="")
    found = nm.audit_labels(pd.DataFrame({"text": texts}), GIVEN, random_state=0)
    assert f1_score(GIVEN != TRUE, found.table["suspect"]) > 0.9


@pytest.mark.parametrize("leak", [np.array(["x", "y", "z"])[GIVEN], 10 * GIVEN])
def test_a_column_that_gives_the_label_away_gets_a_warning(leak):
    with pytest.warns(UserWarning, match="The column 'leak' gives the label away"):
        nm.audit_labels(TABLE[["age", "city"]].assign(leak=leak), GIVEN, random_state=0)


def test_records_are_matched_by_name_and_lists_by_position():
    table = pd.DataFrame({"a": list("xy") * 3, "b": list("uvw") * 2})
    encoder = nm.TableEncoder().fit(table)
    for row in ([{"b": "u", "a": "x"}], {"b": ["u"], "a": ["x"]}, [["x", "u"]]):
        np.testing.assert_array_equal(encoder.transform(row), encoder.transform(table[:1]))


def test_columns_may_have_names_of_two_levels():
    table = pd.DataFrame({("a", "x"): list("xy") * 3, ("a", "y"): list("uvw") * 2})
    assert nm.TableEncoder().fit(table).transform(table).shape == (6, 5)


def test_a_categorical_dtype_of_numbers_is_a_category():
    table = pd.DataFrame({"x": NEW["age"].fillna(40), "zip": pd.Categorical(NEW.index % 5)})
    model = nm.RobustMetricClassifier(random_state=0).fit(table, NEW_TRUE)
    assert model.encoder_.kinds_ == {"x": "number", "zip": "category"}


def test_a_series_of_texts_is_a_table():
    texts = NEW["note"].set_axis(NEW["customer_id"])
    found = nm.audit_labels(texts, NEW_TRUE, random_state=0)
    assert found.table.index.equals(texts.index)
    assert found.model.score(TABLE["note"], TRUE) > 0.9


@pytest.mark.parametrize(
    ("cells", "kind", "message"),
    [
        (["[1, 2]", "[3]", "[4, 5, 6]"], "vector", "Row 1 .* not a list of 2"),
        (["[1, 2]", "[3, 4]", "unknown"], "vector", "Row 2 .* 'unknown' is not a list"),
        ([[1], ["a"], ["a", "b"]], "vector", "Row 1 .* is not a list of numbers"),
        (["2024-13-45"] * 3, "date", "Column 'odd': it holds no date"),
    ],
)
def test_an_unreadable_column_is_left_out_unless_it_was_asked_for(cells, kind, message):
    table = pd.DataFrame({"x": [1.5, 2, 4], "odd": cells})
    with pytest.warns(UserWarning, match=f"{message}.*left out"):
        assert nm.TableEncoder().fit(table).left_out_ == {"odd": f"unreadable {kind}"}
    with pytest.raises(ValueError, match=message):
        nm.TableEncoder(kinds={"odd": kind}).fit(table)


@pytest.mark.parametrize("first", [[1.0, None], "[1.0, nan]", "[1. NaN]"])
def test_a_gap_inside_a_vector_becomes_the_mean(first):
    rest = [[2, 3], [4, 5]] if isinstance(first, list) else ["[2, 3]", "[4, 5]"]
    found = nm.TableEncoder().fit_transform(pd.DataFrame({"v": [first, *rest]}))
    assert found.tolist() == [[1, 4], [2, 3], [4, 5]]


def test_a_cell_past_a_limit_costs_a_table_of_numbers_only_that_column():
    table = pd.DataFrame({"x": [1.5, 2, 4], "v": [[1, 2], [3, 4], [5, 9]], "t": TABLE["note"][:3]})
    long = table.assign(t=["a b", "c d", "x" * 131_073])
    with pytest.warns(UserWarning, match="Row 2 .*the limit is 131,072.*left out"):
        assert nm.TableEncoder().fit(long).left_out_ == {"t": "unreadable text"}
    with pytest.raises(ValueError, match="the limit is 131,072"):
        nm.TableEncoder().fit(long[["v", "t"]])
    encoder = nm.TableEncoder().fit(table)
    for later, name in ((long, "t"), (table.assign(v=[[1, 2], [3], [5, 9]]), "v")):
        with pytest.warns(UserWarning, match=f"column '{name}'.*counts as gaps"):
            found = encoder.transform(later)
        with pytest.warns(UserWarning, match="lacks the column"):
            assert np.array_equal(found, encoder.transform(table.drop(columns=name)))


@pytest.mark.parametrize("library", [pd, pl])
def test_a_classifier_that_saw_no_gap_gives_a_later_one_the_median(library):
    a = np.arange(31.0)
    table = library.DataFrame({"a": a, "b": a % 3})
    model = nm.RobustMetricClassifier(random_state=0).fit(table, a > 9)
    with pytest.warns(UserWarning, match="Filled gaps in 1 of 2 rows"):
        found = model.predict_proba(library.DataFrame({"a": [2.0, None], "b": [1.0, 1.0]}))
    filled = library.DataFrame({"a": [2.0, 15.0], "b": [1.0, 1.0]})
    assert np.array_equal(found, model.predict_proba(filled))


def test_an_empty_list_is_a_gap():
    found = nm.TableEncoder().fit_transform(pd.DataFrame({"v": [[], [2, 3], [4, 5]]}))
    assert found.tolist() == [[3, 4], [2, 3], [4, 5]]


def test_later_dates_in_doubt_count_as_gaps():
    with pytest.warns(UserWarning, match="'joined'.*Write dates as.*counts as gaps"):
        found = ENCODER.transform(NEW.assign(joined="01/02/2024"))
    np.testing.assert_array_equal(found, ENCODER.transform(NEW.assign(joined=None)))
    with pytest.raises(ValueError, match="Write dates as"):
        nm.TableEncoder().fit(TABLE["joined"]).transform(["01/02/2024"])


def test_a_table_with_nothing_to_learn_from_is_told_from_a_malformed_one():
    with pytest.raises(TooLittleDataError, match="Column 'note': it holds no text"):
        nm.TableEncoder(kinds={"note": "text"}).fit(pd.DataFrame({"note": ["", "n/a"]}))
    with pytest.raises(ValueError, match="is not a number") as caught:
        nm.TableEncoder(kinds={"kg": "number"}).fit(pd.DataFrame({"kg": ["1", "heavy"]}))
    assert not isinstance(caught.value, TooLittleDataError)


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_models_of_tables_work_when_all_transformers_give_frames(audit, output):
    model, pairs = audit.model, sample_pairs(TRUE, 100, random_state=0)

    def answers():
        matcher = nm.Matcher(random_state=0).fit_pairs(TABLE, *pairs)
        return model.pairwise_distances(NEW), model.transform(NEW), matcher.entities(NEW)

    with config_context(transform_output=output):
        found = answers()
    for one, expected in zip(found, answers(), strict=True):
        np.testing.assert_allclose(one, expected, atol=1e-3)
