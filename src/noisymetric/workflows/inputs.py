"""What a workflow learns from: labels, votes or pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from noisymetric.columns.kinds import ROW_ID
from noisymetric.io.dataset import Dataset
from noisymetric.io.folders import is_folder
from noisymetric.io.pairs import MarkedPairs, read_pairs
from noisymetric.io.sheet import notify
from noisymetric.workflows.crowd_inputs import VoteReader
from noisymetric.workflows.paths import File, optional_path
from noisymetric.workflows.reading import Encoding, Reading, as_list


def table_or_votes(table: File | None, votes: File | None) -> Path:
    """Without a table, the file of votes stands for it."""
    if (path := votes if table is None else table) is None:
        raise ValueError("Name a table to read, or a file of votes with --votes.")
    return Path(path)


def _note_repeated_ids(data: Dataset) -> None:
    ids = [name for name, why in data.left_out.items() if why == ROW_ID]
    for name in [data.id_name] if data.id_name else ids[:1]:
        cells = pd.Series(data.sheet.text(name))
        if repeats := int((cells.duplicated() & (cells != "")).sum()):
            notify(
                f"{data.sheet.path}: {repeats:,} rows repeat an earlier row's {name!r}. If they "
                "are several votes on one item, say who gave each with --annotator COLUMN."
            )


@dataclass(frozen=True)
class Supervision:
    label: str | None
    label_file: Path | None
    pairs: Path | None
    group: str | None
    annotator: list[str]
    votes: Path | None
    gold: str | None

    @classmethod
    def of(
        cls,
        label: str | None,
        label_file: File | None,
        pairs: File | None,
        group: str | None,
        annotator: Sequence[str],
        votes: File | None = None,
        gold: str | None = None,
    ) -> Self:
        files = optional_path(label_file), optional_path(pairs)
        return cls(label, *files, group, as_list(annotator), optional_path(votes), gold)

    def __post_init__(self) -> None:
        labelled = self.label_file is not None or (self.label is not None and not self.annotator)
        if labelled and self.pairs is not None:
            raise ValueError(
                "Give labels or --pairs, not both. --ignore leaves a column of labels out."
            )
        if self.group is not None and self.pairs is not None:
            raise ValueError(
                "--group works with labels, not with --pairs. --ignore leaves a column out."
            )
        if self.pairs is not None and (self.votes is not None or len(self.annotator) > 1):
            raise ValueError("Votes on pairs go in --pairs, with one column for --annotator.")
        if self.by_votes and self.label_file is not None:
            raise ValueError("Give a file of votes with --votes, not with --label-file.")
        if self.gold is not None and not self.by_votes:
            raise ValueError("--gold goes with votes on items: --votes FILE or --annotator COLUMN.")

    @property
    def by_votes(self) -> bool:
        return self.pairs is None and (self.votes is not None or bool(self.annotator))

    @property
    def files(self) -> list[Path | None]:
        return [self.pairs, self.label_file, self.votes]

    @property
    def pair_annotator(self) -> str | None:
        return next(iter(self.annotator), None)

    def read(
        self, table: File, reading: Reading, encoding: Encoding
    ) -> tuple[Dataset, MarkedPairs | None]:
        """The table with its labels or votes, or the table and its pairs. A folder has labels of
        its own."""
        if self.by_votes:
            reader = VoteReader(
                reading, encoding, self.annotator, self.label, self.gold, self.group
            )
            return reader.read(Path(table), self.votes), None
        in_folders = is_folder(Path(table))
        if not (self.label is not None or self.label_file or self.pairs or in_folders):
            raise ValueError(
                "Say what to learn from: --label COLUMN or --pairs FILE; for a crowd, --votes FILE."
            )
        if self.pairs is None:
            roles = {"label": self.label, "label_file": self.label_file, "group": self.group}
            data = reading.read(table, **roles, **encoding.options)
            if data.labels is None:
                raise ValueError(f"{table} needs a subfolder for each class, or --label-file.")
            _note_repeated_ids(data)
            return data, None
        data = replace(reading.read(table, **encoding.options), labels=None)
        return data, read_pairs(
            self.pairs,
            data,
            by_id=reading.id is not None or in_folders,
            encoding=reading.encoding,
            drop=reading.missing == "drop",
            annotator=self.pair_annotator,
            label=self.label,
        )
