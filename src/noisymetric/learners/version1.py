"""Upgrading the content of a version 1 model file to version 2.

The numbers here are the constants of the release that wrote version 1, and never change.
"""

from typing import Any

import numpy as np
import scipy.sparse

_KERNEL_LEARNERS = ("KernelLFDA", "MFA", "PCCA")
_COLUMNS = ("feature_names_in_", "feature_medians_")


def _part(tag: str, /, **state: Any) -> dict[str, Any]:
    return {"part": tag, "state": state}


def _transition(old: dict[str, Any]) -> dict[str, Any]:
    cells, shape = (old["true"], old["given"]), (old["n_classes"],) * 2
    counts = scipy.sparse.csr_array((old["count"], cells), shape=shape)
    return _part("transition", rate=old["rate"], counts=counts, pseudo_counts_per_class=5)


def _standard_space(old: dict[str, Any]) -> dict[str, Any]:
    source = old["source"] and _standard_space(old["source"])
    return _part("standard-space", **old | {"source": source})


def _ensemble(fitted: dict[str, Any]) -> dict[str, Any]:
    """Takes the classifier's separate attributes out of ``fitted``."""
    standard, log_prior = _standard_space(fitted.pop("space_")), fitted.pop("log_prior_")
    spaces = {"standard": standard, "metric": _part("learned-space", metric=fitted["metric_"])}
    if ranks := fitted.pop("ranks_"):
        spaces["ranks"] = _part("rank-space", standard=standard, **ranks)
    kinds = {
        "linear": ("gaussian", {"depth": 8 + 2 * max(float(np.log(len(log_prior) / 10)), 0)}),
        "ridge": ("ridge", {"offset": 1.0}),
        "vote": ("vote", {"smoothing": 0.3}),
    }
    # The last weight, that of the prior, is always one.
    weights, members = fitted.pop("weights_")[:-1].tolist(), []
    for (space, state), weight in zip(fitted.pop("scorers_"), weights, strict=True):
        kind, constants = kinds[state.pop("type")]
        scorer, name = _part(f"{kind}-scorer", **state, **constants), f"{space}-{kind}"
        members.append(_part("member", name=name, space=space, scorer=scorer, weight=weight))
    return _part("ensemble", spaces=spaces, members=members, log_prior=log_prior)


def upgrade(estimator: dict[str, Any]) -> None:
    """Rewrite a saved estimator, and those within it, in place."""
    fitted = estimator["fitted"]
    if "metric_" in fitted:
        fitted["metric_"]["fitted"] |= {key: fitted[key] for key in _COLUMNS if key in fitted}
    for value in [*estimator["params"].values(), *fitted.values()]:
        if isinstance(value, dict) and "estimator" in value:
            upgrade(value)
    if "transition_" in fitted:
        fitted["transition_"] = _transition(fitted["transition_"])
    if "scorers_" in fitted:
        fitted["ensemble_"] = _ensemble(fitted)
    if estimator["estimator"] in _KERNEL_LEARNERS and "components_" in fitted:
        fitted["kernel_"] = "linear"
