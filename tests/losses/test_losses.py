import doctest
import io

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

import noisymetric as nm
from noisymetric.core.softmax import neighbor_log_likelihood
from noisymetric.engine.crowds.yes_or_no import noisy_log_likelihood
from noisymetric.learners.neighborhood import table_affinity
from noisymetric.noise.marks import mark_log_likelihood

torch = pytest.importorskip("torch")

from noisymetric.losses import (  # noqa: E402
    ReKISSMELoss,
    RobustNCALoss,
    RobustRankingLoss,
    RobustTripletLoss,
)
from noisymetric.losses.nca import neighbour_losses  # noqa: E402
from noisymetric.losses.noise import Grid  # noqa: E402
from noisymetric.losses.pairs import mark_likelihood  # noqa: E402

every = pytest.mark.parametrize(
    "kind", [RobustNCALoss, ReKISSMELoss, RobustTripletLoss, RobustRankingLoss]
)
LABELS = torch.arange(12) // 3


def drawn(n=12, seed=0):
    rows = normalize(np.random.default_rng(seed).normal(size=(n, 5)))
    return torch.tensor(rows, requires_grad=True)


def on_sphere(gradient, rows):
    """What is left of a gradient after the rows are scaled to length one."""
    return gradient - rows * np.sum(gradient * rows, axis=1, keepdims=True)


def fix_noise(monkeypatch, *point):
    monkeypatch.setattr(Grid, "estimate", lambda *_: torch.tensor(point, dtype=torch.float64))


def by_cosines(rows, first, second, gradient):
    total = np.zeros_like(rows)
    np.add.at(total, first, gradient[:, None] * rows[second])
    np.add.at(total, second, gradient[:, None] * rows[first])
    return on_sphere(total, rows)


def robust_nca(rows, Q, temperature):
    """For unit rows, −d²/2t is the cosine over t, up to a constant."""
    E = rows / np.sqrt(2 * temperature)
    value, gradient = neighbor_log_likelihood(E, table_affinity(Q @ Q.T, np.arange(len(E)), E))
    return -value / len(E), on_sphere(-gradient / len(E) / np.sqrt(2 * temperature), rows)


def first_term(Z, Q):
    unit, others = torch.nn.functional.normalize(Z), ~torch.eye(len(Z), dtype=bool)
    return neighbour_losses(unit @ unit.T / 0.2, others, torch.tensor(Q @ Q.T)).mean()


def test_the_second_term_is_against_centres_without_the_row():
    Z, prior, terms = drawn(), np.eye(4)[LABELS] * 0.8 + 0.05, []
    Q, rows = prior.copy(), normalize((Z - Z.mean(dim=0)).detach())
    for i, row in enumerate(rows):
        members = [(LABELS.numpy() == k) & (np.arange(12) != i) for k in range(4)]
        p = np.exp(normalize([rows[some].sum(axis=0) for some in members]) @ row / 0.2)
        Q[i] = prior[i] * p / (prior[i] @ p)
        terms.append(-Q[i] @ np.log(p / p.sum()))
    expected = first_term(Z, Q).item() + np.mean(terms)
    assert RobustNCALoss(0.2)(Z, prior).item() == pytest.approx(expected)


def test_with_one_classmate_each_it_is_robust_ncas_objective():
    Z, Q = drawn(), np.eye(6).repeat(2, axis=0)
    (value := first_term(Z, Q)).backward()
    expected, gradient = robust_nca(Z.detach().numpy(), Q, 0.2)
    assert value.item() == pytest.approx(expected)
    np.testing.assert_allclose(Z.grad, gradient, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_it_bounds_robust_ncas_objective(seed):
    Z, Q = drawn(30, seed), np.random.default_rng(seed).dirichlet([0.5] * 3, 30)
    rows, A = Z.detach().numpy(), Q @ Q.T * (1 - np.eye(30))
    p = np.exp(rows @ rows.T / 0.2) * (1 - np.eye(30))
    log_p = np.log(p / p.sum(axis=1, keepdims=True) + np.eye(30))
    value = first_term(Z, Q).item()
    assert value == pytest.approx(-np.mean(np.sum(A * log_p, axis=1) / A.sum(axis=1)))
    assert value >= robust_nca(rows, Q, 0.2)[0] + np.log(A.sum(axis=1)).mean()


def test_its_gradient_is_that_of_re_kissmes_likelihood(monkeypatch):
    fix_noise(monkeypatch, 5.0, 0.1, 0.1, 0.2)
    Z, first, second = drawn(), np.arange(8), np.arange(8) + 3
    ReKISSMELoss(1 / 5, 0.1)(Z, None, (first[:3], second[:3], first[3:], second[3:])).backward()
    rows, same = Z.detach().numpy(), 1 * (first < 3)
    cosines = np.sum(rows[first] * rows[second], axis=1)
    # A weight for each pair gives the gradient by its log odds.
    parameters = np.append(5 * (cosines - 0.1), [0.1, 0.2])
    value, gradient = mark_log_likelihood(parameters, np.eye(8), same, 1 - same)
    np.testing.assert_allclose(Z.grad, by_cosines(rows, first, second, -5 * gradient[:8] / 8))
    given = (torch.tensor(one) for one in ([[5, 0.1, 0.1, 0.2]], cosines, same == 1))
    assert mark_likelihood(*given).log().sum().item() == pytest.approx(value)


def test_its_gradient_is_that_of_the_triplets_likelihood(monkeypatch):
    fix_noise(monkeypatch, 5.0, 0.4)
    Z, (a, b, c), loss = drawn(), np.arange(12).reshape(3, 4), RobustTripletLoss(1 / 5)
    loss(Z, None, (a, b, c)).backward()
    rows, odds = Z.detach().numpy(), np.log(0.8 / 0.2)
    z = 5 * np.sum(rows[a] * (rows[b] - rows[c]), axis=1)
    by_z = -5 * noisy_log_likelihood(z, np.full(4, odds))[1] / 4
    expected = by_cosines(rows, a, b, by_z) - by_cosines(rows, a, c, by_z)
    np.testing.assert_allclose(Z.grad, expected, atol=1e-7)
    np.testing.assert_allclose(loss.p_wrong, expit(-z - odds), atol=1e-7)


def test_the_gradient_of_clicks_is_that_of_their_likelihood(monkeypatch):
    fix_noise(monkeypatch, 5.0, 0.3)
    queries, documents = drawn(4), drawn(7, 1).detach()
    RobustRankingLoss(1 / 5)(queries, ref_emb=documents).backward()

    def value(rows):
        p = np.exp(5 * normalize(rows) @ documents.numpy().T)
        return -np.mean(np.log(0.7 * np.diag(p) / p.sum(axis=1) + 0.3 / 7))

    rows, steps = queries.detach().numpy(), 1e-6 * np.eye(20).reshape(20, 4, 5)
    numeric = [(value(rows + step) - value(rows - step)) / 2e-6 for step in steps]
    np.testing.assert_allclose(queries.grad.ravel(), numeric, atol=1e-6)


def planted(kind, wrong, rng):
    """A batch of 16 classes, as the arguments of a loss; and what in it is wrong."""
    centres, bad = np.random.default_rng(0).normal(size=(16, 32)), rng.random(64) < wrong
    given = rng.permutation(64) % 16
    other = (given + rng.integers(1, 16, 64)) % 16

    def of(classes):
        return torch.tensor(centres[classes] + rng.normal(size=(len(classes), 32)) * 0.7).float()

    at, meant = np.arange(64), np.where(bad, other, given)
    if kind is RobustNCALoss:
        return (of(meant), given * 1000 - 7), bad
    if kind is ReKISSMELoss:
        second = np.where(bad == (at < 32), other, given)
        return (of(given), None, (at[:32], at[:32], at[32:], at[32:]), of(second)), bad
    if kind is RobustTripletLoss:
        ends = np.append(meant, np.where(bad, given, other))
        return (of(given), None, (at, at, at + 64), of(ends)), bad
    return (of(meant), None, None, of(given)), bad


@every
@pytest.mark.parametrize("wrong", [0, 0.25])
def test_it_finds_planted_noise_and_no_other(kind, wrong):
    loss, rng, found, truth = kind(), np.random.default_rng(1), [], []
    for _ in range(30):
        arguments, bad = planted(kind, wrong, rng)
        loss(*arguments)
        found.append(loss.p_wrong.numpy())
        truth.append(bad)
    found, truth = np.ravel(found[10:]), np.ravel(truth[10:])
    assert np.mean(found > 0.5) == pytest.approx(wrong, abs=0.08)
    assert not wrong or roc_auc_score(truth, found) > 0.95


@pytest.mark.parametrize("kind", [RobustNCALoss, RobustTripletLoss])
def test_it_finds_noise_between_two_tight_classes(kind):
    loss, rng, at = kind(), np.random.default_rng(0), np.arange(64)
    for _ in range(30):
        given, bad = rng.integers(2, size=64), rng.random(64) < 0.2
        true = np.concatenate([given ^ bad, given, 1 - given])
        rows = torch.tensor(np.eye(64)[true] + rng.normal(0, 0.04, (192, 64)))
        loss(
            *(
                (rows[:64], given)
                if kind is RobustNCALoss
                else (rows, None, (at, at + 64, at + 128))
            )
        )
    assert ((loss.p_wrong > 0.5).numpy() == bad).all()


def test_a_network_learns_the_true_classes_and_not_the_given_ones():
    rng = np.random.default_rng(0)
    y = np.arange(900) % 10
    X = torch.tensor(rng.normal(size=(10, 40))[y] * 0.7 + rng.normal(size=(900, 40))).float()
    given, scores = nm.noise.flip_labels(y[:600], 0.4, random_state=0), []
    for labels in given, np.eye(10)[given]:  # the second are believed
        torch.manual_seed(0)
        layers = torch.nn.Linear(40, 128), torch.nn.ReLU(), torch.nn.Linear(128, 32)
        network, loss = torch.nn.Sequential(*layers), RobustNCALoss()
        optimiser = torch.optim.Adam(network.parameters(), 3e-3)
        for _ in range(200):
            batch = rng.choice(600, 64, replace=False)
            optimiser.zero_grad()
            loss(network(X[batch]), labels[batch]).backward()
            optimiser.step()
        scores.append(nm.evaluation.map_at_r(network(X[600:]).detach().numpy(), y[600:]))
    assert scores[0] > scores[1] + 0.15


@every
@pytest.mark.parametrize("offset", [0, 10])
@pytest.mark.parametrize("classes", [2, 16])
def test_labels_are_believed_where_the_rows_say_nothing(kind, offset, classes):
    loss = kind()
    for seed in range(20):
        rows = torch.tensor(np.random.default_rng(seed).normal(offset, size=(32, 100)))
        loss(rows, torch.arange(32) % classes)
    assert loss.p_wrong[:32].mean() < 0.3 and loss.p_wrong.mean() < 0.3


@every
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_changes_only_the_inputs_rounding(kind, dtype):
    rows = drawn().detach().to(dtype).requires_grad_()
    with torch.autocast("cpu", dtype):
        value = kind(0.01).to(dtype)(rows, LABELS)
    value.backward()
    assert value.item() == pytest.approx(kind(0.01)(rows.float(), LABELS).item())
    assert rows.grad.isfinite().all() and rows.grad.any()


@every
def test_its_state_is_saved_and_only_training_changes_it(kind):
    loss, again, file = kind(), kind(), io.BytesIO()
    rng = np.random.default_rng(0)
    for _ in range(5):
        loss(*planted(kind, 0.3, rng)[0])
    torch.save(loss.state_dict(), file)
    again.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    for _ in range(20):
        again.eval()(*planted(kind, 0, rng)[0])
    last, fresh = planted(kind, 0, rng)[0], kind()
    after = [one.train()(*last).item() for one in (loss, again, fresh)]
    assert after[0] == after[1]
    assert loss.p_wrong.tolist() == again.p_wrong.tolist() != fresh.p_wrong.tolist()


@every
def test_a_batch_that_overflowed_leaves_no_trace_of_nan(kind):
    loss = kind()
    loss(drawn() * torch.inf, LABELS)
    assert loss(drawn(), LABELS).isfinite() and loss.p_wrong.isfinite().all()


@every
@pytest.mark.parametrize("labels", [[], [0], [0, 0, 0], [0, 1, 2]])
def test_a_batch_with_nothing_to_compare_has_a_gradient(kind, labels):
    rows = drawn().detach()[: len(labels)].requires_grad_()
    kind()(rows, labels).backward()
    assert rows.grad.isfinite().all()


@every
def test_all_ways_to_name_the_same_pairs_agree(kind):
    same = LABELS[:, None] == LABELS
    pairs = (*torch.where(same & ~torch.eye(12, dtype=bool)), *torch.where(~same))
    rows, others = drawn(), drawn(seed=1)
    assert kind()(rows, LABELS).item() == kind()(rows, LABELS, pairs).item()
    assert kind()(rows, LABELS).item() == kind()(rows, LABELS[:, None], None, rows).item()
    across = (*torch.where(same), *torch.where(~same))
    values = [kind()(rows, LABELS, one, others, LABELS).item() for one in (None, across)]
    assert values[0] == values[1]


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        (RobustNCALoss, (), "needs a label"),
        (ReKISSMELoss, (), "Give one label"),
        (RobustNCALoss, ([0, 1],), "each of the 12 rows"),
        (RobustNCALoss, ([0.5] * 12,), "whole numbers"),
        (RobustTripletLoss, (None, ([0], [1, 2], [3])), "indices_tuple must be"),
        (RobustTripletLoss, (None, ([0], [1])), "indices_tuple must be"),
    ],
)
def test_bad_input_is_named(kind, arguments, message):
    with pytest.raises(ValueError, match=message):
        kind()(drawn(), *arguments)


@pytest.mark.parametrize(
    "loss", [ReKISSMELoss, RobustNCALoss, RobustRankingLoss, RobustTripletLoss]
)
def test_its_example_runs(loss):
    example = doctest.DocTestParser().get_doctest(loss.__doc__, {}, loss.__name__, None, 0)
    result = doctest.DocTestRunner().run(example)
    assert result.attempted and not result.failed
