import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference.records import f1, marks, products
from sklearn.exceptions import NotFittedError

import noisymetric as nm

RECORDS, SHOPS, ENTITY = products()
PAIRS, GIVEN, TRUTH = marks(RECORDS, ENTITY)
NEW, NEW_SHOPS, NEW_ENTITY = products(seed=1)


def fit(records=RECORDS, pairs=PAIRS, given=GIVEN, annotators=None, sources=SHOPS):
    return nm.Matcher(random_state=0).fit_pairs(records, pairs, given, annotators, sources)


def links(model, records=NEW, sources=NEW_SHOPS):
    return model.match(records, sources)[["first", "second"]]


@pytest.fixture(scope="module")
def model():
    return fit()


def test_it_corrects_the_marks_and_matches_new_records(model):
    assert np.mean((model.pair_proba_ > 0.5) == TRUTH) > 0.98
    assert model.noise_rate_ == pytest.approx(np.mean(GIVEN != TRUTH), abs=0.02)
    assert f1(links(model), NEW_ENTITY) > 0.95


def test_it_matches_within_one_table():
    assert f1(links(fit(sources=None), sources=None), NEW_ENTITY) > 0.93


def test_the_three_answers_agree(model):
    found, entity = model.match(NEW, NEW_SHOPS), model.cluster(NEW, NEW_SHOPS)
    pairs = found[["first", "second"]].to_numpy()
    assert found["probability"].is_monotonic_decreasing
    asked = model.predict_pair_proba(NEW, pairs[:, ::-1], NEW_SHOPS)
    np.testing.assert_allclose(asked, found["probability"], atol=1e-5)
    assert np.equal(*entity[pairs.T]).mean() > 0.98
    assert np.bincount(entity).max() == 2


def test_marks_that_are_rich_in_matches_do_not_flood_the_result():
    rng = np.random.default_rng(0)
    pairs = np.vstack([PAIRS[TRUTH], rng.integers([0, 150], [150, 300], (100, 2))])
    assert f1(links(fit(pairs=pairs, given=np.equal(*ENTITY[pairs.T]))), NEW_ENTITY) > 0.9


def test_a_careful_annotator_outweighs_two_who_guess():
    rng = np.random.default_rng(0)
    given, who = np.r_[TRUTH, rng.random(900) < 0.5], np.repeat(["careful", "b", "c"], 450)
    found = fit(pairs=np.tile(PAIRS, (3, 1)), given=given, annotators=who)
    assert np.mean((found.pair_proba_[:450] > 0.5) == TRUTH) > 0.99


def test_numbers_decide_where_there_is_no_text():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(180, 6))[ENTITY] + rng.normal(size=(300, 6)) * ([0.05] * 5 + [5])
    table = pd.DataFrame(vectors, columns=list("abcdef"))
    found = fit(table)
    assert f1(links(found, table, SHOPS), ENTITY) > 0.9
    assert len(found.transform(table)) == 300


def test_empty_fields_and_records(model):
    records = NEW.assign(price=NEW["price"].mask(np.arange(300) % 3 == 0))
    records.loc[[0, 1, 150, 151]] = None
    found = links(model, records).to_numpy()
    assert f1(found, NEW_ENTITY) > 0.9
    assert not np.isin(found, [0, 1, 150, 151]).any()
    with pytest.warns(UserWarning, match="lack the column 'price'"):
        assert f1(links(model, NEW[["name"]]), NEW_ENTITY) > 0.9


def test_a_record_matches_itself_and_none_of_its_source(model):
    assert model.predict_pair_proba(NEW, [[3, 3], [3, 4]], NEW_SHOPS).tolist() == [1, 0]
    with pytest.warns(UserWarning, match="Pair 451 .* one source"):
        found = fit(pairs=np.vstack([PAIRS, [[5, 5], [5, 6]]]), given=np.r_[GIVEN, False, True])
    np.testing.assert_allclose(found.pair_proba_[-2:], [1, 0], atol=1e-3)


def test_two_records_alone_are_still_judged(model):
    rows = np.flatnonzero(NEW_ENTITY == 40)
    assert len(links(model, NEW.iloc[rows], [0, 1])) == 1
    assert len(links(model, NEW.iloc[[40, 41]], [0, 1])) == 0
    with pytest.warns(UserWarning, match="Give the sources"):
        assert model.cluster(NEW[:1]).tolist() == [0]


def test_polars_and_a_saved_model_give_the_same(model, tmp_path):
    model.save(tmp_path / "model.npz")
    table = pl.DataFrame(NEW.to_dict("list"))
    pd.testing.assert_frame_equal(links(nm.load(tmp_path / "model.npz"), table), links(model))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit(given=np.zeros(450)), "similar"),
        (lambda: fit(pairs=PAIRS + 100), "300"),
        (lambda: fit(sources=SHOPS[:5]), "each of the 300 records"),
        (lambda: fit(sources=[None, *SHOPS[1:]]), "Record 0 .* no source"),
        (lambda: fit(sources=["a"] * 300), "one source"),
        (lambda: fit(RECORDS.assign(name="", price=np.nan)), "no column to compare"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_it_must_be_fitted_and_find_its_columns(model):
    with pytest.raises(NotFittedError):
        nm.Matcher().match(NEW)
    with pytest.raises(ValueError, match="none of the model's columns"):
        model.match(NEW.add_prefix("other_"))
