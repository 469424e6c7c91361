"""What the report and the review page are told of a task's files."""

from pathlib import Path

from noisymetric.report.source import Source
from noisymetric.tasks.reviewable import Reviewable
from noisymetric.tasks.view import View


def page_source(task: Reviewable, view: View, decisions: Path) -> Source:
    data, (heading, ids), cases = task.data, task.row_names(), task.cases()
    corrected = task.corrected_file(data.sheet.path, task.options).resolve()
    return Source(
        title=data.sheet.path.name,
        id_heading=heading,
        ids=ids,
        cases=cases[task.audited],
        scope=repr((str(corrected), data.sheet.name, data.label_name or task.options.label)),
        lines=task.lines,
        pictures=data.pictures(),
        shown=task.shown(view),
        n_features=len(data.kinds),
        decided=list(task.decided.values()),
        commands=[task.next_step(decisions)],
        guessed=task.guessed,
    )
