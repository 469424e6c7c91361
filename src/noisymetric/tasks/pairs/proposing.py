"""A review of the matches themselves: what to ask next, and how good the result is so far."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.scatter import distinct_pairs
from noisymetric.core.validation import check_rng
from noisymetric.engine.audit import Audit
from noisymetric.engine.crowds.yes_or_no import YesOrNo
from noisymetric.engine.findings import ClassFindings
from noisymetric.learners.matching.binding import Binding, contradiction
from noisymetric.learners.matching.evidence import Measured
from noisymetric.learners.matching.linkage import Linkage
from noisymetric.learners.matching.matcher import Matcher
from noisymetric.learners.matching.partners import CERTAIN
from noisymetric.learners.matching.quality import BATCH, Quality
from noisymetric.learners.matching.training import MarkedFeatures, MatchWeights, before_any_mark
from noisymetric.supervision.marks import Marks
from noisymetric.supervision.reviews import MARKS, UNREVIEWED, Reviews
from noisymetric.tasks.marks import MarkFit, no_or_yes
from noisymetric.tasks.pairs.judge import RecordJudge, standing_marks
from noisymetric.tasks.pairs.view import PairView
from noisymetric.tasks.view import Outcome
from noisymetric.wording import count

PROPOSALS_A_RECORD = 3
FIRST_REVIEWS = 30
"""Until there are so many, the weights still move too much for any figure."""
WORTH_IT = 0.005
"""The gain in F1 for which another batch is advised."""
SURPRISING = 0.02


@dataclass(frozen=True, eq=False, kw_only=True)
class ProposalFindings(ClassFindings):
    linkage: Linkage
    quality: Quality
    doubt: Floats
    """Of each case."""


class ProposalJudge(RecordJudge):
    """The cases are the likeliest pairs, each with a guess for a mark. Guesses teach nothing.

    A matcher that is not fitted yet is fitted to the reviews just as it will be afterwards. One
    that is fitted keeps its weights, and the ``earlier`` reviews that it has.
    """

    def __init__(self, matcher: Matcher, measured: Measured, asked: Ints, earlier: Binding) -> None:
        """The pairs that were ``asked`` for are cases too. The ``earlier`` ones are their last."""
        self._fixed, scored = getattr(matcher, "weights_", None), measured.scored
        self._start = before_any_mark(measured).mean if self._fixed is None else self._fixed.first
        self._all, z = measured, measured.scores(self._start)
        order = np.flatnonzero(scored.competes)[np.argsort(-z[scored.competes], kind="stable")]
        copies = np.flatnonzero(~scored.is_original)
        copies = copies[np.unique(scored.original[copies], return_index=True)[1]]
        likely = order[: PROPOSALS_A_RECORD * scored.n]
        pairs = [scored.pairs[likely], np.c_[scored.original[copies], copies], asked]
        self.pairs, case = distinct_pairs(np.vstack(pairs), scored.n)
        if not (n := len(self.pairs)):
            raise ValueError("No two records have enough in common for a pair to be proposed.")
        self._places, self._earlier = np.empty(n, np.intp), np.full(n, UNREVIEWED)
        self._places[case] = np.r_[
            likely, np.flatnonzero(scored.is_candidate & ~scored.competes), scored.asked
        ]
        self._earlier[case[len(case) - len(earlier.same) :]] = earlier.same
        self._first_odds = self._fixed.log_odds(scored, z) if self._fixed else scored.log_odds(z)
        self._seed = matcher.random_state
        self.luck = check_rng(self._seed).exponential(size=n)
        super().__init__(
            matcher, self._marked(np.arange(n), self._first_odds[self._places] > 0), None
        )

    def _marked(self, cases: Ints, same: Bools) -> MarkedFeatures:
        scored = replace(self._all.scored, asked=self._places[cases])
        marks = Marks.of(np.arange(len(cases)), same.astype(np.intp), None, "pair")
        return MarkedFeatures(replace(self._all, scored=scored), self.pairs[cases], marks)

    def weigh(self, gold: Ints) -> MarkFit:
        """Only before any review."""
        return self._start, YesOrNo(self._first_odds[self._places], np.zeros(len(gold)), gold)

    def _weights(self, reviews: Reviews, standing: Ints) -> MatchWeights:
        """The mark of a case is what stands, or else its newest answer."""
        newest, answered = np.zeros(len(standing), np.intp), np.unique(reviews.case)
        newest[reviews.case] = reviews.value
        given, gold = np.where(standing < 0, newest, standing)[answered], standing[answered]
        marked, rng = self._marked(answered, given == 1), check_rng(self._seed)
        return MatchWeights(marked.fit_entities(marked.fit_marks(gold), gold, rng))

    def _odds(self, reviews: Reviews | None, standing: Ints, said: Floats) -> Floats:
        """Of all pairs. ``said`` is 1 for each that is reviewed as same, and −1 for different."""
        weights = self._fixed or (self._weights(reviews, standing) if reviews else None)
        if weights is None:
            return self._first_odds
        return weights.log_odds(self._all.scored, self._all.scores(weights.first), CERTAIN * said)

    def judge(self, reviewed: Any) -> tuple[MarkFit, ClassFindings]:
        reviews, scored, cases = self.read_reviews(reviewed), self._all.scored, self._places
        standing = standing_marks(reviews, self.item, len(cases))
        standing = np.where(standing < 0, self._earlier, standing)
        binding = self._marked_pairs.binding(standing)
        signs = np.where(standing < 0, 0, 2.0 * standing - 1)
        said = self._marked_pairs.measured.scored.spread(signs) * ~scored.barred
        odds = self._odds(reviews, standing, said)
        linkage, unseen = Linkage(scored, odds, binding), odds - CERTAIN * said
        known = linkage.bind(scored.pairs, np.full(len(odds), float(UNREVIEWED))).astype(int)
        known[np.equal(*scored.pairs.T)] = UNREVIEWED
        told = (standing >= 0) & ~scored.barred[cases]
        answers = cases[told], standing[told] == 1
        quality = Quality.of(unseen, known, scored.sizes, *answers, check_rng(self._seed))
        people = np.zeros(0, int) if reviews is None else reviews.case[~reviews.by_model]
        looks = np.bincount(people, minlength=len(cases))
        expected = expit(unseen[cases] * signs)
        again = np.flatnonzero((looks == 1) & (expected < SURPRISING))
        return self.unreviewed, ProposalFindings(
            MARKS.copy(),
            self.given,
            no_or_yes(linkage.bind(self.pairs, expit(odds[cases]))),
            (0.0, 1.0),
            reviewed=None if reviews is None else looks > 0,
            settled=standing >= 0,
            second_looks=again[np.argsort(expected[again])],
            linkage=linkage,
            quality=quality,
            doubt=quality.doubt[cases] * (standing < 0),
        )

    def learn(self, fit: MarkFit, found: ClassFindings) -> tuple[Any, ClassFindings]:
        return self._started, found

    @property
    def needs_reviews(self) -> int:
        """Before there are figures."""
        return FIRST_REVIEWS if self._fixed is None else 0


def _percent_range(shares: tuple[float, float]) -> str:
    return " to ".join(dict.fromkeys(f"{share:.0%}" for share in shares))


class ProposalView(PairView):
    findings: ProposalFindings

    def __init__(self, audit: Audit, X: Any, pairs: Any, record_names: NDArray[Any]) -> None:
        super().__init__(audit, X, pairs)
        assert isinstance(audit.judge, ProposalJudge)
        self._judge, self._record_names = audit.judge, record_names

    def place(self, row: int, line: int | None, file: str) -> str:
        return ""

    @property
    def urgency(self) -> Floats:
        return self.findings.doubt

    @property
    def order(self) -> Ints:
        """Drawn by their doubt, so that some sure pairs are checked too."""
        return np.argsort(self._judge.luck / (self.findings.doubt + 1e-12), kind="stable")

    def _contradictions(self) -> list[tuple[str, list[int]]]:
        chains = self.findings.linkage.binding.contradictions(len(self._record_names))
        decided = np.flatnonzero(self.findings.settled)
        return [
            (
                contradiction(chain, self._record_names),
                decided[np.isin(self.pairs[decided], chain).all(axis=1)].tolist(),
            )
            for chain in chains
        ]

    @property
    def outcome(self) -> Outcome:
        quality, judge = self.findings.quality, self._judge
        problems, done = self._contradictions(), int(np.sum(self.findings.settled))
        shown = dict.fromkeys(["Matches", "Right (precision)", "Found (recall)"], "not known yet")
        if (left := min(judge.needs_reviews, len(self.given)) - done) > 0:
            facts = dict.fromkeys(["matches", "precision", "recall"]) | {"done": False}
            advice = f"The figures come after {count(left, 'more review')}."
            return Outcome(shown, facts, advice, False, problems)
        links = len(self.findings.linkage.matches(0.5))
        values = f"{links:,}", *map(_percent_range, (quality.precision, quality.recall))
        enough = (quality.gain < WORTH_IT or round(quality.mended) <= 1) and not problems
        worth = (
            f"The {BATCH} most doubtful pairs hold about {count(round(quality.mended), 'mistake')}"
        )
        advice = f"More reviews will hardly help. {worth}." if enough else f"{worth}. Go on."
        facts = {"matches": links, "precision": quality.precision, "recall": quality.recall}
        figures = dict(zip(shown, values, strict=True))
        return Outcome(figures, facts | {"done": enough}, advice, enough, problems)
