"""The table whose rows are paired, which may hold records for a matcher."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from noisymetric.columns.cells import quote
from noisymetric.columns.frames import Table
from noisymetric.columns.kinds import EMPTY, KINDS, TEXT
from noisymetric.core.warn import warn
from noisymetric.io.dataset import Dataset, read_dataset
from noisymetric.io.features import column_kind, expand_kinds, expand_names
from noisymetric.io.records import RecordFiles, record_kinds
from noisymetric.learners.catalog import MATCHER, find_method
from noisymetric.learners.matching.codes import CODES, code_kind
from noisymetric.learners.matching.matcher import Matcher
from noisymetric.options import Options

OF_RECORDS = ("source", "other", "columns", "duplicates_in", "match")
"""The options that only a matcher takes."""


def asks_for_matcher(options: Options) -> bool:
    named = options.method is not None and find_method(options.method) is MATCHER
    return named or not {*OF_RECORDS, "matcher"}.isdisjoint(options.evidence)


def _check_unpaired(files: RecordFiles, options: Options, compared: list[str]) -> None:
    sheet, ignored = files.sheet, expand_names(files.sheet, options.ignore, "--ignore")
    lone = [n for n in files.unpaired if n not in ignored and column_kind(sheet, n) != EMPTY]
    advice = f"Only one file has {quote(lone)}. --columns LEFT=RIGHT pairs two columns"
    if lone and not compared:
        raise ValueError(f"The files have no column in common to compare. {advice}.")
    if lone and not options.features:
        warn(f"{advice}; the others are not compared.")


@dataclass(frozen=True)
class Ends:
    """The rows that pairs join."""

    data: Dataset
    files: RecordFiles | None
    """If they are records. Unless the options say, they are if they have text."""

    @classmethod
    def read(cls, table: Path, options: Options) -> Self:
        files, sure = RecordFiles.read(table, options), asks_for_matcher(options)
        sheet, barred = files.sheet, find_method(options.method or MATCHER.name) is not MATCHER
        if sheet.matrix is not None and sure:
            raise ValueError(f"A matcher compares named columns, which {table} lacks.")
        if sure and barred:
            flag = next(name for name in options.evidence if name in (*OF_RECORDS, "matcher"))
            raise ValueError(f"--{flag.replace('_', '-')} serves the matcher. Leave out --method.")
        texts, codes = dict[str, str](), dict[str, str]()
        if sheet.matrix is None and not barred:
            chosen = expand_kinds(sheet, options.chosen_kinds, (*KINDS, *CODES))
            names = [name for name in files.wanted(options) if name != files.id_name]
            _check_unpaired(files, options, names)
            if (texts := record_kinds(sheet, names, chosen, sure)) or sure:
                found = {n: chosen.get(n) or code_kind(n, sheet.columns[n]()) for n in names}
                codes = {name: kind for name, kind in found.items() if kind and kind in CODES}
            # As text, their cells reach the matcher as they were typed.
            kinds = texts | chosen | dict.fromkeys(codes, TEXT)
            options = replace(options, kinds=(*(f"{n}={kind}" for n, kind in kinds.items()),))
        options = replace(options, id=files.id_name, ignore=(*options.ignore, *files.unpaired))
        data = read_dataset(table, options, opened=sheet, group=files.source_name)
        kinds = {name: codes.get(name, kind) for name, kind in data.kinds.items()}
        return cls(replace(data, labels=None, kinds=kinds), files if sure or texts else None)

    def for_matcher(self, options: Options) -> tuple[Matcher, Table, Any, list[str]]:
        """A matcher to fit, the records, their sources, and those with duplicates."""
        data, files = self.data, self.files
        assert data.table is not None
        assert files is not None
        columns = {n: cells for n, cells in data.table.columns.items() if n not in data.left_out}
        models = options.text_model, options.picture_model
        matcher = Matcher(*models, device=options.device, random_state=options.seed)
        codes = {name: kind for name, kind in data.kinds.items() if kind in CODES}
        records = Table(columns, data.table.kinds | codes, data.table.place, files.ids(data.rows))
        return matcher, records, files.sources(data.rows), files.duplicates_in
