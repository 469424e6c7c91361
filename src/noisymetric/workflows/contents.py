"""What the files of a workflow held."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from noisymetric.columns.pretrained import TEXT_MODEL
from noisymetric.io.dataset import Dataset
from noisymetric.io.pairs import MarkedPairs
from noisymetric.report.wording import MAJORITY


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
    pairs: int | None
    marked_same: int
    groups: int | None
    """How many groups are named, if a column names them."""
    kinds: dict[str, str]
    """How each feature column was read."""
    models: dict[str, str]
    """The pretrained model of each column that has one."""

    noun: str = "label"
    """What is judged."""
    triplets: int | None = None
    as_records: bool = False
    """Whether the rows are records for a matcher. ``groups`` then counts their sources."""

    @property
    def recommended_text_model(self) -> str | None:
        """A model to try, if some text was read without one."""
        texts = {name for name, kind in self.kinds.items() if kind == "text"}
        return TEXT_MODEL if texts - self.models.keys() and not self.as_records else None

    @property
    def judged(self) -> int:
        """How many labels or marks there are."""
        return self.pairs or self.triplets or self.rows - self.unlabelled_rows

    @classmethod
    def of(cls, data: Dataset, marked: MarkedPairs | None = None) -> Self:
        (n, d), labelled = data.X.shape, data.labels is not None
        groups = data.groups_at(slice(None))
        return cls(
            path=data.sheet.path,
            rows=n,
            dropped_rows=data.sheet.n_rows - n,
            features=len(data.kinds) or d,
            feature_names=data.feature_names,
            left_out=data.left_out,
            id_name=data.id_name,
            classes=len(data.crowd.classes if data.crowd else set(data.y) - {""})
            if labelled
            else None,
            unlabelled_rows=n - int(data.has_label.sum()) if labelled else n,
            pairs=None if marked is None else len(marked.similar),
            marked_same=0 if marked is None else int(marked.similar.sum()),
            groups=None if groups is None else len(set(groups) - {None}),
            kinds=data.kinds,
            models=data.encoder.models_ if data.encoder else {},
            as_records=data.as_records,
            noun="mark" if marked else MAJORITY if data.crowd else "label",
        )
