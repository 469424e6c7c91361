"""Models of each family, run for real: their own vectors, older files' answers, and refusals."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from reference import tiny_models as tiny

import noisymetric as nm
from noisymetric.columns import networks

pytestmark = pytest.mark.slow
RELEASED = Path(__file__).parents[1] / "learners" / "saved" / "v2-text-model"
SHORT = ["my card", "lost the cash", "the fee " * 6]


@pytest.fixture(scope="module", autouse=True)
def st():
    return pytest.importorskip("sentence_transformers")


@pytest.fixture(scope="module")
def hf(st):
    return pytest.importorskip("transformers")


@pytest.fixture(scope="module")
def folder(st, tmp_path_factory):
    return tiny.sentence_model(tmp_path_factory.mktemp("tiny"))


def embed(model, texts):
    return nm.TableEncoder(model, kinds={"t": "text"}).fit_transform(pd.DataFrame({"t": texts}))


def embed_pictures(model, tmp_path):
    paths = [str(tmp_path / f"{colour}.png") for colour in ("red", "blue")]
    for path in paths:
        Image.new("RGB", (20, 20), Path(path).stem).save(path)
    encoder = nm.TableEncoder(picture_model=model, kinds={"p": "picture"})
    return encoder.fit_transform(pd.DataFrame({"p": paths}))


def test_a_text_that_fits_gets_the_models_own_vector(st, folder):
    own = st.SentenceTransformer(folder).encode(SHORT, normalize_embeddings=True)
    assert own.shape == (3, 24)
    np.testing.assert_allclose(embed(folder, SHORT), own, atol=1e-5)


def test_a_longer_text_is_the_mean_of_its_pieces(st, folder):
    for halves in (["card " * 10, "lost " * 10], ["card " * 6, "lost " * 7]):
        own = st.SentenceTransformer(folder).encode(halves, normalize_embeddings=True)
        mean = np.array([len(half.split()) for half in halves]) @ own
        found = embed(folder, ["".join(halves), "my card"])[0]
        np.testing.assert_allclose(found, mean / np.linalg.norm(mean), atol=1e-5)


@pytest.mark.filterwarnings("ignore:The features say too little")
def test_texts_of_unknown_letters_are_neither_copies_nor_leaks(folder):
    rng = np.random.default_rng(0)
    thai = ["".join(map(chr, rng.integers(0xE01, 0xE2E, 14))) for _ in range(60)]
    emoji = [f"my card {chr(0x1F600 + at)}" for at in range(20)]
    known = [" ".join(rng.choice(tiny.WORDS, 8)) for _ in range(80)]
    texts = [thai[0], *rng.permutation(thai[1:] + emoji + known), thai[0]]
    split = ["train"] * 120 + ["test"] * 41
    X = pd.DataFrame(embed(folder, texts)).add_prefix("x").assign(split=split)
    audit = nm.audit_labels(X, np.arange(161) % 2, random_state=0)
    assert audit.copies.empty and np.flatnonzero(audit.table["leak"]).tolist() == [160]


def test_a_changed_module_is_another_model(tmp_path):
    name, table = tiny.with_modules_beside(tmp_path), pd.DataFrame({"t": SHORT})
    encoder = nm.TableEncoder(name, kinds={"t": "text"})
    before, pooling = encoder.fit_transform(table), tmp_path / "1_Pooling" / "config.json"
    pooling.write_text('{"word_embedding_dimension": 32, "pooling_mode_mean_tokens": true}')
    assert np.abs(embed(name, SHORT) - before).max() > 0.01
    with pytest.raises(ValueError, match="no longer holds the model"):
        encoder.transform(["the cash fee"])


def test_a_released_file_keeps_its_answers_whatever_is_in_the_cache(tmp_path):
    """The file and its vectors were written when texts were cut and averaged."""
    name, texts = tiny.with_modules_beside(tmp_path), json.loads((RELEASED / "t.json").read_text())
    encoder, expected = nm.load(RELEASED / "model.npz"), np.load(RELEASED / "vectors.npy")
    (column,) = encoder.columns_
    coder = replace(column.coder, model=name, revision=networks.find_revision(name))
    encoder.columns_ = [replace(column, coder=coder)]
    new = embed(name, texts)
    assert np.abs(new - expected).max(axis=1).min() > 0.01
    np.testing.assert_allclose(encoder.transform(texts), expected, atol=1e-5)
    np.testing.assert_array_equal(embed(name, texts), new)

    encoder.save(tmp_path / "again.npz")
    coder = replace(coder, revision=networks._folder_revision(tmp_path, with_modules=False))
    encoder.columns_ = [replace(column, coder=coder)]
    for one in (encoder, nm.load(tmp_path / "again.npz")):
        np.testing.assert_allclose(one.transform(texts), expected, atol=1e-5)


def test_a_new_file_keeps_its_answers(folder, tmp_path, monkeypatch):
    table = pd.DataFrame({"t": [*SHORT, "my card " * 40, "\N{GRINNING FACE}", "\ud800"]}, dtype="O")
    encoder = nm.TableEncoder(folder, kinds={"t": "text"})
    X = encoder.fit_transform(table)
    encoder.save(tmp_path / "model.npz")
    monkeypatch.setenv("NOISYMETRIC_CACHE", str(tmp_path))
    np.testing.assert_allclose(nm.load(tmp_path / "model.npz").transform(table), X, atol=1e-6)


def two_halves(hf, family, folder):
    text = {**tiny.SIZES, "vocab_size": 80, "max_position_embeddings": 16}
    text |= {"bos_token_id": 2, "eos_token_id": 3, "pad_token_id": 0}
    config = getattr(hf, f"{family}Config")(text_config=text, vision_config=tiny.PICTURES)
    side = {"height": 16, "width": 16}
    pictures = getattr(hf, f"{family}ImageProcessorPil")(size=side, crop_size=side)
    words = tiny.tokenizer(model_max_length=16)
    return tiny.save(folder, config, getattr(hf, f"{family}Processor")(pictures, words))


@pytest.mark.parametrize("family", ["CLIP", "Siglip"])
def test_models_of_texts_and_pictures_read_both_and_open_no_file_for_a_text(hf, family, tmp_path):
    name = two_halves(hf, family, tmp_path / "model")
    assert np.ptp(embed_pictures(name, tmp_path), axis=0).max() > 1e-3
    network, texts = networks.load_text_model(name), [str(tmp_path / "red.png")]
    vector = networks.encode_texts(network, texts)
    (tmp_path / "red.png").unlink()
    np.testing.assert_array_equal(networks.encode_texts(network, texts), vector)
    whole = networks.text_network(name, networks.find_revision(name), None, True)
    np.testing.assert_allclose(whole(SHORT)[:1], whole(SHORT[:1]), atol=1e-5)
    assert np.isfinite(whole(["my card " * 30])).all()


@pytest.mark.parametrize("family", ["t5", "gpt2", "static"])
def test_other_families_read_long_texts_and_ignore_the_rest_of_a_batch(st, hf, family, tmp_path):
    if family == "t5":
        config = hf.T5Config(vocab_size=80, d_model=32, d_kv=8, d_ff=32, num_layers=1, num_heads=2)
        tiny.save(tmp_path, config, tiny.tokenizer())
    elif family == "gpt2":
        config = hf.GPT2Config(vocab_size=80, n_embd=32, n_layer=1, n_head=2, n_positions=64)
        tiny.save(tmp_path, config, tiny.tokenizer(pad_token=None, eos_token="[SEP]"))
    else:
        table = st.sentence_transformer.modules.StaticEmbedding(tiny.tokenizer(), embedding_dim=32)
        st.SentenceTransformer(modules=[table]).save(str(tmp_path), create_model_card=False)
    read = networks.text_network(str(tmp_path), networks.find_revision(str(tmp_path)), None, True)
    X = read(["my card", "fee " * 600 + "cash " * 99, "fee " * 600 + "lost " * 99, "ก", "ข"])
    np.testing.assert_allclose(X[:1], read(["my card"]), atol=1e-5)
    assert np.abs(X[1] - X[2]).max() > 1e-4 and X[3] @ X[4] < 0.9


def test_models_that_cannot_serve_say_why(hf, folder, tmp_path):
    pictures = hf.ViTImageProcessorPil(size={"height": 16, "width": 16})
    masked = tiny.save(
        tmp_path / "mae", hf.ViTMAEConfig(**tiny.PICTURES | {"patch_size": 2}), pictures
    )
    with pytest.raises(ValueError, match=r"cannot turn pictures into.*another vector each time"):
        embed_pictures(masked, tmp_path)
    with pytest.raises(ValueError, match=r"cannot turn texts into.*no tokenizer"):
        embed(masked, SHORT)
    with pytest.raises(ValueError, match=r"cannot turn pictures into.*reads no pictures"):
        embed_pictures(folder, tmp_path)


def test_the_code_in_a_models_folder_is_not_run(tmp_path):
    name, listing = tiny.with_modules_beside(tmp_path), tmp_path / "modules.json"
    listing.write_text(listing.read_text().replace("sentence_transformers.models.Pool", "own.Pool"))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    with pytest.raises(ValueError, match="brings code of its own"):
        embed(name, SHORT)
    assert not (tmp_path / "ran").exists()
