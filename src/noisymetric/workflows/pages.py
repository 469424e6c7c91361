"""What the report and the review page are told of a task's files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from noisymetric.columns.excerpt import Excerpt, Fields, readable
from noisymetric.decisions.cases import Cases
from noisymetric.engine.audit import Audit
from noisymetric.engine.problems import Problem
from noisymetric.io.dataset import Dataset
from noisymetric.io.formats import format_of, holds_pictures
from noisymetric.io.labels import open_label_file
from noisymetric.report.naming import ALWAYS, CLOSED, FOLDER, Naming
from noisymetric.report.source import Source
from noisymetric.tasks.reviewable import Reviewable
from noisymetric.tasks.view import View
from noisymetric.workflows.paths import File


def _naming(task: Reviewable, view: View, cases: Cases, corrected: Path) -> Naming:
    """A new class must be one that the ``corrected`` file can hold."""
    options, sheet, name = task.options, task.data.sheet, task.data.label_name
    if not view.takes_new_values:
        return Naming(refused=(CLOSED,))
    if (values := cases.values) is not None:  # only a tag is a name
        closed = getattr(values, "closed", False)
        return Naming(options.keep_case, (CLOSED,) if closed else ALWAYS)
    if holds_pictures(corrected):
        return Naming(options.keep_case, (*ALWAYS, FOLDER))
    if format_of(corrected).typed:
        if file := options.label_file:
            sheet, name = open_label_file(file, options.label, sheet.n_rows, options.encoding)
        if name in sheet.class_names:
            return Naming(options.keep_case, (CLOSED,))
        if name in sheet.columns:
            return Naming.of_typed(sheet.columns[name](), options.keep_case)
    return Naming(options.keep_case)


def _fields(data: Dataset, shown: Excerpt) -> Fields:
    """The columns that were asked for or used, and no others."""
    used = {*shown.columns, *readable(data.kinds)}
    names = [name for name in data.sheet.columns if name in used]
    return Fields({name: data.sheet.as_typed(name) for name in names}, data.rows)


def page_source(task: Reviewable, view: View, *decisions: Path) -> Source:
    data, (heading, ids), cases = task.data, task.row_names(), task.cases()
    corrected = task.corrected_file(data.sheet.path, task.options)
    scope = str(corrected.resolve()), data.sheet.name, data.label_name or task.options.judged
    return Source(
        title=data.sheet.title,
        id_heading=heading,
        ids=ids,
        cases=cases[task.audited],
        scope=repr(scope),
        lines=task.lines,
        pictures=data.pictures(),
        shown=(shown := task.shown(view)),
        fields=_fields(data, shown),
        naming=_naming(task, view, cases, corrected),
        n_features=len(data.kinds),
        decided=task.decided,
        commands=[task.next_step(*decisions)],
        guessed=task.guessed,
    )


def report_of(
    task: Reviewable,
    audit: Audit,
    notices: list[str],
    output: File | None,
    more: Sequence[Problem] = (),
) -> str:
    """As HTML. ``output`` is the full list, and ``more`` joins the audit's own problems."""
    # Only a report needs matplotlib, which is slow to import.
    from noisymetric.report.page import render

    source = replace(
        page_source(task, view := task.view(audit), Path("decisions.csv")),
        notices=notices,
        full_list=None if output is None else Path(output).name,
        every_case=task.cases(),
        problems=more,
    )
    return render(view, source)
