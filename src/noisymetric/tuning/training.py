"""The training loop, which a later run can take up where a killed one stopped."""

import logging
import time
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.checkpoint import checkpoint

from noisymetric.columns.networks import text_inputs
from noisymetric.columns.pretrained import time_left
from noisymetric.columns.reading import BATCH_TOKENS
from noisymetric.core.arrays import Ints
from noisymetric.tuning.lesson import Drill
from noisymetric.tuning.progress import Progress

_log = logging.getLogger(__name__)

RATE_BY_SIZE = 0.7
"""The learning rate times the encoder's width and depth. A step's effect on the output grows with
both, and this gives the rates that are usual for small, base and large models."""
WARM_UP = 0.1
WAY_BACK = 0.3
"""How far the trained weights return to the raw ones (Wortsman et al. 2022). That costs the seen
classes little, and keeps much of what the model knew of others."""
PADDED_TOGETHER = 16


@dataclass(frozen=True)
class Schedule:
    batches: list[Ints]
    peak_rate: float

    @classmethod
    def of(
        cls, drill: Drill, epochs: float, texts_a_step: int, rate: float, rng: np.random.Generator
    ) -> "Schedule":
        rounds = [drill.epoch(texts_a_step, rng) for _ in range(int(np.ceil(epochs)))]
        steps = max(round(epochs * len(rounds[0])), 1)
        return cls([batch for one in rounds for batch in one if len(batch)][:steps], rate)

    def rate(self, step: int) -> float:
        """It rises and then falls, in straight lines."""
        n = len(self.batches)
        return self.peak_rate * min((step + 1) / (WARM_UP * n), (n - step) / ((1 - WARM_UP) * n), 1)


def usual_rate(model: Any) -> float:
    if model.transformers_model is None:
        return float(RATE_BY_SIZE / model.get_embedding_dimension())
    config = model.transformers_model.config.get_text_config()
    return float(RATE_BY_SIZE / (config.hidden_size * config.num_hidden_layers))


def has_bfloat16(device: torch.device) -> bool:
    """In hardware, where it is about twice as fast. Emulated, it is slower."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    able: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    return device.type == "cpu" and bool(able.get("avx512_bf16") or able.get("amx_bf16"))


def embed(model: Any, texts: list[str], rows: Ints) -> torch.Tensor:
    """With gradients. Texts of like length go together, since padding costs as much as words."""
    from sentence_transformers.util import batch_to_device

    order = np.argsort([len(texts[row]) for row in rows], kind="stable")
    prompt, parts, tokens = model.prompts.get(model.default_prompt_name), [], 0
    # A GPU would idle on small parts.
    size = PADDED_TOGETHER if model.device.type == "cpu" else 4 * PADDED_TOGETHER

    def run(features: dict[str, Any]) -> torch.Tensor:
        with torch.autocast(model.device.type, torch.bfloat16, has_bfloat16(model.device)):
            return model(dict(features))["sentence_embedding"][:, : model.truncate_dim].float()

    for start in range(0, len(order), size):
        inputs = text_inputs(model, [texts[row] for row in rows[order[start : start + size]]])
        features = batch_to_device(model.preprocess(inputs, prompt=prompt), model.device)
        tokens += features["input_ids"].numel()
        # Past so many tokens, a part is computed again for its gradient, and holds no memory.
        twice = partial(checkpoint, run, use_reentrant=False)
        parts.append((twice if tokens > BATCH_TOKENS else run)(features))
    return torch.cat(parts)[np.argsort(order)]


def train(
    model: Any, texts: list[str], drill: Drill, schedule: Schedule, saved: Path | None, key: str
) -> int:
    """Change ``model`` in place, and return the step that it started from.

    There is no dropout, which gains nothing in so short a run. So nothing is drawn here, and a
    run that is taken up again ends as it would have.
    """
    loss, n = drill.loss(), len(schedule.batches)
    weights = [one for one in model.eval().parameters() if one.requires_grad]
    optimiser = torch.optim.AdamW(weights, schedule.peak_rate, fused=True)
    progress = Progress(saved, key, {"model": model, "optimiser": optimiser, "loss": loss})
    first, start = progress.resume(), time.monotonic()
    for step, batch in islice(enumerate(schedule.batches), first, None):
        left = time_left(step - first, n - first, start)
        _log.info("Training: step %d of %d%s", step + 1, n, left)
        optimiser.param_groups[0]["lr"] = schedule.rate(step)
        with torch.enable_grad():
            drill.score(loss, batch, partial(embed, model, texts)).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        progress.record(step + 1, last=step + 1 == n)
    return first


def step_back(tuned: Any, raw: Any) -> None:
    for moved, start in zip(tuned.parameters(), raw.parameters(), strict=True):
        moved.data.lerp_(start.data, WAY_BACK)
