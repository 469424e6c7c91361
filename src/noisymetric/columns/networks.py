"""Finding and running pretrained networks. Only this file imports PyTorch and transformers."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from noisymetric.core.arrays import Floats

MAX_TOKENS = 256
Network = Callable[[list[Any]], Floats]
_MODEL_FILES = (".json", ".txt", ".safetensors", ".bin", ".model")


class UnavailableError(ValueError):
    """A pretrained model cannot be had: the extra is not installed, or it cannot be fetched."""


@contextmanager
def _fetching(name: str) -> Iterator[None]:
    if not all(find_spec(package) for package in ("torch", "transformers", "huggingface_hub")):
        raise UnavailableError(
            f"the model {name} needs PyTorch and transformers. Install them with: "
            "pip install 'noisymetric[embed]'"
        )
    try:
        yield
    except Exception as error:  # the hub's client and each model class fail in their own way
        reason = str(error).strip().partition("\n")[0][:200]
        raise UnavailableError(
            f"the model {name} cannot be loaded ({reason}). Check its name and the network, or "
            "name a folder that holds a copy of it"
        ) from error


def find_revision(name: str) -> str:
    """What identifies the weights: the hub's commit, or the hash of a folder's files."""
    if Path(name).is_dir():
        digest = hashlib.sha256()
        for path in sorted(Path(name).iterdir()):
            if path.is_file() and path.suffix in _MODEL_FILES:
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return f"sha256:{digest.hexdigest()}"
    with _fetching(name):
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(name, "config.json")).parent.name


def _load(name: str, revision: str, reader: str, device: str | None) -> tuple[Any, Any]:
    """The model, and the class ``reader`` that prepares its input."""
    in_folder = revision.startswith("sha256:")
    if in_folder and not (Path(name).is_dir() and find_revision(name) == revision):
        raise UnavailableError(f"the folder {name} no longer holds the model that was fitted with")
    with _fetching(name):
        import torch
        import transformers

        transformers.utils.logging.disable_progress_bar()
        options = {"revision": "main" if in_folder else revision, "trust_remote_code": False}
        model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32, **options)
        prepare = getattr(transformers, reader).from_pretrained(name, **options)
        return model.to(device or "cpu").eval().requires_grad_(False), prepare


def text_network(name: str, revision: str, device: str | None) -> Network:
    """The mean over a text's first `MAX_TOKENS` tokens, at length one."""
    model, tokenizer = _load(name, revision, "AutoTokenizer", device)
    length = min(MAX_TOKENS, tokenizer.model_max_length)

    def run(texts: list[str]) -> Floats:
        options = {"padding": True, "truncation": True, "max_length": length}
        tokens = tokenizer(texts, **options, return_tensors="pt").to(model.device)
        sums = (model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1)
        return np.asarray((sums / sums.norm(dim=1, keepdim=True)).cpu())

    return run


def picture_network(name: str, revision: str, device: str | None) -> Network:
    """The model's pooled output, for pictures sized and cropped as its authors set out."""
    model, processor = _load(name, revision, "AutoImageProcessor", device)

    def run(pictures: list[Any]) -> Floats:
        pixels = processor(images=pictures, return_tensors="pt").to(model.device)
        output = model(**pixels)
        # The pooling layer of a ViT that was trained to classify has random weights.
        vit = model.config.model_type in ("vit", "deit") or "pooler_output" not in output
        pooled = output.last_hidden_state[:, 0] if vit else output.pooler_output
        return np.asarray(pooled.flatten(1).cpu())

    return run
