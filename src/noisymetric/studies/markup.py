"""A table of text, written as Markdown or as LaTeX. Every cell stays text in both."""

import re
from dataclasses import dataclass, field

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


def _cells(table: TextTable, latex: bool) -> list[list[str]]:
    escape, bold = (escape_latex, "\\textbf{{{}}}") if latex else (escape_markdown, "**{}**")
    return [
        [
            (bold if (i, j) in table.bold else "{}").format(escape(cell))
            for j, cell in enumerate(row)
        ]
        for i, row in enumerate(table.rows)
    ]


def markdown(table: TextTable) -> str:
    head, *body = _cells(table, latex=False)
    rule = ["---"] + ["---:"] * (len(head) - 1)
    lines = [f"| {' | '.join(row)} |" for row in (head, rule, *body)]
    return "\n".join([f"## {escape_markdown(table.title)}", "", *lines])


def latex(table: TextTable) -> str:
    """A ``table`` environment that needs the packages booktabs and adjustbox."""
    head, *body = (" & ".join(row) + r" \\" for row in _cells(table, latex=True))
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{escape_latex(table.title)}}}",
            rf"\begin{{adjustbox}}{{max width=\linewidth}}\begin{{tabular}}"
            rf"{{l{'r' * (len(table.rows[0]) - 1)}}}",
            r"\toprule",
            head,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}\end{adjustbox}",
            r"\end{table}",
        ]
    )
