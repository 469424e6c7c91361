"""What each kind of evidence supplies so that `build_audit` can make an `Audit` of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.core.arrays import Floats, Ints
from noisymetric.engine.annotators import annotator_table
from noisymetric.engine.findings import ClassFindings, Findings
from noisymetric.engine.problems import Problem, strays, twin_classes
from noisymetric.engine.reviews.choosing import strata_of
from noisymetric.engine.reviews.evidence import Evidence
from noisymetric.engine.reviews.rejudging import rejudge
from noisymetric.engine.reviews.weighing import Weighing
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.observations import Observations
from noisymetric.supervision.reviews import Reviews, check_reviewed_labels
from noisymetric.supervision.training import Training
from noisymetric.wording import Words

if TYPE_CHECKING:
    from noisymetric.engine.audit import Audit

Fit = TypeVar("Fit")
Found = TypeVar("Found", bound=Findings)


@dataclass(frozen=True)
class Later:
    """A model that the findings did not need whole, and that is finished if it is asked for."""

    finish: Callable[[], Any]

    @cached_property
    def model(self) -> Any:
        return self.finish()


class Judge(ABC, Generic[Fit, Found]):
    """It keeps the data, so that reviews can always start again from there.

    ``reviewed`` is as `Audit.review` takes it, or None.
    """

    words: ClassVar[Words]
    said: Observations
    item: Ints
    """For each case, the item of `said` that it is about."""
    index: pd.Index | None = None
    training: Training | None = None
    """If the items are rows of features: those learned from, with their copies and groups."""
    set_aside: Sequence[str] = ()
    twins: pd.DataFrame | None = None

    @abstractmethod
    def judge(self, reviewed: Any) -> tuple[Fit, Found]:
        """The findings, without the cost of training a model; and what they rest on."""

    @abstractmethod
    def learn(self, fit: Fit, found: Found) -> tuple[Any, Found]:
        """A model that has learned ``found``, perhaps `Later`; and the findings to show."""

    @cached_property
    def first_doubt(self) -> Floats:
        """Each case's ``p_wrong`` before any review."""
        return self.judge(None)[1].columns()["p_wrong"]

    @cached_property
    def strata(self) -> Ints:
        """Of each item. Reviews are drawn from these, and never change them."""
        return strata_of(self.first_doubt, self.item)

    @property
    def classes(self) -> NDArray[Any]:
        """Before reviews add any."""
        return self.said.classes

    def class_names(self, classes: NDArray[Any]) -> list[str]:
        return [str(name) for name in classes]

    def in_order(self, classes: NDArray[Any]) -> Ints:
        """Their positions as people list them: along the scale, if they are grades."""
        order = self.training and self.training.labels.order
        return order.sorting(classes) if order else np.arange(len(classes))

    def more_columns(self, fit: Fit, found: Found) -> dict[str, NDArray[Any]]:
        return {}

    def last_columns(self, found: Found) -> dict[str, NDArray[Any]]:
        return {}

    def problems(self, found: Found) -> list[Problem]:
        """Besides wrong labels."""
        return []

    def splits(self, audit: "Audit") -> pd.DataFrame | None:
        return None

    def annotators(self, found: Found) -> pd.DataFrame | None:
        return None

    def reviewers(self, found: Found) -> pd.DataFrame | None:
        return None


class ClassJudge(Judge[Fit, ClassFindings]):
    """Where the truth is one of some classes, reviews correct the findings in one way."""

    named_sources: bool = False

    @abstractmethod
    def fit(self, reviews: Reviews | None) -> Fit:
        """Weigh the sources against the features. Reviews may pin the sources down."""

    @abstractmethod
    def findings(self, fit: Fit) -> ClassFindings:
        """Before reviews correct them."""

    @abstractmethod
    def evidence(self, fit: Fit) -> Evidence:
        """What those findings rest on, for reviews to weigh again."""

    def read_reviews(self, reviewed: Any) -> Reviews | None:
        return check_reviewed_labels(reviewed, self.said.classes, len(self.item))

    @cached_property
    def unreviewed(self) -> Fit:
        return self.fit(None)

    def judge(self, reviewed: Any) -> tuple[Fit, ClassFindings]:
        if (reviews := self.read_reviews(reviewed)) is None:
            return self.unreviewed, self.findings(self.unreviewed)
        weighing = Weighing(self.evidence(self.unreviewed), reviews)
        trusted = weighing.with_trust()
        fit = self.fit(trusted) if trusted.final.any() else self.unreviewed
        if fit is not self.unreviewed:
            weighing = Weighing(self.evidence(fit), reviews)
        return fit, rejudge(self.findings(fit), weighing, self.strata)

    def last_columns(self, found: ClassFindings) -> dict[str, NDArray[Any]]:
        return {} if found.p_stray is None else {"p_stray": found.stray_proba, "stray": found.stray}

    def problems(self, found: ClassFindings) -> list[Problem]:
        return [strays(found), *([] if self.twins is None else [twin_classes(found, self.twins)])]

    def reviewers(self, found: ClassFindings) -> pd.DataFrame | None:
        if found.reviews is None or np.all(found.reviews.reviewer == ""):
            return None
        named = found.reviews[found.reviews.reviewer != ""]
        table = annotator_table(named.said, found.posterior, self.class_names(found.classes))
        return table.rename_axis("reviewer")

    def annotators(self, found: ClassFindings) -> pd.DataFrame | None:
        if not self.named_sources:
            return None
        said = self.said.recoded(found.classes, found.codes_of(self.said.classes))
        by_item = found.posterior[np.unique(self.item, return_index=True)[1]]
        return self.source_table(said, by_item, found)

    def source_table(
        self, said: Observations, by_item: Posterior, found: ClassFindings
    ) -> pd.DataFrame:
        checked = found.reliable or found.reviewed is not None
        return annotator_table(said, by_item, self.class_names(found.classes), checked)


def index_of(data: Any) -> pd.Index | None:
    return data.index if isinstance(data, pd.DataFrame | pd.Series) else None
