"""A table with a column of labels, a file of labels beside it, or a folder for each class."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.engine.audit import Audit, build_audit
from noisymetric.io.dataset import Dataset
from noisymetric.io.proba import read_proba
from noisymetric.io.sheet import Sheet
from noisymetric.learners.catalog import ADAPTER, CLASSIFIER, MATCHER, Method, find_method
from noisymetric.learners.devices import on_device
from noisymetric.learners.robust.classifier import RobustMetricClassifier
from noisymetric.learners.robust.classifier_parts import fitter_for
from noisymetric.learners.robust.table_model import blinded
from noisymetric.options import Options
from noisymetric.tasks.base import Fitted
from noisymetric.tasks.labels.class_names import ClassNames
from noisymetric.tasks.labels.compare import compare_on_labels
from noisymetric.tasks.labels.judge import LabelJudge
from noisymetric.tasks.labels.lesson import teach_labels
from noisymetric.tasks.labels.other_kinds import for_features, insists, refuse_other_kinds
from noisymetric.tasks.labels.ratings import along_scale, order_hint
from noisymetric.tasks.labels.reading import learnable_rows
from noisymetric.tasks.labels.view import LabelView
from noisymetric.tasks.rows import RowTask
from noisymetric.tuning.lesson import Teach
from noisymetric.wording import Line


@dataclass(frozen=True, eq=False)
class LabelTask(RowTask):
    words = LabelJudge.words
    view_type: ClassVar[type[LabelView]] = LabelView
    takes: ClassVar[tuple[str, ...]] = ("label", "label_file", "group", "split", "proba", "order")
    default_method = "latent-kissme"

    @classmethod
    def claims(cls, table: Path, options: Options) -> bool:
        return True

    @classmethod
    def named_method(cls, options: Options) -> Method:
        if (method := find_method(options.method or cls.default_method)) is MATCHER:
            raise ValueError(
                "matcher learns from marks on pairs of records. Give them with --pairs."
            )
        if method.numbers:
            raise ValueError(f"{method.name} learns from numbers or tags. Use --number or --tags.")
        return method

    @classmethod
    def check_audit(cls, options: Options) -> None:
        if (method := cls.named_method(options)) is ADAPTER:
            raise ValueError("adapter serves search, and does not audit. Leave out --method.")
        if not method.embeds:
            raise ValueError(f"{method.name} has no embedding, which an audit needs.")

    @classmethod
    def _read(cls, table: Path, options: Options, opened: Sheet | None) -> Self:
        task = super()._read(table, for_features(options), opened)
        refuse_other_kinds(task.data, options)
        return task

    def _audit(self, names: ClassNames, metric: Any) -> Audit:
        """With the classes as ``names`` types them."""
        data, options = self.data, self.options
        proba = None
        if options.proba is not None:
            proba = read_proba(
                options.proba, data, encoding=options.encoding, decimal=options.decimal
            )
            proba = proba[:, np.argsort(names.typed(ClassNames.of(data.y).texts))]
        shared = self._shared(names, metric)
        groups, reviewed = shared.pop("groups"), shared.pop("reviewed")
        model, y = RobustMetricClassifier(**shared, order=options.grades), names.with_gaps(data.y)
        said = pd.Categorical(y) if insists(data, options) else y
        X = self.X
        fit = fitter_for(X)(model, X, said, groups, None, proba, reviewed, self._split)
        return build_audit(LabelJudge(fit, None, data.table, data.kinds, self._kept), reviewed)

    def _shared(self, names: ClassNames, metric: Any) -> dict[str, Any]:
        if (reviews := self.reviewed) is not None:
            reviews = reviews.assign(label=names.typed(self._answers))
        groups = self.data.groups_at(slice(None))
        return self._model_keywords(metric) | {"groups": groups, "reviewed": reviews}

    @property
    def _answers(self) -> NDArray[Any]:
        return np.empty(0, object) if self.reviewed is None else self.reviewed["label"].to_numpy()

    def _class_names(self) -> ClassNames:
        return ClassNames.of(self.data.y, self._answers)

    def audit(self) -> Audit:
        return self._audit(self._class_names().as_text(), self.method.build(self.options.seed))

    def teacher(self) -> Teach:
        names, data = self._class_names().as_text(), self.data
        shared, y = self._shared(names, None), pd.Categorical(names.with_gaps(data.y))
        known = {name: shared[name] for name in ("groups", "reviewed")}
        return partial(teach_labels, y, **known)

    def remarks(self, audit: Audit) -> list[Line]:
        return [] if self.options.order else order_hint(audit.classes)

    def _corrected(self) -> Dataset:
        """With the checked labels in the place of the given ones, and none outside training."""
        labels = np.array(self.data.labels)
        labels[self.data.rows] = np.where(
            learnable_rows(self.data), self.corrected(self.data.y), ""
        )
        return replace(self.data, labels=labels)

    def _audit_for_distance(self, names: ClassNames) -> Audit | None:
        """The audit whose classes a distance alone learns, unless the corrected labels will do."""
        if self.options.proba is not None:
            raise ValueError("--proba serves a classifier, not a distance alone. Leave it out.")
        return None

    def fit(self, metric_only: bool) -> Fitted:
        """A classifier is the audit's own, and only it learns from reviews how labels go wrong."""
        options, method = self.options, self.method
        data, names = self._corrected(), self._class_names()
        (X, y), rows, blank = data.labelled(), data.has_label, method.build(options.seed)
        audit: Audit | None
        if method.embeds and not metric_only and method is not ADAPTER:
            audit = self._audit(names, method.build(options.seed))
            model = audit.model
            blank = CLASSIFIER.build(options.seed, metric=blank, keep_columns="*")
            X = blinded(X, model.set_aside_)
        else:
            audit = self._audit_for_distance(names)
            classes = names.typed(y) if audit is None else audit.table["likeliest"].to_numpy()[rows]
            model = method.build(options.seed)
            if options.grades:
                if "order" not in model.get_params():
                    raise ValueError(
                        f"{method.name} alone makes no use of --order. Leave out one of the two."
                    )
                model.set_params(order=options.grades)
            model.fit(on_device(X, options.device), classes)
        names.record_in(model)
        if options.grades:
            y, order = along_scale(y, options.grades)
            blank.set_params(order=order)
        groups = data.groups_at(rows)
        compare = partial(compare_on_labels, blank, X, y, options.seed, options.device, groups)
        draws = method.robust and (method.pairs or method.triplets) and method is not ADAPTER
        return Fitted(model, audit, compare, drawn=audit is None and draws)
