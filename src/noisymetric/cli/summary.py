"""A command's summary, gathered once for people and for scripts."""

import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from noisymetric.cli.console import summarise
from noisymetric.wording import Line

if TYPE_CHECKING:
    from noisymetric.tasks.contents import Contents


_WIDTH, _NAMES = 88, 24


@dataclass
class Summary:
    """Headed lines, and the same facts by name."""

    lines: list[tuple[str, str]] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)

    def add(self, heading: str, text: str, **facts: Any) -> None:
        self.lines.append((heading, text))
        self.facts.update(facts)

    def extend(self, lines: list[Line]) -> None:
        for line in lines:
            self.add(line.heading, line.text, **line.facts)

    def explain(self, text: str) -> None:
        """A paragraph under the last heading."""
        self.lines += [("", line) for line in textwrap.wrap(text, _WIDTH)]

    def _add_kinds(self, data: "Contents") -> None:
        """A line for each kind of column."""
        self.facts.update(columns=data.kinds, models=data.models)
        groups: dict[str, list[str]] = {}
        for name, kind in data.kinds.items():
            how = data.models.get(name, "character n-grams" if kind == "text" else None)
            groups.setdefault(f"{kind} ({how})" if how else kind, []).append(name)
        for at, (kind, names) in enumerate(groups.items()):
            ends = names if len(names) <= _NAMES else [*names[:4], "...", *names[-3:]]
            lines = textwrap.wrap(f"{kind}: {', '.join(ends)}", _WIDTH)
            self.add("" if at else "Features", lines[0])
            self.lines += [("", line) for line in lines[1:]]

    def recommend_text_model(self, data: "Contents") -> None:
        if model := data.recommended_text_model:
            self.add("Tip", "For English text, a pretrained model often does better:")
            self.add("", f"--text-model {model}, after pip install 'noisymetric[embed]'")

    def add_input(self, data: "Contents") -> None:
        """What was read, and what was left out."""
        self.extend([data.line])
        self._add_kinds(data)
        self.extend(data.more)
        if data.left_out:
            shown = [f"{name} ({why})" for name, why in list(data.left_out.items())[:8]]
            more = len(data.left_out) - len(shown)
            self.add("Left out", ", ".join(shown) + (f" and {more:,} more" if more else ""))

    def add_output(self, path: Path, what: str, key: str = "output") -> None:
        self.add("Wrote", f"{path}: {what}", **{key: str(path)})

    def show(self, as_json: bool) -> None:
        summarise(self.facts, self.lines, as_json)
