"""From texts and a way to teach them to a model that is no worse than the raw one."""

import copy
import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from noisymetric.columns.networks import (
    count_cut,
    encode_texts,
    load_text_model,
    prepare_text_model,
)
from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.files import atomic_folder, check_new_folder
from noisymetric.core.validation import Seed, check_number, check_rng
from noisymetric.core.warn import warn
from noisymetric.learners.devices import check_torch_device
from noisymetric.tuning import choosing
from noisymetric.tuning.choosing import ADAPTER, RAW, TUNED, Tuning
from noisymetric.tuning.lesson import TOGETHER, Teach
from noisymetric.wording import ENCODERS

_log = logging.getLogger(__name__)

_BETWEEN_MESSAGES = 1024


@dataclass(frozen=True)
class Settings:
    output: str | os.PathLike[str] | None
    epochs: float
    batch_size: int
    learning_rate: float | None
    device: str | None
    random_state: Seed

    def __post_init__(self) -> None:
        check_number("epochs", self.epochs, 0.01, 1000)
        check_number("batch_size", self.batch_size, 2 * TOGETHER, integer=True)
        check_number("learning_rate", self.learning_rate, 1e-9, 1, optional=True)
        check_torch_device(self.device)
        if self.output is not None:
            check_new_folder(self.output)

    @property
    def progress_file(self) -> Path | None:
        if self.output is None:
            return None
        folder = Path(self.output).resolve()
        return folder.with_name(f"{folder.name}.progress.pt")


def _open(model: Any, device: str | None) -> Any:
    """A copy of our own."""
    if isinstance(model, str | os.PathLike):
        _log.info("Loading %s", model)
        return load_text_model(os.fspath(model), device=device)
    if not (hasattr(model, "encode") and hasattr(model, "preprocess")):
        raise TypeError(
            f"model must be a name, a folder or a SentenceTransformer; got {type(model).__name__}."
        )
    own = copy.deepcopy(model, {id(getattr(model, "tuning_", None)): None})
    return prepare_text_model(own.float().to(device or model.device), "that was given")


def _check_trainable(model: Any) -> None:
    from sentence_transformers.sentence_transformer.modules import Router

    if any(isinstance(module, Router) for module in model):
        raise ValueError(
            "The model encodes queries and documents in different ways, and tune trains only one. "
            "Choose another, or train it with noisymetric.losses."
        )
    if not any(one.requires_grad for one in model.parameters()):
        raise ValueError("All of the model's weights are frozen. Call requires_grad_() on it.")
    if set(model.prompts.values()) - {"", model.prompts.get(model.default_prompt_name)}:
        warn(
            "The model has several prompts. It is trained and scored with its default alone, which "
            "a changed model then uses for all texts."
        )


def _vectors(model: Any, texts: list[str], rows: Ints) -> Floats:
    """Equal texts get vectors that are equal to the last digit."""
    codes, distinct = pd.factorize(np.array([texts[row] for row in rows], object))
    parts = []
    for done in range(0, len(distinct), _BETWEEN_MESSAGES):
        _log.info("Embedding texts: %d of %d", done, len(distinct))
        parts.append(encode_texts(model, distinct[done : done + _BETWEEN_MESSAGES].tolist()))
    return np.asarray(np.vstack(parts)[codes])


def _weights_sample(model: Any) -> list[Any]:
    return [one.detach().flatten()[:1000].cpu().numpy() for one in model.parameters()]


def _save(model: Any, tuning: Tuning, folder: Path) -> None:
    model.save(str(folder), create_model_card=False)
    for weights in folder.rglob("*.safetensors"):  # which come out for their owner alone
        weights.chmod((folder / "modules.json").stat().st_mode)
    table = (100 * tuning.scores).round(1).to_markdown()
    card = (
        "---\nlibrary_name: sentence-transformers\n---\n\n"
        f"noisymetric chose {ENCODERS[tuning.kept]}, by the quality of the first 40 "
        f"results (nDCG, %) of {tuning.n_queries:,} held-out queries. Compare its vectors by "
        f"cosine. The raw model's licence applies.\n\n{table}\n"
    )
    (folder / "README.md").write_text(card, encoding="utf-8")


def tune_encoder(model: Any, texts: list[str], teach: Teach, settings: Settings) -> Any:
    _check_trainable(raw := _open(model, settings.device))
    # A stream of its own, or noise planted with the same seed would decide what is held out.
    rng = np.random.default_rng(check_rng(settings.random_state).integers(2**63))
    from noisymetric.tuning.training import Schedule, step_back, train, usual_rate

    if not (usable := np.array([bool(text.strip()) for text in texts])).all():
        warn(f"Left out {np.sum(~usable):,} of {len(texts):,} rows, which have no text.")
    if cut := count_cut(raw, texts):
        warn(
            f"{cut:,} of {len(texts):,} texts are longer than the model reads, so only their start "
            "is learned from. Split them into passages to use the rest."
        )
    U = _vectors(raw, texts, np.arange(len(texts)))
    lesson = teach(U, usable, rng)
    queries, rate = lesson.queries, settings.learning_rate or usual_rate(raw)
    # Holding queries out is not to shorten the training.
    epochs = settings.epochs / (1 - len(queries.rows) / lesson.could_ask)
    schedule = Schedule.of(lesson.drill, epochs, settings.batch_size, rate, rng)
    plan = float(settings.epochs), settings.batch_size, rate
    key = joblib.hash((texts, lesson.said, queries.rows, plan, _weights_sample(raw)))
    tuned = copy.deepcopy(raw)
    resumed = train(tuned, texts, lesson.drill, schedule, settings.progress_file, key)
    step_back(tuned, raw)

    rows = np.append(queries.rows, queries.gallery)
    found = {RAW: U[rows]}
    _log.info("Fitting the adapter")
    if (adapter := choosing.fit_adapter(lesson, U.shape[1], rng)) is not None:
        found[ADAPTER] = np.asarray(adapter.transform(U[rows]))
    found[TUNED] = _vectors(tuned, texts, rows)
    if not np.isfinite(found[TUNED]).all():
        warn("The training broke down, so its model is not used. Try a lower learning rate.")
        del found[TUNED]
    n = len(queries.rows)
    qualities = {name: queries.quality(V[:n] @ V[n:].T) for name, V in found.items()}
    scores = choosing.compare(qualities, lesson)
    kept = choosing.best_of(scores)
    if kept == RAW:
        warn("Nothing that was learned beat the raw model on held-out queries, so it is kept.")
    best = tuned if kept == TUNED else raw
    if kept == ADAPTER and adapter is not None:
        choosing.with_adapter(best, adapter)
    if kept != RAW:
        best.similarity_fn_name = "cosine"
        best.prompts = dict.fromkeys(best.prompts, best.prompts.get(best.default_prompt_name) or "")
    steps, scored = len(schedule.batches), len(qualities[RAW])
    best.tuning_ = Tuning(kept, scores, scored, lesson.audit, lesson.doubted, steps, resumed)
    if settings.output is not None and settings.progress_file is not None:
        with atomic_folder(settings.output) as folder:
            _save(best, best.tuning_, folder)
        settings.progress_file.unlink(missing_ok=True)
    return best
