"""Labels as a lesson for an encoder."""

from typing import Any

import numpy as np

from noisymetric.core.arrays import Bools, Floats
from noisymetric.predict.search.queries import Queries
from noisymetric.supervision.copies import equal_rows, find_copies, first_alike
from noisymetric.supervision.labels import UNLABELLED
from noisymetric.supervision.training import check_groups, joint_groups, labels_with_gaps
from noisymetric.tasks.labels.judge import audit_labels
from noisymetric.tuning.lesson import ClassDrill, Lesson, check_enough, hold_out, turns_by_class


def teach_labels(
    y: Any,
    U: Floats,
    usable: Bools,
    rng: np.random.Generator,
    *,
    groups: Any,
    reviewed: Any,
) -> Lesson:
    """Held-out rows search only among each other, so that remembering a label earns nothing."""
    given = labels_with_gaps(y, len(U))[1]
    copies = joint_groups(equal_rows(U), find_copies(U, given + 1))
    together = joint_groups(check_groups(groups, len(U)), copies)
    labelled = np.flatnonzero(usable & (given != UNLABELLED))
    distinct = np.isin(np.arange(len(U)), labelled[first_alike(copies[labelled])])
    asked = np.flatnonzero(held := hold_out(turns_by_class(given, rng)[together], distinct))
    check_enough(Queries.by_class(asked, asked, given, together))

    taught = usable & ~np.isin(together, together[held])
    split = np.where(taught, "train", "held out")
    audit = audit_labels(U, y, groups=groups, reviewed=reviewed, split=split, random_state=rng)
    found: Any = audit.findings
    # Only people may correct what the models are scored against.
    said = np.where(found.settled, found.posterior.likeliest(), found.given)
    rows = np.flatnonzero(taught & (said != UNLABELLED))
    of_a_class = rows[~found.stray[rows]]
    return Lesson(
        ClassDrill(of_a_class, found.posterior[of_a_class], len(found.classes)),
        Queries.by_class(asked, asked, said, together),
        int(distinct.sum()),
        audit,
        float(np.mean(found.p_wrong[rows] > 0.5)),
        lambda adapter: adapter.fit(U[rows], said[rows]),
        (said, taught),
        together,
    )
