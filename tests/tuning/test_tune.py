import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from reference import tiny_models
from sklearn.preprocessing import normalize

import noisymetric as nm
from noisymetric.cli import main
from noisymetric.evaluation import map_at_r

QUICK = {"epochs": 0.3, "learning_rate": 1e-9}
LOAD = """
import sys, numpy
sys.modules["noisymetric"] = None
from sentence_transformers import SentenceTransformer
for folder in sys.argv[1:]:
    numpy.save(folder + ".npy", SentenceTransformer(folder).encode(["a b c", "my card"]))
"""
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def load(folder):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(folder), device="cpu")


def links(true, rng, wrong=0.15):
    """The first 250 texts ask, four times each, of the next 250."""
    first = np.arange(250).repeat(4)
    same = 250 + rng.integers(41, size=1000) * 6 + (first - 250) % 6
    other = 250 + (same - 250 + rng.integers(1, 6, 1000)) % 246
    assert (true[first] == true[same]).all() and (true[first] != true[other]).all()
    bad = rng.random(1000) < wrong
    return np.column_stack([first, np.where(bad, other, same), np.where(bad, same, other)])


def evidence(kind, true, given):
    triplets = links(true, np.random.default_rng(0))
    pairs, marks = np.vstack([triplets[:, :2], triplets[:, ::2]]), np.arange(2000) < 1000
    return {
        "labels": {"labels": given[:500]},
        "pairs": {"pairs": pairs, "similar": marks},
        "clicks": {"pairs": triplets[:, :2]},
        "triplets": {"triplets": triplets},
    }[kind]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["labels", "pairs", "clicks", "triplets"])
def test_it_learns_the_true_classes(kind, tiny, topics):
    (texts, true, given), raw = topics, load(tiny)
    before = raw.encode(texts[500:])
    model = nm.tune(raw, texts[:500], **evidence(kind, true, given), epochs=14, learning_rate=6e-3)
    assert model.tuning_.kept == "tuned"
    assert map_at_r(model.encode(texts[500:]), true[500:]) > map_at_r(before, true[500:]) + 0.3
    np.testing.assert_array_equal(raw.encode(texts[500:]), before)


@pytest.mark.slow
def test_each_outcome_loads_without_us_and_scores_as_it_was_reported(tiny, topics, tmp_path):
    (texts, _, given), chance = topics, np.random.default_rng(1).integers(6, size=600)
    runs = {"tuned": (given, {"epochs": 8}), "adapter": (given, QUICK), "raw": (chance, {})}
    models = {
        name: nm.tune(tiny, texts, labels, output=tmp_path / name, **options)
        for name, (labels, options) in runs.items()
    }
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(runs)
    subprocess.run([sys.executable, "-c", LOAD, *runs], cwd=tmp_path, check=True)
    for name, model in models.items():
        assert model.tuning_.kept == name
        expected = model.encode(["a b c", "my card"])
        np.testing.assert_allclose(np.load(tmp_path / f"{name}.npy"), expected, atol=1e-5)
    np.testing.assert_array_equal(models["raw"].encode(texts[:5]), load(tiny).encode(texts[:5]))
    # Tuned again with the same seed, the export is the raw model on the same queries.
    again = nm.tune(tmp_path / "adapter", texts, given, **QUICK).tuning_.scores["quality"]
    assert again["raw"] == pytest.approx(models["adapter"].tuning_.scores["quality"]["adapter"])


def test_a_model_that_training_wrecks_is_not_handed_back(tiny, topics):
    texts, _, given = topics
    assert nm.tune(tiny, texts, given, epochs=1, learning_rate=1).tuning_.kept != "tuned"


def test_the_weights_keep_most_of_their_training_and_some_of_the_raw_model(
    tiny, topics, monkeypatch
):
    from noisymetric.tuning import choosing, training

    def add_one(model, *_):
        for weights in model.parameters():
            weights.data += 1
        return 0

    monkeypatch.setattr(training, "train", add_one)
    monkeypatch.setattr(choosing, "best_of", lambda _: choosing.TUNED)
    model = nm.tune(tiny, topics[0], topics[2], **QUICK)
    for tuned, raw in zip(model.parameters(), load(tiny).parameters(), strict=True):
        np.testing.assert_allclose((tuned - raw).detach(), 0.7, atol=1e-5)


def test_a_killed_run_ends_as_a_whole_one(tiny, topics, tmp_path, monkeypatch):
    from noisymetric.tuning import progress, training

    (texts, true, given), folder, rate = topics, tmp_path / "out", training.Schedule.rate
    run = {"texts": texts, **evidence("clicks", true, given), "epochs": 0.5}
    whole = nm.tune(tiny, **run)

    def killed(self, step):
        if step == 5:
            raise KeyboardInterrupt
        return rate(self, step)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(progress, "SECONDS_BETWEEN_SAVES", 0)
        patch.setattr(progress, "SHARE_OF_TIME", np.inf)
        patch.setattr(training.Schedule, "rate", killed)
        nm.tune(tiny, **run, output=folder)
    assert [path.name for path in tmp_path.iterdir()] == ["out.progress.pt"]
    for change in {"epochs": 1}, {"random_state": 1}, {"texts": [*texts[:-1], "a"]}:
        with pytest.raises(ValueError, match="other data or settings"):
            nm.tune(tiny, **run | change, output=folder)
    resumed = nm.tune(tiny, **run, output=folder).tuning_
    assert resumed.resumed_steps == 5
    pd.testing.assert_frame_equal(resumed.scores, whole.tuning_.scores)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.fixture
def lessons(monkeypatch):
    """The drills that were trained on, with no training."""
    pytest.importorskip("sentence_transformers")
    from noisymetric.tuning import training

    class Seen(list):
        texts = None

    def record(model, texts, drill, *_):
        seen.texts = texts
        seen.append(drill)
        return 0

    seen = Seen()
    monkeypatch.setattr(training, "train", record)
    return seen


def test_copies_groups_and_gaps_stay_out_of_training(tiny, topics, lessons):
    texts, labels = topics[0][:300] * 2, [*topics[2][:300]] * 2
    texts[0], labels[1], groups = None, None, np.arange(600) // 3
    audit = nm.tune(tiny, texts, labels, groups=groups).tuning_.audit
    held, taught = np.flatnonzero(audit.table["split"] != "train")[1:], lessons[0].rows
    assert len(held) > 100 and not {0, 1} & set(taught)
    assert not {texts[row] for row in held} & {texts[row] for row in taught}
    assert not set(groups[held]) & set(groups[taught])


def test_reviews_overrule_labels_and_marks(tiny, topics, lessons):
    texts, true, given = topics
    reviewed = np.where(np.arange(600) < 100, (true + 1) % 6, None)
    nm.tune(tiny, texts, given, reviewed=reviewed)
    rows, believed = lessons[0].rows, lessons[0].posterior.likeliest()
    assert (believed[rows < 100] == reviewed[rows[rows < 100]]).all()
    marked = evidence("pairs", true, given)
    nm.tune(tiny, texts, **marked, reviewed=np.where(marked["pairs"][:, 0] < 20, False, None))
    asked = lessons[1].triplets[:, 0] < 20
    assert asked.any() and lessons[1].right[asked].max() < 0.01 < lessons[1].right.mean()


def test_training_sees_the_vectors_that_encode_gives(tmp_path, topics, monkeypatch):
    pytest.importorskip("sentence_transformers")
    from noisymetric.tuning import training

    model, gradients = load(tiny_models.sentence_model(tmp_path)).eval(), []
    texts, rows = [text[: 1 + at % 13] for at, text in enumerate(topics[0])], np.arange(40)[::-1]
    monkeypatch.setattr(training, "has_bfloat16", lambda _: False)
    for tokens in 10**6, 100:
        monkeypatch.setattr(training, "BATCH_TOKENS", tokens)
        model.zero_grad()
        (vectors := training.embed(model, texts, rows)).square().sum().backward()
        np.testing.assert_allclose(vectors.detach(), model.encode(texts[:40])[::-1], atol=1e-5)
        gradients.append(next(model.parameters()).grad.clone())
    np.testing.assert_allclose(*gradients, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": None}, "Give one of"),
        ({"pairs": [[0, 1]]}, "Give one of"),
        ({"similar": [1]}, "there are no pairs"),
        ({"texts": "a b"}, "list of strings"),
        ({"texts": [1, 2]}, "row 0 is a int"),
        ({"texts": ["a", "b"]}, "2 texts, but 600 labels"),
        ({"texts": [*"abcdefgh"], "labels": [0, 1] * 4}, "can be held out"),
        ({"labels": None, "pairs": [[0, 600]]}, "out of range"),
        ({"epochs": 0}, "epochs must be"),
        ({"device": "nowhere"}, "not available"),
        ({"output": "."}, "already there"),
    ],
)
def test_bad_input_is_named(options, message, tiny, topics):
    with pytest.raises((ValueError, OSError), match=message):
        nm.tune(tiny, **{"texts": topics[0], "labels": topics[2]} | options)


@pytest.fixture
def files(topics, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts, true, given = topics
    cells, triplets = np.array(texts), links(true, np.random.default_rng(0))
    marked, split = evidence("pairs", true, given), ["train"] * 500 + ["test"] * 100
    first, second = marked["pairs"].T
    clicks = {"query": cells[first], "document": cells[second], "clicked": 1 * marked["similar"]}
    tables = {
        "labels": {"text": texts, "topic": np.array([*"uvwxyz"])[given], "split": split},
        "texts": {"text": texts},
        "split": {"text": texts, "split": ["train"] * 450 + ["test"] * 150},
        "labelled": {"query": cells[first], "doc": cells[second], "label": clicks["clicked"]},
        "counts": {"query": cells[first], "doc": cells[second], "clicks": 1 + first % 5},
        "two": {"title": texts, "body": texts[::-1], "topic": given},
        "pairs": {"first": first, "second": second, "same": marked["similar"]},
        "triplets": dict(zip(["anchor", "nearer", "farther"], triplets.T, strict=True)),
        "clicks": clicks,
        "grades": {"query": cells[first], "item": cells[second], "grade": 3 * clicks["clicked"]},
        "log": {"Query": cells[first[:1000]], "Document": cells[second[:1000]]},
        "written": dict(zip(["query", "positive", "negative"], cells[triplets.T], strict=True)),
    }
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(f"{name}.csv", index=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        "labels.csv --label topic",
        "two.csv --label topic --features title",
        "texts.csv --pairs pairs.csv",
        "texts.csv --triplets triplets.csv",
        *["clicks.csv", "grades.csv", "log.csv", "written.csv"],
    ],
)
def test_the_command_reads_each_layout(words, files, tiny, lessons, capsys):
    assert main(["tune", *words.split(), "--model", tiny, "-o", "out", "--json"]) == 0
    facts, drill = json.loads(capsys.readouterr().out), lessons[0]
    assert [*facts["held_out"]] == ["raw", "adapter", "tuned"] and load("out").encode("a").any()
    texts = np.array(lessons.texts)
    true = np.array([(ord(min(text.split())) - ord("a")) // 2 for text in texts])
    if "--label" in words:
        right = true[drill.rows] == drill.posterior.likeliest()
    else:
        right = np.equal(*true[drill.triplets[drill.right > 0, :2]].T)
    assert len(right) > 300 and right.mean() > 0.7


def test_test_rows_and_removed_ones_are_not_learned_from(files, tiny, lessons, tmp_path):
    (tmp_path / "labels.csv").chmod(0o600)
    labels = pd.read_csv("labels.csv")["topic"][:20]
    pd.DataFrame({"row": range(20), "given": labels, "decision": "remove"}).to_csv(
        "d.csv", index=False
    )
    nm.workflows.tune_file("labels.csv", label="topic", model=tiny, decisions="d.csv", output="out")
    assert lessons[0].rows.min() >= 20 and lessons[0].rows.max() < 500
    assert not (tmp_path / "out").stat().st_mode & 0o077


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("texts.csv", "Say what to learn from"),
        ("triplets.csv", "holds no text"),
        ("two.csv --label topic", "Name the one to learn from with --features"),
        ("two.csv --number topic", "not on numbers"),
        ("labels.csv --label topic --method nca", "--method does not go with tune"),
    ],
)
def test_the_command_says_what_is_missing(words, message, files, capsys):
    assert main(["tune", *words.split(), "--model", "none", "-o", "out"]) == 1
    assert message in capsys.readouterr().err


def test_progress_shows_without_a_terminal(files, tiny, capsys, monkeypatch):
    monkeypatch.setattr("noisymetric.cli.console._SECONDS_BETWEEN_LINES", 0)
    assert main(["tune", "log.csv", "--model", tiny, "-o", "out", "--epochs", "0.1"]) == 0
    assert "Training: step 1 of" in capsys.readouterr().err


def test_a_batch_has_classmates_where_the_memory_cannot_hold_them():
    from noisymetric.noise.posterior import Posterior
    from noisymetric.tuning.lesson import ClassDrill

    def with_classmates(n_classes):
        codes = np.arange(8000) % n_classes
        drill = ClassDrill(
            np.arange(8000), Posterior(codes[:, None], np.ones((8000, 1))), n_classes
        )
        batch = codes[drill.epoch(64, np.random.default_rng(0))[0]]
        return np.mean(np.bincount(batch)[batch] > 1)

    assert with_classmates(2000) > 0.9 > 0.5 > with_classmates(200)


def test_clicks_are_doubted_as_often_as_they_are_wrong():
    from noisymetric.tasks.link_lessons import teach_pairs

    rng, true = np.random.default_rng(0), np.arange(1600) % 40
    U = normalize(rng.normal(size=(40, 300))[true] + rng.normal(size=(1600, 300)))
    own = 1200 + rng.integers(10, size=1200) * 40 + true[:1200]
    clicked = np.where(rng.random(1200) < 0.3, rng.integers(1200, 1600, 1200), own)
    pairs = np.column_stack([np.arange(1200), clicked])
    lesson = teach_pairs(pairs, None, U, np.ones(1600, bool), rng)
    assert lesson.doubted == pytest.approx(0.29, abs=0.05)


@pytest.mark.parametrize("kind", ["pairs", "triplets"])
def test_links_to_test_rows_are_not_learned_from(kind, files, tiny, lessons):
    nm.workflows.tune_file("split.csv", model=tiny, **{kind: f"{kind}.csv"})
    assert 440 < lessons[0].triplets.max() < 450


@pytest.mark.parametrize(
    ("name", "options", "matches"),
    [
        ("clicks", {"features": "query,document"}, 0.5),
        ("labelled", {}, 0.5),
        ("labelled", {"label": "label"}, 0.5),
        ("counts", {}, 1),
    ],
)
def test_only_clicks_are_matches(name, options, matches, files, tiny, lessons):
    nm.workflows.tune_file(f"{name}.csv", model=tiny, **options)
    assert np.mean(lessons[0].right > 0) == pytest.approx(matches, abs=0.03)


def test_a_document_that_is_mostly_passed_over_is_still_its_querys_match(tiny, topics, lessons):
    shown = links(topics[1], np.random.default_rng(0), 0)[::4].repeat(10, axis=0)
    pairs, at = np.vstack([shown[:, :2], shown[:, ::2]]), np.arange(5000)
    tuning = nm.tune(tiny, topics[0], pairs=pairs, similar=(at < 2500) & (at % 10 < 2)).tuning_
    first, second = lessons[0].triplets[lessons[0].right > 0, :2].T
    assert tuning.n_queries == 62 and len(first) == 188 and (first % 6 == second % 6).all()


def test_copies_are_one_query(tiny, topics, lessons):
    assert nm.tune(tiny, topics[0][:200] * 8, [*topics[2][:200]] * 8).tuning_.n_queries <= 50


def test_a_groups_queries_count_as_one_if_they_move_together():
    from noisymetric.tuning.choosing import standard_error

    gains = np.random.default_rng(0).normal(size=30)
    expected = pytest.approx(gains.std(ddof=1) / 30**0.5)
    assert standard_error(gains, np.arange(30)) == expected
    assert standard_error(gains.repeat(8), np.arange(240) // 8) == expected


def test_models_that_cannot_be_trained_as_they_are_used_are_refused(tiny, topics):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Router

    towers = SentenceTransformer(modules=[Router.for_query_document([*load(tiny)], [*load(tiny)])])
    for model, message in (towers, "different ways"), (load(tiny).requires_grad_(False), "frozen"):
        with pytest.raises(ValueError, match=message):
            nm.tune(model, topics[0], topics[2])


def test_the_current_folder_is_not_replaced(tmp_path, monkeypatch, topics):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileExistsError, match="current folder"):
        nm.tune("none", topics[0], topics[2], output=".")
