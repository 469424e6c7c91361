"""A `Task` holds all that is particular to one kind of evidence, from its files to its answers.

The workflows call only what is declared here and in `tasks.reviewable`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd

from noisymetric.decisions.file import Decisions
from noisymetric.decisions.standing import Decided
from noisymetric.engine.audit import Audit
from noisymetric.engine.copies import Copies
from noisymetric.io.dataset import Dataset
from noisymetric.learners.catalog import METHODS, Method, find_method
from noisymetric.learners.devices import check_device, on_device
from noisymetric.options import Options
from noisymetric.tasks.compare import Comparison
from noisymetric.tasks.contents import Contents
from noisymetric.tuning.lesson import Teach
from noisymetric.wording import Line, Words

NOTHING_TO_LEARN = (
    "Say what to learn from: --label COLUMN or --pairs FILE; for a crowd, --votes FILE; or "
    "--tags or --number COLUMN. To match records without any marks, start with review "
    "--match."
)
_OUT_OF_PLACE = {
    "source": "--source serves the matching of records, so it needs --pairs.",
    "other": "A second file of records serves matching, so it takes --pairs or no labels at all.",
    "order": "--order goes with one grade a row: --label COLUMN, without votes.",
    "gold": "--gold goes with votes on items: --votes FILE or --annotator COLUMN.",
    "proba": (
        "--proba holds the probabilities of classes, so it needs labels, not --pairs, --triplets "
        "or votes."
    ),
}


@dataclass(frozen=True)
class Fitted:
    model: Any
    audit: Audit | None
    """The one that the model has learned from, if any."""
    compare: Callable[[], Comparison]
    drawn: bool = False
    """Whether the model's noise is that of pairs or triplets which it drew for itself."""


@dataclass(frozen=True, eq=False)
class Task(ABC):
    """The files of one run, as they were read. A case is a row of the audit's table."""

    words: ClassVar[Words]
    takes: ClassVar[tuple[str, ...]]
    """Its options among `Options.evidence`."""
    refusals: ClassVar[Mapping[str, str]] = {}
    """What to say of others."""
    default_method: ClassVar[str]

    options: Options
    data: Dataset
    decided: Decided = field(default_factory=dict, kw_only=True)
    """By position in the file that they correct."""
    reviewed: pd.DataFrame | None = field(default=None, kw_only=True)
    """The reviews and gold labels, as `Audit.review` takes them."""

    # Before any file is read

    @classmethod
    @abstractmethod
    def claims(cls, table: Path, options: Options) -> bool:
        """Whether the options ask for this kind."""

    @classmethod
    def check(cls, options: Options) -> None:
        """Refuse options that do not go together, and a method or device that will not serve."""
        for name in (name for name in options.evidence if name not in cls.takes):
            other = f"--{name.replace('_', '-')} does not go with {cls.words.kind}."
            raise ValueError({**_OUT_OF_PLACE, **cls.refusals}.get(name, other))
        check_device(options.device, cls.named_method(options).build())

    @classmethod
    def named_method(cls, options: Options) -> Method:
        method, kind = find_method(options.method or cls.default_method), cls.words.kind
        if not cls.is_learned_by(method):
            able = ", ".join(one.name for one in METHODS.values() if cls.is_learned_by(one))
            flag = kind if hasattr(options, kind) else cls.takes[0]
            raise ValueError(
                f"{method.name} does not learn from {kind}. With --{flag}, choose from {able}."
            )
        return method

    @classmethod
    def is_learned_by(cls, method: Method) -> bool:
        return not method.numbers

    @classmethod
    @abstractmethod
    def check_audit(cls, options: Options) -> None:
        """Refuse a method that learns but does not audit."""

    @classmethod
    def names_annotators(cls, options: Options) -> bool:
        return bool(options.annotator or options.votes)

    # Reading

    @classmethod
    @abstractmethod
    def read(cls, table: Path, options: Options) -> Self: ...

    @classmethod
    def open(cls, table: Path, options: Options, decisions: Decisions) -> Self:
        return cls.read(table, options)

    @property
    def method(self) -> Method:
        return self.named_method(self.options)

    @property
    def X(self) -> Any:
        return on_device(self.data.X, self.options.device)

    @property
    def contents(self) -> Contents:
        return Contents.of(self.data)

    # Answers

    @abstractmethod
    def audit(self) -> Audit: ...

    @abstractmethod
    def listed(self, audit: Audit) -> pd.DataFrame:
        """Every case of the file, the most suspect first."""

    @abstractmethod
    def fit(self, metric_only: bool) -> Fitted: ...

    def teacher(self) -> Teach:
        """For an encoder of the rows' texts."""
        raise ValueError(
            f"An encoder is tuned on labels, pairs, clicks or triplets, not on {self.words.kind}."
        )

    def copies(self, audit: Audit) -> Copies | None:
        training, ids = audit.judge.training, self.data.row_names()[1][self.data.rows]
        return None if training is None else Copies.of(training, ids)

    def remarks(self, audit: Audit) -> list[Line]:
        """For a summary."""
        return []

    def record_in(self, model: Any) -> None:
        """Let a model that was fitted on `X` take rows like the file's."""
        self.data.record_in(model)
