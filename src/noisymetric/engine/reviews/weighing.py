"""What the reviews teach, and whose.

Careful people's answers teach how the audit errs. Those of a model, or of someone far less careful
than the best, may repeat the audit's own mistakes a thousand times. So they are only one more score
of their items, and the careful answers show what that is worth.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.rows import spread_sample
from noisymetric.engine.reviews.answers import ANYONE, CAREFUL, Answers
from noisymetric.engine.reviews.choosing import spoken_for
from noisymetric.engine.reviews.correction import Correction, fit_correction
from noisymetric.engine.reviews.evidence import Evidence
from noisymetric.engine.reviews.nearby import MOST_ITEMS, nearby_surprises
from noisymetric.supervision.reviews import Reviews

NEARLY = 0.85
"""Someone is careful unless they surely have less than this share of the best person's skill.
Their answers pin the labels' sources down if they know this share of all the classes."""


@dataclass(frozen=True)
class Weighing:
    first: Evidence
    reviews: Reviews

    @cached_property
    def label(self) -> Ints:
        """Each item's first candidate."""
        return np.asarray(self.reviews.moved[self.first.candidates[:, 0]])

    @cached_property
    def _skills(self) -> Correction:
        """Every reviewer's, if the audit is right."""
        fallible = replace(self.reviews, final=np.zeros_like(self.reviews.final))
        answers = Answers.of(self.first, fallible, ANYONE)
        return fit_correction(self.first, answers, np.ones(len(answers.items), bool), True)

    @cached_property
    def _careful(self) -> Bools:
        """For each answer."""
        reviews, who, people = self.reviews, self.reviews.said.source, ~self.reviews.by_model
        if len(np.unique(who[people])) < 2:
            return people
        # The first passes over those who echo the labels or features, the second those who slip.
        for skill in self._skills.ways[:, 0], 1 - self._skills.ways[:, 1]:
            error = 2 * np.sqrt(skill * (1 - skill) / np.bincount(who))
            people = people & (skill + error >= NEARLY * (skill - error)[who[people]].max())[who]
        return np.asarray(reviews.final | people)

    @cached_property
    def careful(self) -> Reviews:
        return self.reviews[self._careful]

    @cached_property
    def answers(self) -> Answers:
        return Answers.of(self.first, self.careful)

    @cached_property
    def heard(self) -> Bools:
        """The items that teach. Corrections alone were probably picked for being wrong, and would
        condemn every label."""
        item, heard = self.first.item[self.careful.case], np.zeros(len(self.label), bool)
        labelled = np.isin(item, self.first.labelled)
        heard[item[labelled]] = np.any(labelled & (self.careful.value == self.label[item]))
        return heard

    def passed_over(self, strata: Ints) -> Ints:
        """The items with a label of which the reviews say nothing, having kept to other labels."""
        at = self.first.labelled
        return np.asarray(at[~spoken_for(self.label[at], strata[at], self.heard[at])])

    def _hearsay(self) -> Floats:
        """For every item's candidates, the log likelihood of the other answers."""
        others = self.reviews[~self._careful]
        answers = Answers.of(self.first, others)
        ways = self._skills.ways[np.unique(self.reviews.said.source[~self._careful])]
        fit, K = replace(self._skills, ways=ways), answers.n_candidates
        joint = fit.log_joint(answers, np.ones((len(answers.items), K)))
        no_candidate = np.logaddexp.reduce(joint[:, K:], axis=1, keepdims=True) - np.log(K - 1)
        joint[:, 1:K] = np.logaddexp(joint[:, 1:K], no_candidate)
        score = np.zeros(self.first.candidates.shape)
        score[answers.items] = joint[:, :K] - joint[:, :K].max(axis=1, keepdims=True)
        return score

    @cached_property
    def evidence(self) -> Evidence:
        evidence, said = self.first, self.careful
        if not self._careful.all():
            evidence = evidence.with_score(self._hearsay(), trusted=1.0)
        if evidence.places is None or not len(items := np.flatnonzero(self.heard)):
            return evidence
        items, c = items[spread_sample(len(items), MOST_ITEMS)], len(said.classes)
        candidates = said.moved[evidence.candidates]
        said = said[np.isin(evidence.item[said.case], items)]
        cells = items.searchsorted(evidence.item[said.case]) * c + said.value
        answered = np.bincount(cells, minlength=len(items) * c).reshape(-1, c)
        expected = evidence.posterior(items, said.moved)
        surprises = answered / answered.sum(axis=1, keepdims=True) - expected.dense(c)
        return evidence.with_score(nearby_surprises(evidence.places, candidates, items, surprises))

    @cached_property
    def as_team(self) -> Correction:
        """With one skill for all careful people, which a few answers each are enough to show."""
        return fit_correction(self.evidence, self.answers.as_one(), self.heard[self.answers.items])

    @cached_property
    def correction(self) -> Correction:
        """With a skill for each, which starts from the team's."""
        if (people := len(self.answers.prior)) < 2 or not len(self.answers.slot):
            return replace(self.as_team, ways=np.tile(self.as_team.ways, (people, 1)))
        answers = replace(
            self.answers, prior=np.tile(sum(CAREFUL) * self.as_team.ways, (people, 1))
        )
        return fit_correction(self.evidence, answers, self.heard[answers.items])

    def with_trust(self) -> Reviews:
        """With skilled people's answers as final where they agree."""
        if (reviews := self.careful).final.all():
            return reviews
        skilled = reviews.final | (self.correction.ways[reviews.said.source, 0] >= NEARLY)
        item = self.first.item[reviews.case]
        cells = np.unique(np.c_[item, reviews.value][skilled], axis=0)
        agreed = np.bincount(cells[:, 0], minlength=len(self.label))[item] == 1
        return replace(reviews, final=reviews.final | (skilled & agreed))
