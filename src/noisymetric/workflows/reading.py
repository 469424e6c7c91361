"""How a workflow reads a table, and makes numbers of its columns."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

from noisymetric.core.validation import check_option
from noisymetric.io.dataset import Dataset, read_dataset
from noisymetric.learners.table_encoder import TableEncoder
from noisymetric.workflows.paths import File

Missing: TypeAlias = Literal["drop", "median"] | None
Decimal: TypeAlias = Literal["point", "comma"] | None


def as_list(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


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
        options.update(ignore=as_list(self.ignore), features=as_list(self.features))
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
