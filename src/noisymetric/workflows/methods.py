"""From ``--method`` and ``--device`` to a learner and the arrays that it computes on."""

import difflib
import warnings
from typing import Any, Literal

from noisymetric.core.arrays import as_floating, has_float64
from noisymetric.learners.catalog import MATCHER, METHODS, TRIPLETS, Method


def choose_method(name: str | None, by: Literal["labels", "pairs", "triplets"]) -> Method:
    """The method that ``--method`` names, or the robust default for what it learns ``by``."""
    default = {"labels": "latent-kissme", "pairs": "re-kissme", "triplets": TRIPLETS.name}[by]
    wanted = (name or default).casefold()
    spellings = {m.class_name.casefold(): m for m in METHODS.values()} | METHODS
    if wanted not in spellings:
        close = difflib.get_close_matches(wanted, METHODS, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(METHODS)}."
        raise ValueError(f"There is no method {name!r}. {hint}")
    method = spellings[wanted]
    if by == "labels" and method is MATCHER:
        raise ValueError("matcher learns from marks on pairs of records. Give them with --pairs.")
    able = [m for m in METHODS.values() if {"pairs": m.pairs, "triplets": m.triplets}.get(by, True)]
    if method not in able:
        others = ", ".join(m.name for m in able)
        raise ValueError(
            f"{method.name} does not learn from {by}. With --{by}, choose from {others}."
        )
    return method


def check_device(device: str | None, learner: Any) -> None:
    """Raise unless ``learner`` can compute on the PyTorch ``device``, if one is given."""
    if device is None:
        return
    if "device" not in learner._libraries:
        raise ValueError(f"{type(learner).__name__} does not use PyTorch. Leave out --device.")
    check_torch_device(device)


def check_torch_device(device: str | None) -> None:
    """Raise unless PyTorch has the ``device``, if one is given."""
    if device is None:
        return
    try:
        import torch
    except ImportError:
        raise ValueError(
            "--device needs PyTorch. Install it with: pip install 'noisymetric[torch]'"
        ) from None
    try:
        torch.zeros(1, device=device).cpu()
    except Exception as error:  # each kind of device fails in its own way
        reason = str(error).partition("\n")[0][:200]
        raise ValueError(f"The device {device!r} is not available ({reason}).") from error


def on_device(X: Any, device: str | None) -> Any:
    """``X`` as a tensor on ``device``, or as it is without one that the learners can use."""
    if device is None or not has_float64(device):
        return X
    import torch

    with warnings.catch_warnings():
        # A memory-mapped file is read-only, and no learner writes to its input.
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.as_tensor(as_floating(X), device=device)
