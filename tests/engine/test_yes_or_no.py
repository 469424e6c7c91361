from types import SimpleNamespace

import numpy as np
import pytest

from noisymetric.engine.crowds import yes_or_no
from noisymetric.engine.crowds.consensus import Consensus
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.reviews import UNREVIEWED
from noisymetric.supervision.vote_tables import observed_marks


@pytest.mark.parametrize(("yes", "settled"), [(500, True), (10, False), (990, False)])
def test_one_item_in_a_thousand_matters_where_its_state_is_rare(yes, settled):
    def states(count):
        proba = np.eye(2)[1 * (np.arange(1000) < count)]
        return SimpleNamespace(posterior=Posterior(np.tile([0, 1], (1000, 1)), proba))

    assert yes_or_no.has_settled(states(yes), states(yes + 1)) == settled


def test_stopping_early_saves_steps_and_changes_little(monkeypatch):
    rng, steps, step = np.random.default_rng(0), [], Consensus.step
    true, item, who = rng.random(2000) < 0.5, np.arange(6000) // 3, np.arange(6000) % 3
    says = true[item] ^ (rng.random(6000) < np.array([0.05, 0.4, 0.45])[who])
    crowd = observed_marks(item, 1 * says, who, "pair")
    z = rng.normal(4 * true - 2, 2)
    monkeypatch.setattr(Consensus, "step", lambda *args: steps.append(1) or step(*args))

    def weigh():
        steps.clear()
        return yes_or_no.weigh_votes(crowd, np.full(2000, UNREVIEWED), lambda _: z).proba, len(
            steps
        )

    early, few = weigh()
    monkeypatch.setattr(yes_or_no, "has_settled", lambda *_: False)
    late, many = weigh()
    monkeypatch.setattr(yes_or_no, "has_settled", lambda *_: True)
    hasty, fewest = weigh()
    assert fewest < few < many
    assert np.abs(early - late).mean() < np.abs(hasty - late).mean()
    assert np.abs(early - late).mean() < 0.005
    assert np.mean((early > 0.5) == true) > np.mean((z > 0) == true) + 0.05
