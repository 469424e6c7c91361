"""A table with several tags a row."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.core.arrays import Floats
from noisymetric.core.warn import warn
from noisymetric.engine.audit import Audit
from noisymetric.io.sheet import Sheet
from noisymetric.io.values import Reader
from noisymetric.learners.robust.tagger import RobustTagger
from noisymetric.options import Options
from noisymetric.supervision.tags import one_a_row, parse_tags, spell_tags
from noisymetric.tasks.contents import Contents
from noisymetric.tasks.tags.cells import read_tags
from noisymetric.tasks.tags.judge import TagJudge
from noisymetric.tasks.tags.view import TagView
from noisymetric.tasks.value_task import ValueTask
from noisymetric.wording import Line, count


def _commonest(rows: NDArray[Any]) -> str | None:
    return next(iter(Counter(chain(*rows)).most_common(1)), (None,))[0]


@dataclass(frozen=True, eq=False)
class TagTask(ValueTask):
    words, view_type = TagJudge.words, TagView
    model_type, judge_type = RobustTagger, TagJudge
    takes = ("tags", "label_file", "group", "split")
    measure = "first tag right by 5-NN"

    @classmethod
    def claims(cls, table: Path, options: Options) -> bool:
        return bool(options.tags)

    @classmethod
    def reader(cls, options: Options) -> Reader:
        return partial(read_tags, options)

    @classmethod
    def _read(cls, table: Path, options: Options, opened: Sheet | None) -> Self:
        task = super()._read(table, options, opened)
        sets = [*map(parse_tags, set(task.labels))]
        if max(map(len, sets)) < 2 < len(sets):
            warn(
                f"{table}: no row has more than one tag. Several must be in a list, or have ; , or "
                "| between them. If each row has one class, use --label."
            )
        return task

    def parsed(self, texts: NDArray[Any]) -> NDArray[Any]:
        sets = {text: parse_tags(text) if text else None for text in set(texts)}
        return one_a_row(sets[text] for text in texts)

    @property
    def contents(self) -> Contents:
        found, n = super().contents, len({*chain(*map(parse_tags, set(self.data.y)))})
        return replace(found, counts=[Line("", count(n, "tag"), {"tags": n}), *found.counts])

    def own_columns(self, audit: Audit) -> pd.DataFrame:
        sets = audit.table[["suggested", "likeliest"]].map(spell_tags, na_action="ignore")
        return sets.join(audit.table[["add", "drop"]].map(lambda t: spell_tags(t) if t else ""))

    def hits(self, y: NDArray[Any], near: list[NDArray[Any]], model: Any, X: Floats) -> Floats:
        guesses = [[*map(_commonest, values)] for values in near]
        guesses.append(model.classes_[model.predict_proba(X).argmax(axis=1)].tolist())
        right = [[tag in own for tag, own in zip(one, y, strict=True)] for one in guesses]
        return np.where([bool(own) for own in y], right, np.nan)
