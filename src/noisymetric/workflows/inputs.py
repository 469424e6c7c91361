"""What a workflow learns from: labels, votes or pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import pandas as pd

from noisymetric.columns.kinds import ROW_ID
from noisymetric.core.warn import warn
from noisymetric.io.dataset import Dataset
from noisymetric.io.features import expand_kinds, expand_names
from noisymetric.io.formats import holds_pictures, read_sheet
from noisymetric.io.pairs import MarkedPairs, read_pairs
from noisymetric.io.records import record_kinds
from noisymetric.learners.catalog import MATCHER, Method
from noisymetric.workflows.crowd_inputs import VoteReader
from noisymetric.workflows.methods import choose_method
from noisymetric.workflows.paths import File, optional_path
from noisymetric.workflows.reading import Encoding, Reading, as_list

NOTHING_TO_LEARN = (
    "Say what to learn from: --label COLUMN or --pairs FILE; for a crowd, --votes FILE. To match "
    "records without any marks, start with review --method matcher."
)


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
            warn(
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
    triplets: Path | None
    source: str | None
    keep_case: bool
    matching: bool | None = None
    """Whether pairs are of records, for a matcher. By default they are if the table has text."""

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
        *,
        triplets: File | None = None,
        source: str | None = None,
        keep_case: bool = False,
    ) -> Self:
        files = optional_path(label_file), optional_path(pairs)
        return cls(
            label,
            *files,
            group,
            as_list(annotator),
            optional_path(votes),
            gold,
            optional_path(triplets),
            source,
            keep_case,
        )

    def __post_init__(self) -> None:
        others = self.label, self.label_file, self.pairs, self.group, self.votes, self.source
        if self.triplets is not None and (any(others) or len(self.annotator) > 1):
            raise ValueError("--triplets goes alone, or with one column for --annotator.")
        if self.source is not None and not (self.pairs or self.is_blank):
            raise ValueError("--source serves the matching of records, so it needs --pairs.")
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
        return not (self.pairs or self.triplets) and bool(self.votes or self.annotator)

    @property
    def is_blank(self) -> bool:
        """Whether there is nothing to learn from, unless the table is a folder."""
        return self.label is None and not (any(self.files) or self.annotator)

    @property
    def kind(self) -> Literal["labels", "pairs", "triplets"]:
        return "triplets" if self.triplets else "pairs" if self.pairs else "labels"

    def for_method(self, name: str | None) -> tuple[Self, Method]:
        """A method that is named says whether pairs are of records."""
        # With nothing to learn from yet, a matcher proposes pairs of its own.
        proposes = self.is_blank and (name or "").casefold() == MATCHER.name
        chosen = choose_method(name, "pairs" if proposes else self.kind)
        return replace(self, matching=None if name is None else chosen is MATCHER), chosen

    @property
    def files(self) -> list[Path | None]:
        return [self.pairs, self.label_file, self.votes, self.triplets]

    @property
    def pair_annotator(self) -> str | None:
        return next(iter(self.annotator), None)

    def read_ends(self, table: File, reading: Reading, encoding: Encoding) -> Dataset:
        """The table whose rows are paired."""
        sheet = read_sheet(Path(table), reading.encoding, reading.sheet, as_list(reading.features))
        source, texts = self.source and sheet.find(self.source, "--source"), {}
        options, matching = encoding.options, self.matching or source is not None
        if sheet.matrix is not None and matching:
            raise ValueError(f"A matcher compares named columns, which {table} lacks.")
        if source is not None and self.matching is False:
            raise ValueError("--source serves the matcher. Leave out --method.")
        if sheet.matrix is None and self.matching is not False:
            chosen = expand_kinds(sheet, encoding.kinds or {})
            unused = [*expand_names(sheet, as_list(reading.ignore), "--ignore"), source]
            names = expand_names(sheet, as_list(reading.features), "--features") or sheet.columns
            unused += [reading.id and sheet.match(reading.id)]
            texts = record_kinds(sheet, [n for n in names if n not in unused], chosen, matching)
            options["kinds"] = texts | chosen
        data = reading.read(table, opened=sheet, group=source, **options)
        return replace(data, labels=None, as_records=matching or bool(texts))

    def read(
        self, table: File, reading: Reading, encoding: Encoding
    ) -> tuple[Dataset, MarkedPairs | None]:
        """The table with its labels or votes, or the table and its pairs. A folder has labels of
        its own."""
        if self.by_votes:
            reader = VoteReader(
                reading, encoding, self.annotator, self.label, self.gold, self.group, self.keep_case
            )
            return reader.read(Path(table), self.votes), None
        in_folders = holds_pictures(Path(table))
        if self.is_blank and (self.matching or not in_folders):
            raise ValueError(NOTHING_TO_LEARN)
        if self.pairs is None:
            roles = {"label": self.label, "label_file": self.label_file, "group": self.group}
            data = reading.read(table, keep_case=self.keep_case, **roles, **encoding.options)
            if data.labels is None:
                raise ValueError(f"{table} needs a subfolder for each class, or --label-file.")
            _note_repeated_ids(data)
            return data, None
        data = self.read_ends(table, reading, encoding)
        return data, read_pairs(
            self.pairs,
            data,
            by_id=reading.id is not None or in_folders,
            encoding=reading.encoding,
            drop=reading.missing == "drop",
            annotator=self.pair_annotator,
            label=self.label,
        )
