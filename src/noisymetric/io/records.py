"""A table read as records, whose fields a matcher compares as they are."""

from collections.abc import Mapping, Sequence

from noisymetric.columns.frames import Table
from noisymetric.columns.kinds import BOOLEAN, CATEGORY, ROW_ID, TEXT, holds_codes
from noisymetric.core.arrays import Ints
from noisymetric.io.encoding import read_as_known
from noisymetric.io.features import column_kind
from noisymetric.io.sheet import Sheet


def record_kinds(
    sheet: Sheet, names: Sequence[str], chosen: Mapping[str, str], sure: bool
) -> dict[str, str]:
    """The columns among ``names`` that are text. Codes such as part numbers are no features, but
    they do tell records apart, so they are among them if any real text is, or if these are ``sure``
    to be records."""
    kinds = {name: chosen.get(name) or column_kind(sheet, name) for name in names}
    codes = [n for n in names if kinds[n] == ROW_ID and holds_codes(n, sheet.columns[n]())]
    texts = [name for name in names if kinds[name] == TEXT]
    return dict.fromkeys(texts + codes if texts or sure else [], TEXT)


def read_records(
    sheet: Sheet, kinds: Mapping[str, str], missing: str | None, decimal: str | None
) -> tuple[Table, Ints]:
    """Those of the columns ``kinds`` that the sheet has, and the rows that are kept."""
    known_as = {name: own for own in kinds if (name := sheet.match(own))}
    if not known_as:
        sheet.find(next(iter(kinds)), "the model")
    # Yes and no stay words, so that a third answer reaches the model.
    as_read = {n: CATEGORY if kinds[own] == BOOLEAN else kinds[own] for n, own in known_as.items()}
    return read_as_known(sheet, as_read, known_as, missing, decimal)
