"""A matcher's steps, each against a slow version or a case that needs it."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference.records import products

from noisymetric.learners.matching import candidates
from noisymetric.learners.matching.binding import Binding
from noisymetric.learners.matching.competitors import best_competitors, usual_runner_up
from noisymetric.learners.matching.entities import Entities
from noisymetric.learners.matching.fields import TextField, Texts, equal_values
from noisymetric.learners.matching.sources import Sources
from noisymetric.learners.matching.training import shift_to_candidates


@given(st.integers(0, 10_000))
def test_competitors_are_the_best_other_pairs_of_each_record(seed):
    rng = np.random.default_rng(seed)
    pairs = rng.permutation([*combinations(range(7), 2)])[:12]
    values, counts = rng.integers(5, size=12) / 4, rng.random(12) < 0.8

    def best(at, row):
        others = [k for k in range(12) if k != at and counts[k] and row in pairs[k]]
        return max([0.1, *values[others]])

    slow = [sorted((best(at, row) for row in ends), reverse=True) for at, ends in enumerate(pairs)]
    np.testing.assert_allclose(best_competitors(pairs, values, counts, 7, 0.1).T, slow)


def test_word_similarity_is_a_tf_idf_cosine():
    cells = ["Red fox", "red, red hen", "RED FÓX", "", "blue fox jumps"]
    words = [["red", "fox"], ["red", "red", "hen"], ["red", "fox"], [], ["blue", "fox", "jumps"]]
    spread = Counter(word for row in words for word in set(row))

    def vector(row):
        # Repeated words count twice: once as remembered from training, and once as seen now.
        rarity = [np.log(11 / (n + n * (n > 1))) for n in spread.values()]
        v = np.array([1 + np.log(row.count(w)) if w in row else 0 for w in spread]) * rarity
        return v / np.linalg.norm(v)

    texts, pairs = Texts.of(cells), np.array([[0, 1], [0, 2], [0, 4], [1, 4], [0, 3]])
    found = dict(TextField.of(texts).similarities(texts, pairs))["words"]
    slow = [vector(words[a]) @ vector(words[b]) for a, b in pairs[:4]]
    np.testing.assert_allclose(found, [*slow, np.nan], atol=1e-6)


@pytest.mark.parametrize("budget", [candidates.BUDGET, 60])
def test_candidates_hold_the_matches_and_grow_with_the_records(budget, monkeypatch):
    monkeypatch.setattr(candidates, "BUDGET", budget)
    records, shops, entity = products(400)
    search, sources = candidates.by_text([Texts.of([*records["name"]])]), 1 * (shops == "east")
    found = candidates.find_candidates([search], Sources.of(sources, None, 800), np.arange(800))
    assert len(found) <= 800 * candidates.NEIGHBOURS
    assert np.not_equal(*sources[found.T]).all()
    assert np.equal(*entity[found.T]).sum() > (0.97 if budget > 60 else 0.85) * 320


def test_every_two_sources_are_searched():
    sources, search = np.arange(5), candidates.by_text([Texts.of(["same words"] * 5)])
    assert len(candidates.find_candidates([search], Sources.of(sources, None, 5), sources)) == 10


def group_records(pairs, proba, sources, n):
    start = Entities(Sources.of(sources, None, n), np.zeros(n, bool), Binding.of(None, n))
    return start.group(pairs, proba)[0]


def test_one_bad_link_does_not_chain_two_groups():
    pairs = np.array([*combinations([0, 1, 2], 2), *combinations([3, 4, 5], 2), [2, 3]])
    proba = np.array([0.99] * 6 + [0.9])
    assert group_records(pairs, proba, None, 7).tolist() == [0, 0, 0, 1, 1, 1, 2]


def test_a_group_has_one_record_of_each_source():
    pairs, proba = np.array([[0, 1], [0, 2], [1, 2]]), np.array([0.9, 0.95, 0.9])
    assert group_records(pairs, proba, np.array([0, 1, 1]), 3).tolist() == [0, 1, 0]


def test_the_bar_rises_only_if_marks_made_matches_look_common():
    rng = np.random.default_rng(0)
    marked, matches, others = rng.normal(9, 1, 400), rng.normal(9, 1, 1000), rng.normal(0, 1, 9000)
    shift = shift_to_candidates(marked, np.ones(400), np.r_[matches, others])
    assert np.sum(np.r_[matches, others] + shift > 0) == pytest.approx(1000, rel=0.12)
    assert shift_to_candidates(marked, np.ones(400), np.r_[matches, others - 9]) == 0


def test_empty_fields_do_not_lower_the_usual_runner_up():
    pairs = np.array([*combinations(range(8), 2)])
    assert usual_runner_up(pairs, np.where(pairs[:, 0] < 5, np.nan, 0.7), 8, True) == 0.7


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("date", ["1975-03-15", "15 Mar 1975", "1975-03-16", None]),
        ("boolean", ["yes", "TRUE", "no", ""]),
        ("number", ["5", "5.0", "6", None]),
    ],
)
def test_values_are_equal_however_they_are_spelled(kind, cells):
    found = equal_values(np.array(cells, object), kind, np.array([[0, 1], [0, 2], [0, 3]]))
    np.testing.assert_array_equal(found, [1, 0, np.nan])
