"""Text in a CSV file that a spreadsheet would run as a formula stands behind an apostrophe."""

import re

from noisymetric.columns.cells import is_number

_FORMULA = re.compile(r"'*([-=+@\t\r].+)", re.S)


def _needs_apostrophe(text: str) -> bool:
    """Text that already begins with apostrophes gets one more, so that reading undoes just that."""
    found = _FORMULA.fullmatch(text)
    return found is not None and not is_number(found[1])


def defuse(text: str) -> str:
    return f"'{text}" if _needs_apostrophe(text) else text


def restore(text: str) -> str:
    """The text that `defuse` was given."""
    return text[1:] if text.startswith("'") and _needs_apostrophe(text) else text
