import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference.triplets import embeddings, top
from sklearn.metrics import ndcg_score
from sklearn.preprocessing import normalize

import noisymetric as nm
from noisymetric.noise import flip_labels
from noisymetric.predict.search.blending import (
    BLENDS,
    BlendScores,
    blended_map,
    choose_blend,
)
from noisymetric.predict.search.queries import DEPTH, Queries

ALL, CLASSES = embeddings(900)
X, y, X_new, y_new = ALL[:600], CLASSES[:600], ALL[600:], CLASSES[600:]
SHOWN = np.column_stack([np.arange(300, 600).repeat(10), top(X[300:], X[:300]).ravel()])
CLICKED = np.equal(*y[SHOWN.T]) ^ (np.random.default_rng(0).random(3000) < 0.1)


def precision(embed):
    return np.mean(y[top(embed(X_new), embed(X[:300]))] == y_new[:, None])


@pytest.mark.parametrize("source", ["labels", "pairs", "triplets"])
def test_search_gets_better_through_one_linear_map(source):
    model = nm.EmbeddingAdapter(random_state=0)
    if source == "labels":
        model.fit(X, flip_labels(y, 0.3, random_state=0))
    elif source == "pairs":
        model.fit_pairs(X, SHOWN, CLICKED)
    else:
        model.fit_triplets(X, nm.triplets_from_grades(*SHOWN.T, CLICKED)[::3])
    assert model.helped_
    assert precision(model.transform) > precision(normalize) + 0.15
    served = normalize(7 * X_new @ model.components_.T)
    np.testing.assert_allclose(model.transform(X_new), served, atol=1e-6)
    assert served.shape == X_new.shape


def test_raw_vectors_that_cannot_be_beaten_are_kept():
    apart = np.eye(24)[y] + 0.02 * np.random.default_rng(0).normal(size=X.shape)
    with pytest.warns(UserWarning, match="raw vectors"):
        model = nm.EmbeddingAdapter(random_state=0).fit(apart, y)
    assert (model.helped_, model.blend_) == (False, 1)
    np.testing.assert_allclose(model.transform(X), normalize(X))


@pytest.mark.filterwarnings("ignore:Nothing that was learned")
def test_labels_that_can_only_be_memorised_seldom_seem_to_help():
    rngs = map(np.random.default_rng, range(10))
    tasks = [(rng.normal(size=(200, 60)), rng.integers(2, size=200)) for rng in rngs]
    assert sum(nm.EmbeddingAdapter(random_state=0).fit(*task).helped_ for task in tasks) <= 3


def test_it_is_never_wider_than_its_input():
    for asked, width in [(5, 5), (99, 24)]:
        assert nm.EmbeddingAdapter(asked, random_state=0).fit(X, y).transform(X).shape[1] == width


def test_a_blend_that_harms_new_classes_is_passed_over():
    raw, shares = np.full(50, 0.5), np.array(BLENDS)[None, :, None]
    seen, new = (
        BlendScores(raw, raw + 0.3 * (1 - shares)),
        BlendScores(raw, raw + 0.1 * (shares - 0.4)),
    )
    assert choose_blend(seen, None) == (0, 0.0)
    assert choose_blend(seen, new) == (0, 0.45)
    assert choose_blend(seen, BlendScores(raw, raw - 0.1 + 0 * shares)) is None


def test_the_blends_that_are_tried_are_those_that_are_served():
    U, L = normalize(X), np.random.default_rng(0).normal(size=(24, 24))
    queries = Queries.by_class(np.arange(50), np.arange(50, 600), y, np.arange(600))
    tried = BlendScores.of(U, np.eye(24), [(queries, lambda: [L])]).blended[0]
    for blend, scores in zip(BLENDS, tried, strict=True):
        E = normalize(U @ blended_map(U, np.eye(24), L, blend))
        np.testing.assert_allclose(queries.quality(E[:50] @ E[50:].T), scores, atol=2e-3)


@given(st.integers(0, 10_000))
def test_search_quality_is_ndcg(seed):
    rng = np.random.default_rng(seed)
    codes, closeness = np.arange(90) % rng.integers(2, 6), rng.random((5, 90))
    others = ~np.eye(5, 90, dtype=bool)
    slow = [
        ndcg_score([codes[kept] == codes[row]], [closeness[row, kept]], k=DEPTH)
        for row, kept in enumerate(others)
    ]
    queries = Queries.by_class(np.arange(5), np.arange(90), codes, np.arange(90))
    np.testing.assert_allclose(queries.quality(closeness), slow, atol=1e-6)


def test_rows_that_all_point_one_way_are_refused():
    with pytest.raises(ValueError, match="same way"):
        nm.EmbeddingAdapter().fit(np.outer(np.arange(1, 601), [1, 2]), y)
