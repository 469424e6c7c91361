"""The share of partners, binding reviews, entities, and the estimate of their quality."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference.records import f1, families, marks, people, products
from scipy.optimize import approx_fprime
from scipy.special import expit

import noisymetric as nm
from noisymetric.learners.matching import training
from noisymetric.learners.matching.binding import Binding
from noisymetric.learners.matching.entities import Entities
from noisymetric.learners.matching.partners import Partners
from noisymetric.learners.matching.quality import Quality
from noisymetric.learners.matching.sources import Sources
from noisymetric.noise.labels import ScorePrior

RECORDS, SHOPS, ENTITY = families()
PAIRS, GIVEN, TRUTH = marks(RECORDS, ENTITY)
N = len(ENTITY) // 2


def fit():
    return nm.Matcher(random_state=0).fit_pairs(RECORDS, PAIRS, GIVEN, sources=SHOPS)


@pytest.fixture(scope="module")
def model():
    return fit()


def overlapping(share):
    """New records, of which this share has a partner."""
    records, shops, entity = families(seed=1)
    luck, both = np.random.default_rng(0).random(N)[entity], share / (2 - share)
    kept = (luck < both) | ((luck > (1 + both) / 2) == (shops == "east"))
    return records[kept], shops[kept], entity[kept]


@pytest.mark.parametrize("duplicates_in", [None, ["a"]])
def test_probabilities_on_a_tree_are_those_of_all_allowed_sets_of_links(duplicates_in):
    source, pairs = list("ababab"), np.array([[0, 1], [1, 2], [2, 3], [3, 4], [2, 5]])
    scores, total = np.random.default_rng(0).normal(1, 2, 5), np.zeros(6)
    for chosen in map(np.array, product([False, True], repeat=5)):
        uses = np.bincount(pairs[chosen].ravel(), minlength=6)
        if uses[::2].max() <= 1 and (duplicates_in or uses.max() <= 1):
            total += np.exp(scores[chosen].sum()) * np.append(chosen, 1)
    partners = Partners(pairs, Sources.of(source, duplicates_in, 6), np.ones(6, bool))
    np.testing.assert_allclose(expit(partners.log_odds(scores)), total[:5] / total[5], atol=1e-4)


def test_the_logistic_fit_ends_where_its_gradient_is_zero():
    rng, prior = np.random.default_rng(0), ScorePrior(np.ones(3), np.eye(3))
    F, y, offset = rng.normal(size=(3, 200)), rng.random(200) < 0.3, rng.normal(size=200)

    def loss(w):
        return np.logaddexp(0, (1 - 2 * y) * (w @ F + offset)).sum() + np.sum((w - 1) ** 2) / 2

    found = training.fit_logistic(F, y, offset, prior, np.full(3, 9.0))
    np.testing.assert_allclose(approx_fprime(found, loss), 0, atol=0.02)


@pytest.mark.parametrize(("share", "least"), [(1, 0.97), (0.25, 0.8)])
def test_one_matcher_serves_any_overlap(model, share, least):
    records, shops, entity = overlapping(share)
    found = model.match(records, shops, threshold=0)
    assert f1(found.query("probability > 0.5")[["first", "second"]], entity) > least
    assert found["probability"].sum() == pytest.approx(len(entity) - len(set(entity)), rel=0.25)


def test_tables_with_nothing_in_common_get_few_links(model):
    assert len(model.match(*overlapping(0)[:2])) <= 3


def test_that_needs_training_without_partners(monkeypatch):
    monkeypatch.setattr(training, "fit_to_entities", lambda *given: given[-2])
    assert len(fit().match(*overlapping(0)[:2])) > 10


@given(st.integers(0, 10_000))
def test_no_entity_contradicts_reviews_that_agree_with_each_other(seed):
    rng, pairs = np.random.default_rng(seed), np.array([*combinations(range(9), 2)])
    truth, asked = rng.integers(4, size=9), rng.permutation(pairs)[:8]
    binding = Binding(asked, np.equal(*truth[asked.T]))
    sources = Sources.of(np.arange(9) % 3, [0], 9)
    entity, sure = Entities(sources, rng.random(9) < 0.2, binding).group(pairs, rng.random(36))
    np.testing.assert_array_equal(np.equal(*entity[asked.T]), binding.same)
    assert not binding.contradictions(9)
    assert np.all((sure >= 0) & (sure <= 1))


def test_reviews_bind_against_the_model_and_travel_with_it(tmp_path):
    # The first says that a true match is none, and the second joins two records of one shop.
    pairs, audit = np.array([[0, N], [5, 90]]), {"sources": SHOPS, "random_state": 0}
    reviewed = [None] * len(PAIRS) + [False, True]
    with pytest.warns(UserWarning):
        model = nm.audit_pairs(
            RECORDS, np.vstack([PAIRS, pairs]), [*GIVEN, 1, 0], reviewed=reviewed, **audit
        ).model
    model.save(tmp_path / "model.npz")
    model, order = nm.load(tmp_path / "model.npz"), np.random.default_rng(0).permutation(2 * N)
    records, shops, pairs = RECORDS.iloc[order], SHOPS[order], np.argsort(order)[pairs]
    assert np.equal(*model.cluster(records, shops)[pairs.T]).tolist() == [False, True]
    assert model.predict_pair_proba(records, pairs, shops).tolist() == [0, 1]
    listed = model.match(records, shops)[["first", "second"]].to_numpy().tolist()
    assert [sorted(pair) in listed for pair in pairs.tolist()] == [False, True]
    again = model.cluster(records, shops, reviewed=[(*pairs[0], True)])
    assert np.equal(*again[pairs.T]).all()


def test_contradictions_are_named_and_different_wins(model):
    with pytest.warns(UserWarning, match="1 = 2 = 3, but 1 ≠ 3"):
        entity = model.cluster(RECORDS, SHOPS, reviewed=[(1, 2, True), (3, 2, True), (1, 3, False)])
    assert entity[1] == entity[2] != entity[3]


def test_a_threshold_keeps_the_surer_entities(model):
    records, shops, entity = overlapping(0.25)
    found, strict = (model.entities(records, shops, threshold=t) for t in (0.5, 0.99))
    assert (strict["size"] > 1).sum() < (found["size"] > 1).sum()
    frame = pd.DataFrame({"found": found["entity"], "true": entity, "row": range(len(entity))})
    own, true = (frame.groupby(by)["row"].transform("sum") for by in ("found", "true"))
    right = own == true
    assert found["confidence"][right].mean() > found["confidence"][~right].mean() + 0.1


@pytest.fixture(scope="module")
def of_people():
    (records, entity), rng = people(200, 2, 0), np.random.default_rng(0)
    rows = np.arange(len(entity) - 1)
    pairs = np.vstack([np.c_[rows, rows + 1], rng.choice(rows, (100, 2), replace=False)])
    return nm.Matcher(random_state=0).fit_pairs(records, pairs, np.equal(*entity[pairs.T]))


def test_a_matcher_of_many_duplicates_finds_none_in_a_table_without_any(of_people):
    assert len(of_people.match(people(200, 1, 1)[0])) <= 1


@pytest.mark.parametrize("copies", [2, 12])
def test_exact_copies_do_not_push_out_a_near_one(of_people, copies):
    once = people(150, 1, 1)[0]
    records = pd.concat([once] * copies + [once.assign(a=once["a"].str[1:])])
    np.testing.assert_array_equal(of_people.cluster(records), np.tile(range(150), copies + 1))
    if copies == 2:
        assert len(of_people.match(records)) == 3 * 150


def test_two_exact_copies_stay_apart_if_a_review_says_so_and_others_do_not(of_people):
    records = people(50, 1, 1)[0].iloc[[*range(50), 0, 0]]
    assert of_people.cluster(records)[-2:].tolist() == [0, 0]
    found = of_people.entities(records, reviewed=[(50, 51, False)])[-2:]
    assert found["entity"].tolist() == [0, 50]
    assert found["confidence"].max() < 0.5


def test_a_review_stays_with_its_record_beside_an_equal_one_of_the_other_source():
    records = pd.concat([RECORDS, RECORDS[20:21]]).assign(price=1.1)
    shops, pairs = np.append(SHOPS, "east"), np.vstack([PAIRS, [5, 2 * N]])
    known = {"reviewed": [None] * len(PAIRS) + [True], "sources": shops, "random_state": 0}
    with pytest.warns(UserWarning):
        model = nm.audit_pairs(records, pairs, [*GIVEN, True], **known).model
    for rows in np.arange(2 * N + 1)[::-1], np.delete(np.arange(2 * N + 1), 20):
        other = records.iloc[rows].astype({"price": "float32"})
        found = model.match(other, shops[rows] == "west", threshold=1)
        assert sorted(rows[found[["first", "second"]].to_numpy().ravel()]) == [5, 2 * N]


@pytest.mark.filterwarnings("error")
def test_the_share_settles_where_duplicates_are_allowed_and_absent():
    (records, shops, entity), both = products(100), {"duplicates_in": ["west", "east"]}
    model = nm.Matcher(random_state=0)
    model.fit_pairs(records, *marks(records, entity)[:2], sources=shops, **both)
    assert f1(model.match(records, shops, **both)[["first", "second"]], entity) > 0.9


@pytest.mark.parametrize("reviewed", [[{"a": 1}], {(1, 2): True}, [(1, 1, False)], [(1, 2)]])
def test_odd_reviews_are_refused(model, reviewed):
    with pytest.raises(ValueError, match="reviewed"):
        model.match(RECORDS, SHOPS, reviewed=reviewed)


def test_duplicates_inside_one_source(model):
    records = pd.concat([RECORDS, RECORDS[:20].assign(name=RECORDS["name"][:20] + " new")])
    shops = [*SHOPS, *["west"] * 20]
    assert model.entities(records, shops)["size"].max() == 2
    entity = model.cluster(records, shops, duplicates_in=["west"])
    assert np.mean((entity[:20] == entity[-20:]) & (entity[:20] == entity[N : N + 20])) >= 0.8
    with pytest.warns(UserWarning, match="20 records cannot be told .* --duplicates-in"):
        model.match(pd.concat([RECORDS, RECORDS[:20]]), shops)
    with pytest.raises(ValueError, match="no source 'north'"):
        model.match(records, shops, duplicates_in="north")


def test_pairs_inside_a_source_teach_nothing_until_some_are_marked(monkeypatch):
    taught, original = [], training.fit_to_entities

    def noted(measured, entity, known, *more):
        taught.append(known[measured.scored.within].any())
        return original(measured, entity, known, *more)

    monkeypatch.setattr(training, "fit_to_entities", noted)
    for more in ([], [[0, 1]]):
        pairs, given = [*PAIRS.tolist(), *more], [*GIVEN, *[False] * len(more)]
        nm.Matcher().fit_pairs(RECORDS, pairs, given, sources=SHOPS, duplicates_in="west")
    assert taught == [False, True]


def test_a_merged_row_has_the_commonest_value_and_says_whose_it_is(of_people):
    records = people(20, 1, 1)[0].iloc[[0, 0, 0, *range(1, 20)]]
    records = records.assign(size=["S", "M", "m", *[None] * 19], note=[None, "", "x", *[""] * 19])
    merged = of_people.merge(records)
    assert len(merged) == 20
    row = merged.iloc[0][["size", "records", "size_", "size__from", "note", "note_from"]]
    assert row.tolist() == [3, "0; 1; 2", "M", 1, "x", 2]
    assert merged["note_from"][1:].isna().all()
    long = pd.array([None, *[2**60 + 25] * 21], "Int64")
    assert of_people.merge(records.assign(long=long))["long"][0] == 2**60 + 25


@pytest.mark.parametrize("overconfidence", [1, 2])
def test_reviews_correct_the_stated_precision(overconfidence):
    held = []
    for rng in map(np.random.default_rng, range(20)):
        odds = rng.normal(-2, 6, 3000)
        truth = rng.random(3000) < expit(odds / overconfidence)
        weight = expit(-np.abs(odds) / 2)
        asked = np.isin(range(3000), rng.choice(3000, 150, False, weight / weight.sum()))
        found = Quality.of(
            odds,
            np.where(asked, truth, -1),
            np.ones(3000, int),
            np.flatnonzero(asked),
            truth[asked],
            rng,
        )
        low, high = found.precision
        held.append(low <= truth[np.where(asked, truth, odds > 0)].mean() <= high)
        assert high - low < 0.2
    assert np.mean(held) >= 0.75
