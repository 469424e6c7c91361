"""How transform, predict, search and match answer: with a table, or with a summary of the file."""

import io
import sys
from pathlib import Path
from typing import Any

from noisymetric.cli.console import end_progress


def check_answer(output: Path | None, as_json: bool) -> None:
    """Refuse, before any work, to print both a table and JSON."""
    if output is None and as_json:
        raise ValueError("--json prints the summary, so the table needs a file: add -o FILE.")


def print_table(table: Any) -> None:
    """Print ``table`` as CSV."""
    from noisymetric.io.formats.text import write_csv

    end_progress()
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")
    write_csv(table, sys.stdout)
