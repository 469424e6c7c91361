"""The steps that audit, review and apply share: from files to an audit, and what to show of it."""

import logging
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from noisymetric.audit import Audit, audit_labels, audit_pairs, audit_votes
from noisymetric.columns.showing import Shown
from noisymetric.io.dataset import Dataset
from noisymetric.io.formats import holds_pictures
from noisymetric.io.pairs import MarkedPairs
from noisymetric.io.proba import read_proba
from noisymetric.learners.catalog import ADAPTER, MATCHER
from noisymetric.report.findings import class_codes
from noisymetric.report.source import Source
from noisymetric.workflows.decided import Decided, decision_cases
from noisymetric.workflows.inputs import Supervision
from noisymetric.workflows.methods import check_device, on_device
from noisymetric.workflows.paths import File, optional_path
from noisymetric.workflows.reading import Encoding, Reading, as_list
from noisymetric.workflows.records import audit_marked

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Auditor:
    """Its options are checked when it is made, before any file is read."""

    table: Path
    reading: Reading
    supervision: Supervision
    encoding: Encoding
    proba: Path | None
    method: str
    metric: Any
    seed: int

    @classmethod
    def of(
        cls,
        table: File,
        reading: Reading,
        supervision: Supervision,
        encoding: Encoding,
        proba: File | None,
        method: str | None,
        seed: int,
    ) -> Self:
        supervision, chosen = supervision.for_method(method)
        if supervision.kind != "labels" and (chosen is ADAPTER or not chosen.robust):
            judges = "re-kissme or matcher" if supervision.pairs else "their own method"
            raise ValueError(
                f"{supervision.kind.title()} are audited by {judges}. Leave out --method."
            )
        if (supervision.kind != "labels" or supervision.by_votes) and proba is not None:
            raise ValueError(
                "--proba holds the probabilities of classes, so it needs labels, not --pairs, "
                "--triplets or votes."
            )
        if chosen is ADAPTER:
            raise ValueError("adapter serves search, and does not audit. Leave out --method.")
        if not chosen.embeds and chosen is not MATCHER:
            raise ValueError(f"{chosen.name} has no embedding, which an audit needs.")
        metric = chosen.build(seed)
        check_device(encoding.device, metric)
        own = optional_path(proba)
        return cls(Path(table), reading, supervision, encoding, own, chosen.name, metric, seed)

    @property
    def inputs(self) -> list[Path | None]:
        return [self.table, *self.supervision.files, self.proba]

    @property
    def labelled_file(self) -> Path:
        """The file that decisions correct."""
        return next(filter(None, self.supervision.files), self.table)

    @property
    def proposes(self) -> bool:
        """Whether a review has nothing to start from but the records."""
        return self.supervision.is_blank and not holds_pictures(self.table)

    def read(self) -> tuple[Dataset, MarkedPairs | None]:
        return self.supervision.read(self.table, self.reading, self.encoding)

    def audit(self, decided: Decided) -> Audit:
        data, marked, reading = decided.data, decided.marked, self.reading
        if data.as_records:
            return audit_marked(decided, self.encoding, self.seed)
        X = on_device(data.X, self.encoding.device)
        options: dict[str, Any] = {"random_state": self.seed, "reviewed": decided.reviewed}
        if self.proba is not None:
            options["proba"] = read_proba(
                self.proba, data, encoding=reading.encoding, decimal=reading.decimal
            )
        _log.info("Auditing with %s", self.method)
        if marked is not None:
            return audit_pairs(
                X, marked.pairs, marked.similar, annotators=marked.annotators, **options
            )
        options |= {"metric": self.metric, "groups": data.groups_at(slice(None))}
        if data.crowd is None:
            result = audit_labels(X, [label or None for label in data.y], **options)
        else:
            result = audit_votes(X if data.X.shape[1] else None, data.crowd, **options)
        data.warn_of_giveaways(class_codes(result, result.table["likeliest"]), slice(None))
        return result

    def next_step(self, decisions: File) -> tuple[str, str]:
        """What to do with the decisions: a purpose and a command."""
        by, reading, original = self.supervision, self.reading, self.labelled_file
        flags = [("label", by.label), ("label-file", by.label_file), ("pairs", by.pairs)]
        flags += [("votes", by.votes), *(("annotator", one) for one in by.annotator)]
        flags += [("gold", by.gold), ("id", reading.id), ("sheet", reading.sheet)]
        flags += [("encoding", None if reading.encoding == "utf-8" else reading.encoding)]
        if by.by_votes:
            flags += [*self._feature_flags(), ("decisions", str(decisions))]
            purpose, output = "To write each item's label, as 'likeliest'", "consensus.csv"
            start = ["audit", str(self.table)]
        elif self.proposes:
            flags += [*self._feature_flags(), ("source", by.source), ("decisions", str(decisions))]
            purpose, output, start = "To fit a matcher", "matcher.npz", ["fit", str(self.table)]
        else:
            name, purpose = original.resolve().name, "To write a corrected copy"
            output = "corrected-" + (name.partition(".")[0] if holds_pictures(original) else name)
            start = ["apply", str(self.table), str(decisions)]
        options = [word for key, v in flags if v is not None for word in (f"--{key}", str(v))]
        options += ["--keep-case"] * by.keep_case
        return purpose, shlex.join(["noisymetric", *start, *options, "-o", output])

    def _feature_flags(self) -> list[tuple[str, str | None]]:
        reading, encoding = self.reading, self.encoding
        return [
            *(("features", names) for names in as_list(reading.features)),
            *(("ignore", names) for names in as_list(reading.ignore)),
            *(("as", f"{name}={kind}") for name, kind in (encoding.kinds or {}).items()),
            ("text-model", encoding.text_model),
            ("picture-model", encoding.picture_model),
            ("group", self.supervision.group),
            ("missing", reading.missing),
            ("decimal", reading.decimal),
        ]

    def source(
        self, decided: Decided, shown: Shown, decisions: File, notices: Sequence[str] = ()
    ) -> Source:
        data, marked, by = decided.data, decided.marked, self.supervision
        (heading, names), lines = data.row_names(), data.sheet.lines
        if marked is not None and not marked.by_id:
            heading, names = "row", np.arange(data.sheet.n_rows)
        where = str(self.labelled_file.resolve()), data.sheet.name, data.label_name or by.label
        return Source(
            title=data.sheet.path.name,
            id_heading=heading,
            ids=names[data.rows],
            cases=decision_cases(data, marked),
            scope=repr(where),
            lines=marked.lines if marked else None if lines is None else lines[data.rows],
            pictures=data.pictures(),
            notices=notices,
            shown=shown,
            n_features=len(data.kinds),
            guessed=self.proposes,
            commands=[self.next_step(decisions)],
        )
