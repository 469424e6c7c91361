"""A folder with tables for each split, as on the Hugging Face hub. It reads as one table."""

import re
import shutil
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain
from pathlib import Path

import numpy as np

from noisymetric.columns.cells import Cells, cell_text, quote
from noisymetric.columns.pictures import is_picture_name
from noisymetric.columns.roles import SPLIT, names_splits, split_in
from noisymetric.core.warn import warn
from noisymetric.datasets.listing import walk
from noisymetric.io.formats.card import OLD_CARD, README, configurations, record_sizes
from noisymetric.io.formats.format import Edits, Format, Request, check_new_folder
from noisymetric.io.formats.json_lines import JSON
from noisymetric.io.formats.parquet import PARQUET
from noisymetric.io.formats.text import TEXT
from noisymetric.io.sheet import Sheet, joined_cells, note_lacking

_SHARD = re.compile(r"(.+)-\d{5}-of-\d{5}.*")
_ORDER = {"train": 0, "validation": 1, "test": 2}
_SAVED = ("dataset_dict.json", "state.json")
"""What ``save_to_disk`` leaves."""
OWN_SPLIT = f"{SPLIT}_in_file"


def _format(file: Path) -> Format | None:
    """A metadata.csv describes the pictures beside it."""
    if file.stem == "metadata" or file.name == OLD_CARD:
        return None
    name = file.name.lower().removesuffix(".gz")
    return next((one for one in (PARQUET, JSON, TEXT) if name.endswith(one.suffixes)), None)


def _place(file: Path) -> tuple[str | None, Path]:
    """The split that a path within the folder speaks of, and the folder that has the splits."""
    if any("=" in name for name in file.parent.parts):  # the partitions of one table
        return None, file.parent
    shard = _SHARD.fullmatch(file.name)
    if shard and not split_in(file.parent.name):
        return shard[1], file.parent
    for above in reversed(file.parents):
        if split := split_in(above.name):
            return split, above.parent
    return split_in(file.name), file.parent


def _claims(folder: Path) -> bool:
    """Without a data set's card, pictures make it a folder of pictures."""
    if any((folder / name).is_file() for name in _SAVED):
        return True
    if PARQUET.claims_folder(folder):  # shards in 2023/ and 2024/ are one table
        places = [_place(file.relative_to(folder)) for file in walk(folder)]
        if len({home for _, home in places}) > 1 and not names_splits(s for s, _ in places):
            return False
    card, found = folder / README, False
    has_card = card.is_file() and card.read_bytes().startswith(b"---")
    for file in walk(folder):
        if is_picture_name(file.name) and not has_card:
            return False
        if one := _format(file):
            found |= bool(_place(file.relative_to(folder))[0]) or (has_card and one is PARQUET)
    return found or (has_card and any(map(_format, walk(folder))) and bool(configurations(folder)))


def _refuse_several(folder: Path, names: list[str]) -> None:
    if len(names) > 1:
        raise ValueError(
            f"{folder} holds several configurations: {quote(names)}. Name the folder that has the "
            "files of one, or put those in a folder of their own."
        )


def _by_names(folder: Path, tables: list[Path]) -> dict[Path, str]:
    """A Parquet file is data even if its name is of no known split. Other tables may be notes."""
    places = {file: _place(file.relative_to(folder)) for file in tables}
    known = {file: split for file, (split, _) in places.items() if split}
    others = [file for file in tables if file not in known and _format(file) is PARQUET]
    _refuse_several(folder, sorted({str(places[file][1]) for file in known or others}))
    if any(_format(file) is not PARQUET for file in known):
        return known
    return known | {file: file.stem if known else "train" for file in others}


def split_files(folder: Path) -> dict[Path, str]:
    """The split of each table: as the README says, or else by the names of files and folders."""
    if any((folder / name).is_file() for name in _SAVED):
        raise ValueError(
            f"{folder} was written by save_to_disk, whose files are not read. Open it with "
            "datasets.load_from_disk, and write each split with to_parquet('folder/train.parquet')."
        )
    tables, configs = sorted(filter(_format, walk(folder))), configurations(folder)
    _refuse_several(folder, list(configs))
    if configs:
        found: dict[Path, str] = {}
        for split, patterns in next(iter(configs.values())).items():
            inside = (re.sub(r"\*\*$", "**/*", one.lstrip("/")) for one in patterns)
            named = set(chain.from_iterable(map(folder.glob, inside)))
            if not (own := [file for file in tables if file in named]):
                warn(f"{folder} has no files of the split {split!r}, which its README names.")
            found |= dict.fromkeys(own, split)
    else:
        found = _by_names(folder, tables)
    if not found:
        raise ValueError(f"{folder} holds no tables of splits, such as train.parquet.")
    if len(kinds := {one.suffixes: f.name for f in found if (one := _format(f))}) > 1:
        names = quote(kinds.values())
        raise ValueError(f"{folder} has splits in several formats: {names}. Keep one kind.")
    if PARQUET.claims_folder(folder):  # saved decisions, pairs and labels count its rows so
        return {file: found[file] for file in sorted(found, key=Path.as_posix)}
    return dict(sorted(found.items(), key=lambda one: _ORDER.get(one[1], len(_ORDER))))


def _joined(parts: list[Sheet], name: str) -> Cells:
    """A column is empty in the files that lack it."""
    cells = [p.columns[name]() if name in p.columns else np.full(p.n_rows, None) for p in parts]
    return joined_cells(cells)


def _headings(part: Sheet) -> list[str]:
    """With vectors and structs under their own names, and not those of their entries."""
    whole = {entry: name for name, entries in part.vectors.items() for entry in entries}
    names = (whole.get(name, name) for name in [*part.columns, *part.vectors, *part.ragged])
    return [next((s for s in part.structs if n.startswith(f"{s}.")), n) for n in names]


def _read(folder: Path, request: Request) -> Sheet:
    files = split_files(folder)
    if others := [
        str(f.relative_to(folder)) for f in walk(folder) if _format(f) and f not in files
    ]:
        warn(f"{folder}: skipped {quote(sorted(others), 3)}, of no split.")
    one = _format(next(iter(files)))
    assert one is not None
    parts = [one.read(file, request) for file in files]
    note_lacking(folder, {part.path.relative_to(folder): _headings(part) for part in parts})
    starts = [0, *accumulate(part.n_rows for part in parts)]
    names = dict.fromkeys(name for part in parts for name in part.columns)
    columns = {name: partial(_joined, parts, name) for name in names}
    wholes = [replace(part, columns=part.structs) for part in parts]
    lists = [replace(part, columns=dict(part.ragged)) for part in parts]
    splits = [split for part in parts for split in [files[part.path]] * part.n_rows]
    whole = Sheet(
        folder,
        dict(columns),
        starts[-1],
        short_rows={
            start + row: name
            for part, start in zip(parts, starts, strict=False)
            for row, name in part.short_rows.items()
        },
        separator=parts[0].separator,
        vectors={name: entries for part in parts for name, entries in part.vectors.items()},
        index=[name for part in parts for name in part.index],
        class_names={name: known for part in parts for name, known in part.class_names.items()},
        listed_names={name: known for part in parts for name, known in part.listed_names.items()},
        ragged={name: partial(_joined, lists, name) for part in parts for name in part.ragged},
        structs={name: partial(_joined, wholes, name) for part in parts for name in part.structs},
        parts=parts,
    )
    own = whole.match(SPLIT)
    if own and len(set(splits)) == 1:  # the hub calls a data set without splits "train"
        return whole
    kept = {OWN_SPLIT if name == own else name: read for name, read in whole.columns.items()}
    if own and [*map(split_in, whole.text(own))] == [*map(split_in, splits)]:
        del kept[OWN_SPLIT]
    return replace(whole, columns={**kept, SPLIT: splits.copy}, split=SPLIT)


def _edits_of(part: Sheet, start: int, edits: Edits) -> Edits:
    own = edits.within(start, part.n_rows)
    needed = [edits.column] if own.labels else own.by_column
    if lacking := [name for name in needed if name not in {*part.columns, *part.vectors}]:
        raise ValueError(f"{part.path} has no column {lacking[0]!r} to hold a label.")
    if not own.labels:
        return replace(own, column=next(iter(needed or part.columns)))
    having = {text: row for row, text in enumerate(part.text(edits.column))}
    return replace(own, like={one: having[one] for one in {*own.labels.values()} & having.keys()})


def _patch(sheet: Sheet, edits: Edits, output: Path) -> None:
    """Files without an edit are copied as they are. Hidden folders, such as .git, are not."""
    folder, files = sheet.path, split_files(sheet.path)
    for file in chain(walk(folder), filter(Path.is_file, folder.glob(".*"))):
        (copy := output / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
        copy.chmod(file.stat().st_mode | 0o200)
    cells = np.asarray(sheet.columns[edits.column]() if edits.labels else [], object)
    edits = replace(edits, example=next(filter(cell_text, cells), None))
    start, sizes = 0, Counter[str]()
    for part in sheet.parts:
        own, copy = _edits_of(part, start, edits), output / part.path.relative_to(folder)
        start += part.n_rows
        sizes[files[part.path]] += part.n_rows - len(own.removed)
        if len(own.removed) == part.n_rows:
            copy.unlink()
        elif (own.labels or own.cells or own.removed) and (one := _format(part.path)):
            one.patch(part, own, copy)
    if emptied := [split for split, size in sizes.items() if not size]:
        raise ValueError(f"The decisions remove every row of the split {emptied[0]!r}.")
    if edits.removed:
        record_sizes(output, sizes)


SPLITS = Format((), _read, _patch, check_new_folder, claims_folder=_claims, typed=True)
