"""What the files of a workflow held."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from noisymetric.columns.kinds import TEXT
from noisymetric.io.dataset import Dataset
from noisymetric.options import TEXT_MODEL
from noisymetric.wording import Line, count


@dataclass(frozen=True)
class Contents:
    """What was read. ``classes`` is None without labels, and ``pairs`` without pairs."""

    path: Path
    rows: int
    dropped_rows: int
    features: int
    feature_names: list[str] | None
    left_out: dict[str, str]
    """Columns that are not features, with the reason."""
    id_name: str | None
    classes: int | None
    unlabelled_rows: int
    groups: int | None
    """How many groups are named, if a column names them."""
    kinds: dict[str, str]
    """How each feature column was read."""
    models: dict[str, str]
    """The pretrained model of each column that has one."""
    recommended_text_model: str | None
    """A model to try, if some text was read without one."""
    judged: int
    """How many labels or marks there are."""
    pairs: int | None = None
    split_name: str | None = None
    """The column of splits, which is no feature."""
    splits: dict[str, int] = field(default_factory=dict)
    """The rows in each."""
    label_noun: str = "label"
    group_noun: str = "group"
    answers_only: bool = False
    """Whether decisions are all that is learned from, so that nothing was given to be wrong."""
    other: Path | None = None
    """A second file of records."""
    counts: list[Line] = field(default_factory=list)
    """What its `line` says in the place of the classes."""
    more: list[Line] = field(default_factory=list)
    """For a summary: what was read besides the table."""

    @classmethod
    def of(cls, data: Dataset) -> Self:
        (n, d), groups = data.X.shape, data.groups_at(slice(None))
        labelled = 0 if data.labels is None else int(data.has_label.sum())
        models = data.encoder.models_ if data.encoder else {}
        plain_texts = {name for name, kind in data.kinds.items() if kind == TEXT} - models.keys()
        return cls(
            path=data.sheet.path,
            rows=n,
            dropped_rows=data.sheet.n_rows - n,
            features=len(data.kinds) or d,
            feature_names=data.feature_names,
            left_out=data.left_out,
            id_name=data.id_name,
            classes=None if data.labels is None else len(set(data.y) - {""}),
            unlabelled_rows=n - labelled,
            groups=None if groups is None else len(set(groups) - {None}),
            kinds=data.kinds,
            models=models,
            recommended_text_model=TEXT_MODEL if plain_texts else None,
            judged=labelled,
            split_name=data.split_name,
            splits={} if data.splits is None else dict(Counter(data.splits[data.rows])),
        )

    @property
    def line(self) -> Line:
        """For a summary: what the table held."""
        parts = [count(self.rows, "row"), count(self.features, "feature")]
        facts: dict[str, Any] = {"rows": self.rows, "features": self.features}
        facts.update(dropped_rows=self.dropped_rows)
        if self.classes is not None:
            blank = self.unlabelled_rows
            parts.append(count(self.classes, "class"))
            parts += [f"{count(blank, 'row')} without a {self.label_noun}"] if blank else []
            facts.update(classes=self.classes, unlabelled_rows=blank)
        for one in self.counts:
            parts += [one.text] if one.text else []
            facts.update(one.facts)
        if self.groups is not None:
            parts.append(count(self.groups, self.group_noun))
            facts.update(groups=self.groups)
        if self.splits:
            parts.append(f"{count(len(self.splits), 'split')} by {self.split_name!r}")
            facts.update(split_column=self.split_name, split_rows=self.splits)
        read = f"{self.path} and {self.other}" if self.other else self.path
        return Line("Read", f"{read}: {', '.join(parts)}", {**facts, "left_out": self.left_out})
