"""The annotator model against plain loops, and each of its parts by what it is there for."""

from dataclasses import replace
from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference.crowds import annotator, slow_rows, vote

from noisymetric.core import blocks
from noisymetric.engine.crowds import candidates, consensus
from noisymetric.engine.crowds.consensus import from_votes
from noisymetric.noise import annotators
from noisymetric.noise.annotators import Annotators
from noisymetric.noise.echo import Urn
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.vote_tables import check_votes

TRUE = np.arange(600) % 4


def crowd_of(votes):
    return check_votes(votes, None)[0]


def accuracy(found, true=TRUE):
    return np.mean(found.posterior.likeliest() == true)


def overconfidence(found, true=TRUE):
    return found.calibrated.proba.max(axis=1).mean() - accuracy(found, true)


@given(st.integers(0, 1000))
def test_rows_match_plain_loops(seed):
    crowd = crowd_of(vote(TRUE[:24], [annotator(0.7, 4)] * 5, 3, seed))
    Q, every = np.random.default_rng(seed).dirichlet(np.ones(4), 24), np.tile(range(4), (24, 1))
    noise = Annotators.alike(crowd, every).refit(Posterior(every, Q))
    assert np.allclose(noise.rows(slice(None)).proba(7.0), slow_rows(crowd, Q, 7.0), rtol=1e-4)
    dense = noise.likelihood(slice(None))
    expected = np.exp(crowd.by_item @ np.log(slow_rows(crowd, Q, noise.trust)))
    assert np.allclose(dense, expected / expected.max(axis=1, keepdims=True), rtol=1e-3)


def test_cells_are_the_same_in_blocks_of_any_size():
    crowd = crowd_of(vote(np.arange(600) % 20, [annotator(0.9, 20)] * 3, 3))
    whole = from_votes(crowd)
    with patch.object(blocks, "CPU_BLOCK", 1):
        cut = from_votes(crowd)
        assert len(cut.noise.cells.row) == len(whole.noise.cells.row)
        assert np.allclose(cut.posterior.proba, whole.posterior.proba, atol=1e-5)


@given(st.integers(0, 1000), st.floats(0, 1))
def test_the_urn_is_a_distribution_in_which_agreement_is_likelier(seed, echo):
    rng, outcomes = np.random.default_rng(seed), np.array([*product(range(3), repeat=3)])
    crowd, rows, skill = crowd_of(outcomes), rng.dirichlet(np.ones(3), 3), rng.random(3)
    alone = rows[crowd.source, crowd.value][:, None]
    proba = np.exp(
        crowd.by_item @ Urn.of(crowd, skill[crowd.source]).log_proba(alone, echo)
    ).ravel()
    assert proba.sum() == pytest.approx(1, abs=1e-5)
    assert proba[np.ptp(outcomes, axis=1) == 0].sum() >= rows.prod(axis=0).sum() - 1e-6


def test_echo_is_found_and_lowers_the_confidence():
    people = [annotator(0.75, 4)] * 12
    apart, copying = (from_votes(crowd_of(vote(TRUE, people, 5, echo=e))) for e in (0, 0.5))
    assert apart.noise.echo < 0.06 < 0.15 < copying.noise.echo
    assert abs(overconfidence(apart)) < 0.03
    lowered = abs(overconfidence(copying))
    with patch.object(consensus, "UNSEEN_ECHO", 0.0):
        assert overconfidence(replace(copying)) > lowered + 0.02


def test_annotators_with_few_votes_do_not_seem_to_echo():
    people = [annotator(a, 4) for a in np.linspace(0.3, 0.95, 500)]
    assert from_votes(crowd_of(vote(TRUE, people, 3))).noise.echo < 0.2


def test_weak_annotators_are_not_run_into_the_ground():
    crowd = crowd_of(vote(TRUE[:400] % 2, [annotator(a, 2) for a in np.linspace(0.5, 0.72, 30)], 5))
    stopped = accuracy(from_votes(crowd), TRUE[:400] % 2)
    with patch.multiple(consensus, FULL_STEPS=100, TOL=1e-3):
        assert accuracy(from_votes(crowd), TRUE[:400] % 2) < stopped - 0.02


def test_where_echo_cannot_be_seen_it_is_taken_to_be_usual():
    found = from_votes(crowd_of(vote(TRUE, [annotator(0.8, 4)] * 3, 1)))
    assert found.noise.echo == pytest.approx(0.25, abs=0.01)


def test_trust_in_the_guess_follows_how_alike_the_annotators_err():
    own = [
        0.6 * np.eye(4) + 0.4 * np.eye(4)[np.random.default_rng(a).permutation(4)] for a in range(9)
    ]
    alike, odd = (from_votes(crowd_of(vote(TRUE, p, 4))) for p in ([annotator(0.7, 4)] * 9, own))
    assert odd.noise.trust < 10 < 50 < alike.noise.trust


def test_an_annotator_with_three_votes_is_taken_to_be_like_the_others():
    votes = vote(TRUE, [annotator(0.8, 4)] * 6, 3)
    rare = pd.DataFrame({"item": [0, 1, 600], "annotator": 99, "label": [0, 1, 2]})
    crowd = crowd_of(pd.concat([votes, rare]))
    assert 0.7 < from_votes(crowd).posterior.proba[600, 2] < 0.92
    with patch.object(annotators, "PSEUDO_VOTES", 1e-3):
        assert from_votes(crowd).posterior.proba[600, 2] > 0.92


def test_among_many_classes_a_lone_vote_is_no_surer_than_its_annotator():
    true = np.arange(900) % 150
    votes = vote(true, [annotator(0.7, 150)] * 8, 3)
    crowd = crowd_of(votes[(votes["item"] < 600) | (votes.index % 3 == 0)])

    def lone():
        return from_votes(crowd).posterior.proba[600:].max(axis=1).mean()

    assert lone() == pytest.approx(0.7, abs=0.08)
    with patch.object(consensus, "spread_rest", lambda proba, voted: proba):
        assert lone() > 0.85


def test_candidates_are_gold_then_votes_then_proposals():
    wide = np.array([[20, 20, 21, *range(30, 33)], [*range(40, 46)]])
    crowd = crowd_of(np.vstack([wide, np.arange(48).reshape(8, 6)]))
    proposed, gold = np.tile(np.arange(12), (10, 1)), np.array([47] + [-1] * 9)
    chosen = candidates.choose_candidates(crowd, gold, proposed)
    assert chosen[0].tolist() == [47, 20, 21, 30, 31, 32, 0, 1, 2, 3, 4, 5]
    assert all(len(set(row)) == 12 for row in chosen.tolist())


def test_running_out_of_rounds_warns():
    crowd = crowd_of(vote(TRUE, [annotator(a, 4) for a in (0.3, 0.5, 0.9)], 3))
    with patch.object(consensus, "MAX_STEPS", 1), pytest.warns(UserWarning, match="did not settle"):
        from_votes(crowd)
