"""Reading a workflow's files, and saying what they held."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from noisymetric.columns.pretrained import TEXT_MODEL
from noisymetric.core.validation import check_option
from noisymetric.io.dataset import Dataset, read_dataset
from noisymetric.io.folders import is_folder
from noisymetric.io.pairs import MarkedPairs, read_pairs
from noisymetric.learners.table_encoder import TableEncoder
from noisymetric.workflows.paths import File

Missing: TypeAlias = Literal["drop", "median"] | None
Decimal: TypeAlias = Literal["point", "comma"] | None


@dataclass(frozen=True)
class Reading:
    """How to read a file (see docs/file-formats.md)."""

    id: str | None
    ignore: Sequence[str]
    features: Sequence[str]
    missing: Missing
    encoding: str
    decimal: Decimal
    sheet: str | None

    def __post_init__(self) -> None:
        check_option("missing", self.missing, (None, "drop", "median"))
        check_option("decimal", self.decimal, (None, "point", "comma"))

    def read(self, path: File, **more: Any) -> Dataset:
        """`read_dataset` with these options and ``more`` of its arguments, such as ``label``."""
        options = asdict(self)
        for name in ("ignore", "features"):
            if isinstance(options[name], str):
                options[name] = [options[name]]
        return read_dataset(path, **options, **more)


@dataclass(frozen=True)
class Encoding:
    """How columns become numbers (see docs/columns.md)."""

    kinds: Mapping[str, str] | None
    text_model: str | None
    picture_model: str | None
    device: str | None

    @property
    def options(self) -> dict[str, Any]:
        """For `Reading.read`."""
        encoder = TableEncoder(self.text_model, self.picture_model, device=self.device)
        return {"kinds": self.kinds, "encoder": encoder}


@dataclass(frozen=True)
class Supervision:
    """What to learn from: labels or pairs, but not both."""

    label: str | None
    label_file: Path | None
    pairs: Path | None
    group: str | None

    def __post_init__(self) -> None:
        labelled = self.label is not None or self.label_file is not None
        if labelled and self.pairs is not None:
            raise ValueError(
                "Give labels or --pairs, not both. --ignore leaves a column of labels out."
            )
        if self.group is not None and self.pairs is not None:
            raise ValueError(
                "--group works with labels, not with --pairs. --ignore leaves a column out."
            )

    def read(
        self, table: File, reading: Reading, encoding: Encoding
    ) -> tuple[Dataset, MarkedPairs | None]:
        """The table with its labels, or the table and its pairs. A folder has labels of its own."""
        in_folders = is_folder(Path(table))
        if not (self.label is not None or self.label_file or self.pairs or in_folders):
            raise ValueError("Say what to learn from: --label COLUMN or --pairs FILE.")
        roles = {"label": self.label, "label_file": self.label_file, "group": self.group}
        data = reading.read(table, **roles, **encoding.options)
        if self.pairs is None:
            if data.labels is None:
                raise ValueError(f"{table} needs a subfolder for each class, or --label-file.")
            return data, None
        data = replace(data, labels=None)
        by_id, drop = reading.id is not None or in_folders, reading.missing == "drop"
        return data, read_pairs(self.pairs, data, by_id=by_id, encoding=reading.encoding, drop=drop)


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

    @property
    def recommended_text_model(self) -> str | None:
        """A model to try, if some text was read without one."""
        texts = {name for name, kind in self.kinds.items() if kind == "text"}
        return TEXT_MODEL if texts - self.models.keys() else None

    @property
    def judged(self) -> int:
        """How many labels or marks there are."""
        return self.pairs or self.rows - self.unlabelled_rows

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
            classes=len(set(data.y) - {""}) if labelled else None,
            unlabelled_rows=n - int(data.has_label.sum()) if labelled else n,
            pairs=None if marked is None else len(marked.similar),
            marked_same=0 if marked is None else int(marked.similar.sum()),
            groups=None if groups is None else len(set(groups) - {None}),
            kinds=data.kinds,
            models=data.encoder.models_ if data.encoder else {},
        )
