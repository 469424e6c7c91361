"""A table of text, written for a terminal, as Markdown or as LaTeX. Every cell stays text."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from tabulate import tabulate

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "±": r"$\pm$",
    "†": r"$\dagger$",
}
_ENVIRONMENT = r"""\begin{table}[htbp]
\centering
\caption{%s}
\begin{adjustbox}{max width=\linewidth}\begin{tabular}{%s}
\toprule
%s
\midrule
%s
\bottomrule
\end{tabular}\end{adjustbox}
\end{table}"""


@dataclass(frozen=True)
class TextTable:
    """The first of ``rows`` is the heading. ``bold`` holds (row, column) places."""

    title: str
    rows: list[list[str]]
    bold: set[tuple[int, int]] = field(default_factory=set)


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(text.split()))


def escape_latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))


def _cells(table: TextTable, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    cells = [list(map(escape, row)) for row in table.rows]
    for i, j in table.bold:
        cells[i][j] = bold % cells[i][j]
    return cells


def _laid_out(rows: list[list[str]], **options: Any) -> str:
    aligned = ["left"] + ["right"] * (len(rows[0]) - 1)
    return str(tabulate(rows, colalign=aligned, disable_numparse=True, **options))


def plain(table: TextTable) -> str:
    return _laid_out(table.rows, tablefmt="plain")


def markdown(table: TextTable) -> str:
    body = _laid_out(_cells(table, escape_markdown, "**%s**"), headers="firstrow", tablefmt="pipe")
    return f"## {escape_markdown(table.title)}\n\n{body}"


def latex(table: TextTable) -> str:
    """A ``table`` environment that needs the packages booktabs and adjustbox."""
    head, *body = (" & ".join(row) + r" \\" for row in _cells(table, escape_latex, r"\textbf{%s}"))
    columns = "l" + "r" * (len(table.rows[0]) - 1)
    return _ENVIRONMENT % (escape_latex(table.title), columns, head, "\n".join(body))
