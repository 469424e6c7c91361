"""An audit joined to the rows that it judged: what the report and the review page draw."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.core.arrays import Floats, Ints, to_numpy
from noisymetric.decisions.cases import Cases
from noisymetric.engine.audit import Audit, reviewed_cases
from noisymetric.engine.findings import Findings
from noisymetric.learners.base import Learner, checked_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

EXAMPLES = 3
"""How many rows stand beside a case for comparison."""
MAX_NAMED_VOTERS = 8
GRADES_NOTE = "Where grades overlap, the chances are too high, so few near misses are listed."


@dataclass(frozen=True)
class Outcome:
    """What a review has reached, where it makes a result and does not mend given values."""

    figures: dict[str, str]
    facts: dict[str, Any]
    """The same for scripts."""
    advice: str
    done: bool
    contradictions: list[tuple[str, list[int]]]
    """Each in words, with its cases."""


class View(ABC):
    """Arrays have an entry for each case. Values are text, which is empty where there is none."""

    takes_new_values: ClassVar[bool] = False
    """Whether a reviewer may type a value, besides keeping or accepting one."""
    control: ClassVar[str] = "classes"
    """The script in ``report/web`` by which cards show values and take them."""
    mistakes: ClassVar[tuple[str, str] | None] = None
    """A heading and a caption for `draw_mistakes`, if that takes the noise matrix's place."""
    list_note = ""
    """What the report should say of its list of suspects, before any review."""
    errs_low = True
    """Whether checking that list is known to find more of people's mistakes than it expects."""

    def __init__(self, audit: Audit, X: Any, pairs: Any) -> None:
        """``X`` is as the audit was given it, since the model may check its column names."""
        self.audit, self.features, self.words = audit, X, audit.judge.words
        self.findings: Any = audit.findings
        self.given, self.suggested = (self.spell(audit.table[k]) for k in ("given", "suggested"))
        self.stray = np.asarray(audit.table.get("stray", np.zeros(len(self.given), bool)))
        self.suggested[self.stray] = ""
        self.p_wrong = audit.table["p_wrong"].to_numpy(float)
        self.suspect = audit.table["suspect"].to_numpy(bool)
        self.off_by = np.asarray(audit.table["off_by"], float) if "off_by" in audit.table else None
        self.reviewed = reviewed_cases(audit)
        if self.off_by is not None:
            self.list_note, self.errs_low = GRADES_NOTE, False

    @staticmethod
    def parse(text: str) -> Any:
        """A value that a decision names, as the audit takes it."""
        return text

    @cached_property
    def names(self) -> list[str]:
        """Those that values are made of, such as the classes."""
        return self.audit.judge.class_names(self.audit.classes)

    def names_in(self, value: str) -> tuple[str, ...]:
        return (value,)

    def checked(self, typed: str, spell_name: Callable[[str], str]) -> str:
        """The one spelling of a value that a reviewer sends, or a ValueError that says why there
        is none. ``spell_name`` does the same for a name in it."""
        return spell_name(typed)

    @abstractmethod
    def evidence(self, cases: Ints, n_pictured: int) -> list[dict[str, Any]]:
        """For each case, the parts of its card that the page draws."""

    @abstractmethod
    def cases(self, ids: NDArray[Any] | None) -> Cases:
        """As decisions name them, if the rows of ``X`` have these ``ids`` or only positions."""

    @abstractmethod
    def draw(self, axes: "Axes", learned: bool) -> None:
        """The cases in the learned space, or in that of the standardised features."""

    def draw_mistakes(self, axes: "Axes") -> None:
        raise NotImplementedError

    @property
    @abstractmethod
    def map_caption(self) -> str: ...

    @cached_property
    def ends(self) -> Ints:
        """(cases, 1 or more): the rows of ``X`` that each case is about."""
        return np.arange(len(self.given))[:, None]

    def classes_of_rows(self) -> Ints | None:
        """By which to choose the columns to show. None if rows are compared field by field."""
        return None

    def counts(self) -> list[str]:
        """What the report says of the data, after its rows and features."""
        return []

    def place(self, row: int, line: int | None, file: str) -> str:
        """Where a case is written, if its name does not say."""
        return "" if line is None else f"line {line}"

    def python_step(self, has_ids: bool) -> list[tuple[str, str]]:
        """What to do with the decisions on a report that was written from Python."""
        return []

    def needing_votes(self) -> Ints:
        return np.empty(0, int)

    def spell(self, values: Any) -> NDArray[Any]:
        codes: Ints
        codes, distinct = pd.factorize(np.asarray(values))
        return np.array([*self.audit.judge.class_names(distinct), ""], object).take(codes)

    def after(self, found: Findings) -> Self:
        """With these findings, and with a suggestion other than its own value for every case but
        a stray."""
        view, columns = copy.copy(self), found.columns()
        view.findings = found
        view.stray = self.audit.judge.last_columns(found).get("stray", self.stray)
        view.suggested = np.where(view.stray, "", self.spell(found.alternative))
        view.p_wrong, view.suspect = columns["p_wrong"], columns["suspect"]
        view.off_by = columns.get("off_by")
        return view

    def _check_count(self, n: int) -> None:
        if n != len(self.given):
            judged = f"{len(self.given):,} {self.words.case}s"
            raise ValueError(f"The audit judged {judged}, but {n:,} were given.")

    @property
    def n_judged(self) -> int:
        return int(np.sum(~np.isnan(self.p_wrong)))

    @property
    def has_space(self) -> bool:
        return isinstance(self.audit.model, Learner)

    @cached_property
    def X(self) -> Floats:
        """The features as dense rows, which have no columns if there are no features."""
        if self.audit.model is None:
            return np.empty((len(self.given), 0))
        return to_numpy(checked_rows(self.audit.model, self.features))

    @cached_property
    def embedding(self) -> Floats:
        """Every row in the learned space."""
        return to_numpy(self.audit.model.transform(self.features))

    @property
    def choices(self) -> list[str]:
        """`names` as a reviewer is offered them."""
        return [self.names[k] for k in self.audit.judge.in_order(self.audit.classes)]

    @property
    def urgency(self) -> Floats:
        """By which cases are listed: where mistakes have a size, the expected size."""
        return self.p_wrong if self.off_by is None else self.off_by

    @property
    def order(self) -> Ints | None:
        """In which to review the cases now. None leaves that to a draw that measures the noise."""
        return None

    @property
    def outcome(self) -> Outcome | None:
        return None

    def most_suspect(self, limit: int) -> Ints:
        """The first ``limit`` suspects that are still to be checked, most suspect first."""
        suspects = np.flatnonzero(self.suspect & ~self.reviewed)
        return suspects[np.argsort(-self.urgency[suspects], kind="stable")[:limit]]

    def voters(self, case: int) -> list[dict[str, Any]]:
        """The values that named annotators gave, the commonest first. Each has its ``count``, and
        the name and accuracy of the best who gave it."""
        if self.audit.annotators is None:
            return []
        said, accuracy = self.audit.judge.said, self.audit.annotators["accuracy"].to_numpy()
        votes = said.votes_on(self.audit.judge.item[case])
        votes = votes[np.argsort(-accuracy[said.source[votes]], kind="stable")]
        groups: dict[str, list[Any]] = {}
        for name, who in zip(
            self.spell(said.classes[said.value[votes]]), said.source[votes], strict=True
        ):
            groups.setdefault(name, []).append([str(said.sources[who]), round(accuracy[who], 3)])
        ordered = sorted(groups.items(), key=lambda group: -len(group[1]))
        return [
            {"label": k, "count": len(who), "who": who[:MAX_NAMED_VOTERS]} for k, who in ordered
        ]
