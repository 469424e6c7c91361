"""From ``--device`` to the arrays that a learner computes on."""

import warnings
from typing import Any

from noisymetric.core.arrays import as_floating, has_float64


def uses_device(learner: Any) -> bool:
    """Whether it computes on a tensor where that is."""
    return "device" in learner._libraries


def check_device(device: str | None, learner: Any) -> None:
    """Raise unless ``learner`` can compute on the PyTorch ``device``, if one is given."""
    if device is None:
        return
    if not uses_device(learner):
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
