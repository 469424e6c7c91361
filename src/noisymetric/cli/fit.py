"""``noisymetric fit``."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from noisymetric.cli.methods import check_device, choose_method, on_device
from noisymetric.cli.options import (
    Device,
    Flag,
    Json,
    Output,
    Reading,
    Seed,
    Supervision,
    check_outputs,
    check_suffix,
)
from noisymetric.cli.summary import Summary, count
from noisymetric.learners.catalog import CLASSIFIER, LEARNERS

if TYPE_CHECKING:
    from noisymetric.cli.heldout import Comparison

_log = logging.getLogger(__name__)
_METHOD_HELP = f"By default latent-kissme, or re-kissme with --pairs. One of {', '.join(LEARNERS)}."


def _add_comparison(summary: Summary, result: "Comparison", noun: str) -> None:
    held_out = count(result.n_held_out, "row" if noun == "label" else "pair")
    facts = {**asdict(result), "verdict": result.verdict}
    summary.add("Held out", f"{result.measure} on {held_out}: {result.verdict}", held_out=facts)
    gain = 100 * (result.learned - result.euclidean)
    margin = f"{gain:+.1f} ± {200 * result.standard_error:.1f} points"
    summary.add("", f"{result.euclidean:.1%}  standardised Euclidean distance")
    summary.add("", f"{result.learned:.1%}  learned distance ({margin})")
    if result.classifier is not None:
        summary.add("", f"{result.classifier:.1%}  the classifier's own predictions")
    summary.add(
        "", f"Scored against the given {noun}s: the wrong ones among them lower each score."
    )


def fit(
    table: Path,
    /,
    *,
    output: Output,
    supervision: Supervision = Supervision(),  # noqa: B008
    method: Annotated[str | None, Parameter(help=_METHOD_HELP)] = None,
    metric_only: Flag = False,
    seed: Seed = 0,
    device: Device = None,
    json: Json = False,
    reading: Reading = Reading(),  # noqa: B008
) -> None:
    """Learn a distance from labels or pairs, and save it as a model.

    Parameters
    ----------
    table
        A CSV, Excel, Parquet, .npy or .npz file with one row per item.
    output
        The model file to write, such as model.npz.
    metric_only
        Save only the distance, which holds no training rows and cannot predict.
    """
    supervision.check()
    chosen = choose_method(method, for_pairs=supervision.pairs is not None)
    check_outputs([output], [table, supervision.pairs, supervision.label_file])
    check_suffix(output, (".npz",))

    import numpy as np
    from sklearn.base import clone

    from noisymetric.cli.heldout import compare_on_labels, compare_on_pairs
    from noisymetric.io.gaps import column_medians

    blank = chosen.build(seed)
    check_device(device, blank)
    data, marked = supervision.read(table, reading)
    predicts = marked is None and chosen.embeds and not metric_only
    if predicts:
        blank = CLASSIFIER.build(seed, metric=blank)

    _log.info("Fitting %s", chosen.name)
    if marked is None:
        X, y = data.labelled()
        model = clone(blank).fit(on_device(X, device), y)
        noun, n = "label", len(y)
    else:
        model = clone(blank).fit_pairs(on_device(data.X, device), marked.pairs, marked.similar)
        noun, n = "mark", len(marked.similar)
    if data.feature_names is not None:
        model.feature_names_in_ = np.array(data.feature_names, dtype=object)
    model.feature_medians_ = column_medians(data.X)

    summary = Summary()
    summary.add_input(data, marked)
    summary.add("Method", chosen.name, method=chosen.name, seed=seed)
    if marked is None and not predicts and chosen.pairs and chosen.robust:
        text = f"about {model.noise_rate_:.1%} of the pairs drawn from the labels are wrong"
        summary.add("Noise", text, noise_rate=None)
    elif hasattr(model, "noise_rate_"):
        summary.add_noise(model.noise_rate_, n, noun)
    else:
        summary.add("Noise", f"not estimated: {chosen.name} trusts every {noun}", noise_rate=None)
    try:
        if marked is None:
            result = compare_on_labels(blank, X, y, seed, device)
        else:
            result = compare_on_pairs(blank, data.X, marked.pairs, marked.similar, seed, device)
    except ValueError as error:
        summary.add("Held out", f"no comparison could be made. {error}", held_out=None)
    else:
        _add_comparison(summary, result, noun)

    model.save(output)
    serves = ["predict"] * predicts + ["transform"] * chosen.embeds + ["search"]
    summary.add_output(output, f"a model for {', '.join(serves)}")
    summary.facts["serves"] = serves
    summary.show(json)
