"""Why a mark is suspect: how odd its distance is, and what lies near its two rows."""

from functools import cached_property
from math import floor
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from noisymetric.columns.frames import is_frame
from noisymetric.core.arrays import Floats, Ints, to_float64
from noisymetric.core.neighbors import nearest
from noisymetric.core.scatter import pair_sq_distances
from noisymetric.decisions.cases import Cases
from noisymetric.engine.audit import Audit
from noisymetric.learners.table_encoder import TableEncoder
from noisymetric.supervision.pairs import check_pairs
from noisymetric.tasks.pairs.judge import RecordJudge
from noisymetric.tasks.pairs.reading import pair_cases
from noisymetric.tasks.view import EXAMPLES, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAP_PAIRS = 20_000


class PairView(View):
    control = "pairs"
    map_caption = (
        "A suspect is a pair marked same that lies far apart, or one marked different that lies "
        "close."
    )

    def __init__(self, audit: Audit, X: Any, pairs: Any) -> None:
        super().__init__(audit, X, pairs)
        if pairs is None:
            raise ValueError("Give pairs with an audit of pairs, and only then.")
        if not self.has_space:
            self.X = TableEncoder().fit_transform(X) if is_frame(X) else X
        self.pairs = self.ends = check_pairs(pairs, len(self.X))
        self._check_count(len(self.pairs))

    @staticmethod
    def parse(text: str) -> bool:
        return text == "same"

    @cached_property
    def _distances(self) -> Floats:
        """For each pair, a number that rises as its rows get less alike."""
        if isinstance(judge := self.audit.judge, RecordJudge):
            return -judge.unreviewed[1].features[judge.item]
        return pair_sq_distances(self.embedding, self.pairs)

    def _neighbours(self, rows: Ints) -> list[list[int]]:
        if isinstance(judge := self.audit.judge, RecordJudge):
            return [judge.most_alike(row, EXAMPLES) for row in rows]
        E, k = self.embedding, min(EXAMPLES, len(self.X) - 1)
        found = nearest(E, k, E[rows], query_groups=rows, gallery_groups=np.arange(len(E)))[1]
        return [*found.tolist()]

    def evidence(self, cases: Ints, n_pictured: int) -> list[dict[str, Any]]:
        if not len(cases):
            return []
        distances, judge = self._distances, self.audit.judge
        trusted = {k: np.sort(distances[(self.given == k) & ~self.suspect]) for k in self.names}
        rows, ends = np.unique(self.pairs[cases], return_inverse=True)
        near, cards = self._neighbours(rows), list[dict[str, Any]]()
        tallies = judge.said.tally[judge.item[cases]].toarray().tolist()
        for at, own, (different, same) in zip(cases, ends.reshape(-1, 2), tallies, strict=True):
            mark = self.given[at]
            closer = np.searchsorted(trusted[mark], distances[at]) / max(len(trusted[mark]), 1)
            how, share = ("Farther apart", closer) if mark == "same" else ("Closer", 1 - closer)
            remark = f"{how} than {floor(round(100 * share, 1))}% of the trusted “{mark}” pairs."
            if different + same > 1 and self.audit.annotators is None:
                remark += f" Its marks: {same} same, {different} different."
            card = {"ends": self.pairs[at].tolist(), "around": [near[end] for end in own]}
            if isinstance(judge, RecordJudge):
                card["equal"] = judge.equal_codes(at)
            pictures = {"like": card["around"]} if len(cards) < n_pictured else {}
            cards.append({**card, **pictures, "remark": remark})
        return cards

    def cases(self, ids: NDArray[Any] | None) -> Cases:
        names = np.arange(len(self.X)).astype(str).astype(object) if ids is None else ids
        return pair_cases("", names[self.pairs.T], self.given, np.arange(len(self.given)))

    def place(self, row: int, line: int | None, file: str) -> str:
        return (super().place(row, line, file) or f"pair {row}") + (f" of {file}" if file else "")

    def python_step(self, has_ids: bool) -> list[tuple[str, str]]:
        return [("To get a corrected table", 'noisymetric.apply_decisions(table, "decisions.csv")')]

    def draw(self, axes: "Axes", learned: bool) -> None:
        limit = min(MAP_PAIRS, 1000 + 10_000_000 // self.X.shape[1])
        shown = np.random.default_rng(0).permutation(len(self.pairs))[:limit]
        rows, ends = np.unique(self.pairs[shown], return_inverse=True)
        Z = self.embedding[rows] if learned else StandardScaler().fit_transform(self.X[rows])
        distances = np.sqrt(pair_sq_distances(to_float64(Z), ends.reshape(-1, 2)))
        far = float(np.quantile(distances, 0.995)) or 1.0
        bins, distances = np.linspace(0, far, 41).tolist(), np.minimum(distances, far)
        for name, colour in (("same", "C0"), ("different", "C1")):
            marked = self.given[shown] == name
            axes.hist(distances[marked], bins, color=colour, alpha=0.35, label=f"marked {name}")
            suspects = distances[marked & self.suspect[shown]]
            axes.hist(
                suspects, bins, histtype="step", color=colour, lw=1.6, label="of these, suspect"
            )
        axes.set(xlabel="Distance between the two rows", ylabel="Pairs")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2, frameon=False, fontsize=9
        )
