"""What `apply` makes of votes, which stay as they were given: a table with a label an item."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from noisymetric.decisions.file import REMOVE, Decision
from noisymetric.decisions.standing import Decided, is_disputed
from noisymetric.decisions.targets import Target
from noisymetric.io.formats import WRITERS
from noisymetric.io.write import write_table


@dataclass(frozen=True, kw_only=True)
class FinalLabels(Target):
    result = "each item's final label"

    decided: Decided
    consensus: Callable[[], pd.DataFrame]
    """The columns `label`, `label_from` and `confidence`, by position among the items."""

    def check_output(self, output: Path) -> None:
        if output.suffix.lower() not in WRITERS:
            raise ValueError(f"The name of the output {output} must end in {' or '.join(WRITERS)}.")

    def write(self, made: Mapping[int, Decision], sure: Mapping[int, float], output: Path) -> None:
        """What a person or the model has decided wins. A disputed item keeps its majority."""
        cases, table = self.cases, self.consensus().reindex(self.cases.rows)
        disputed = [at for at, all_of in self.decided.items() if is_disputed(all_of)]
        fixed = {at: (cases.given[at], "disputed") for at in disputed}
        fixed |= {at: (o.corrected, "model" if at in sure else "review") for at, o in made.items()}
        for at, (label, basis) in fixed.items():
            confidence = table.at[at, "confidence"] if table.at[at, "label"] == label else np.nan
            table.loc[at] = label, basis, sure.get(at, confidence)
        heading = next(iter(cases.headings), "row")
        table.insert(0, "id" if heading in table else heading, (*cases.names, cases.rows)[0])
        removed = [at for at, one in made.items() if one.action == REMOVE]
        write_table(table.drop(index=removed).round({"confidence": 6}), output)
