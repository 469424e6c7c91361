"""Splits, leaks, strays and twin classes."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits

import noisymetric as nm
from noisymetric import workflows
from noisymetric.noise import flip_labels
from noisymetric.supervision.leaks import changed_share

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def blobs(n=600, c=6, d=8, flips=0.1, strays=0, seed=0):
    """The first rows are the strays."""
    rng, true = np.random.default_rng(seed), np.arange(n) % c
    X = rng.normal(size=(c, d))[true] * 6 / d**0.5 + rng.normal(size=(n, d))
    X[:strays] = 6 * rng.normal(size=(strays, d))
    return X, flip_labels(true, flips, random_state=seed), true


def halves(n):
    return np.where(np.arange(n) < 2 * n // 3, "train", "test")


def sentences(n, length, rng, words=400):
    """Of three topics, which the first word shows."""
    vocabulary = ["".join(rng.choice(list("abcdefghiklmnoprstuw"), 6)) for _ in range(words)]
    topics = np.array(["billing", "password", "delivery"])[np.arange(n) % 3]
    return [" ".join([topic, *rng.choice(vocabulary, length - 1)]) for topic in topics], topics


@pytest.fixture(scope="module")
def with_strays():
    X, y, _ = blobs(strays=30)
    return X, y, nm.audit_labels(X, y, random_state=0)


def test_strays_are_suspects_without_a_suggestion(with_strays):
    table = with_strays[2].table
    assert table["stray"][:30].sum() >= 27 and table["stray"][30:].sum() <= 4
    strays = table.query("stray")
    assert strays["suspect"].all() and (strays["suggested"] == strays["given"]).all()
    assert strays["confidence"].max() < 0.5 and (strays["p_wrong"] >= strays["p_stray"]).all()
    assert [one.title for one in with_strays[2].problems] == ["Suspects", "Strays"]


def test_a_stray_that_a_reviewer_gives_a_class_is_none(with_strays):
    _, y, audit = with_strays
    at = np.flatnonzero(audit.table["stray"])
    table = audit.review(np.where(np.arange(len(y)) == at[0], y, np.nan)).table
    assert table["stray"][at].tolist() == [False] + [True] * (len(at) - 1)
    assert table["p_wrong"][at[0]] == 0 and list(table)[-3:] == ["reviewed", "p_stray", "stray"]


def test_accept_leaves_strays_and_the_list_suggests_nothing(with_strays, tmp_path):
    X, y, _ = with_strays
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(path := tmp_path / "t.csv", index=False)
    listed = workflows.audit_file(path, label="y").table.query("stray")
    assert len(listed) >= 27 and listed["suggested"].isna().all()
    done = workflows.apply_file(path, label="y", accept=0.5, output=tmp_path / "new.csv")
    assert done.accepted > 30 and not set(done.changes["row"]) & set(listed["row"])


@pytest.mark.parametrize("c", [2, 3, 8])
def test_overlap_and_slips_make_no_strays(c):
    X, y, _ = blobs(900, c, flips=0.25)
    X += 1.5 * np.random.default_rng(1).normal(size=X.shape)
    table = nm.audit_labels(X, y, split=halves(900), random_state=0).table
    assert not table["stray"].any() and table["p_stray"].mean() < 0.01


@pytest.mark.parametrize("flips", [0, 0.25])
def test_a_large_class_among_rare_ones_is_not_made_of_strays(flips):
    y = (rng := np.random.default_rng(0)).choice(6, 1500, p=[0.9] + [0.02] * 5)
    X = np.exp((0.75 * rng.normal(size=(6, 6))[y] + rng.normal(size=(1500, 6))) / 1.5)
    table = nm.audit_labels(X, flip_labels(y, flips, random_state=1), random_state=1).table
    assert table["p_stray"].mean() < 0.005


@pytest.mark.slow
def test_classes_that_were_held_out_are_strays():
    (X, true), rng = load_digits(return_X_y=True), np.random.default_rng(0)
    kept = (true < 8) | (rng.random(len(true)) < 0.4)
    X, out = X[kept], true[kept] >= 8
    y = np.where(out, rng.integers(8, size=len(X)), true[kept])
    stray = nm.audit_labels(X, y, random_state=0).table["stray"]
    assert stray[out].mean() > 0.7 and stray[~out].mean() < 0.01


def test_remote_rows_whose_labels_follow_their_features_are_no_strays():
    rng, y = np.random.default_rng(0), np.arange(900) % 5
    X = 9 * np.eye(8)[y] + rng.normal(size=(900, 8))
    X[600::5] += 2 * rng.normal(size=(60, 8))
    audit = nm.audit_labels(X, y, split=halves(900), random_state=0)
    assert not audit.table["stray"].any() and audit.splits["low"].max() < 0.01


def test_strays_show_among_new_rows_even_without_labels(tmp_path):
    X, y, _ = blobs(strays=15)
    y, split = np.where(np.arange(600) < 8, np.nan, y), halves(600)[::-1]
    audit = nm.audit_labels(X, y, split=split, random_state=0)
    assert audit.table["stray"][:15].sum() >= 14 and audit.table["stray"][15:].sum() <= 2
    audit.model.save(tmp_path / "model.npz")
    assert (
        nm.check(nm.load(tmp_path / "model.npz"), X[:200], y[:200]).table["stray"][:15].sum() >= 14
    )


@pytest.mark.parametrize("as_text", [False, True])
def test_the_model_sees_nothing_of_the_test_rows(as_text):
    rng, split, (X, y, _) = np.random.default_rng(0), halves(150), blobs(150, 3)
    other = np.where(split[:, None] == "test", X[::-1] * 3, X)
    if as_text:
        X, y = sentences(150, 6, rng, 30)
        other = X[:100] + sentences(50, 6, rng)[0]
    models = [
        nm.audit_labels(rows, labels, split=split, random_state=0).model
        for rows, labels in [(X, y), (other, np.where(split == "test", np.roll(y, 1), y))]
    ]
    np.testing.assert_allclose(*(model.predict_proba(X) for model in models), atol=1e-5)


def test_each_split_has_its_own_rate_and_reviews_give_it_a_ceiling():
    X, y, true = blobs(900, 4, flips=0.3)
    y[600:] = flip_labels(true[600:], 0.05, random_state=0)
    audit, wrong = nm.audit_labels(X, y, split=halves(900), random_state=0), y != true
    rates = [wrong[:600].mean(), wrong[600:].mean()]
    assert audit.splits["rows"].to_dict() == {"train": 600, "test": 300}
    np.testing.assert_allclose(audit.splits["noise_rate"], rates, atol=0.04)
    assert (audit.splits["low"] <= rates).all() and (audit.splits["high"] == 1).all()
    drawn = np.isin(np.arange(900), audit.next_to_review(200, random_state=0))
    after = audit.review(np.where(drawn, true, np.nan))
    assert (after.splits["low"] <= rates).all() and (after.splits["high"] >= rates).all()
    assert (after.splits["high"] - after.splits["low"]).max() < 0.2


def test_strays_count_as_wrong_in_a_splits_interval():
    X, y, true = blobs(900, strays=90)
    split, wrong = halves(900), (y != true) | (np.arange(900) < 90)
    audit = nm.audit_labels(X, y, split=split, random_state=0)
    drawn = np.isin(np.arange(900), audit.next_to_review(300, random_state=0))
    train = audit.review(np.where(drawn & (np.arange(900) >= 90), true, np.nan)).splits.iloc[0]
    assert 0.05 < train["low"] <= wrong[:600].mean() <= train["high"] < 0.4


def test_the_model_hears_no_review_of_a_test_row():
    X, y, true = blobs(300, 3, flips=0.2)
    audit, row = nm.audit_labels(X, y, split=halves(300), random_state=0), np.arange(300)
    for heard in row < 0, row < 40:
        answers = (np.where(heard, true, np.where(row >= 200, said, np.nan)) for said in (y, true))
        first, second = (audit.review(one).model.predict_proba(X) for one in answers)
        np.testing.assert_allclose(first, second)
    named = audit.review(np.select([row == 0, row == 250], [y[0], -5], np.nan))
    assert named.model.classes_.tolist() == [0, 1, 2] and named.table["likeliest"][250] == -5


def test_the_model_takes_the_table_that_was_audited(tmp_path):
    X, y, _ = blobs(150, 3)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y, split=halves(150))
    audit = nm.audit_labels(table, "y", random_state=0)
    fitted = nm.RobustMetricClassifier(random_state=0).fit(table.drop(columns="y"), y)
    np.testing.assert_allclose(audit.model.predict_proba(table), fitted.predict_proba(table))
    nm.report.write_report(audit, table, tmp_path / "report.html")
    for other in pa.table(table.drop(columns="y")), pd.DataFrame(X).assign(split=halves(150)):
        np.testing.assert_array_equal(
            clone(fitted).fit(other, y).predict(other), fitted.predict(table)
        )


def test_a_class_that_looks_like_another_is_not_relabelled_if_training_lacks_it():
    X, y, _ = blobs(300, 3, flips=0)
    y[200:][y[200:] == 2] = 7
    table = (audit := nm.audit_labels(X, y, split=halves(300), random_state=0)).table
    assert (table["likeliest"][y == 7] == 7).all() and not table["suspect"][y == 7].any()
    batch = nm.check(audit.model, X[200:], y[200:])
    assert batch.new_classes["label"].tolist() == [7] and not batch.table["suspect"].any()


def test_removed_rows_are_no_leaks_or_strays_and_draw_no_warning(tmp_path, recwarn):
    X, y, _ = blobs(strays=30)
    X[400:403] = X[50:53]
    table = pd.DataFrame(X).add_prefix("x").assign(y=y, split=halves(600))
    table.to_csv(path := tmp_path / "t.csv", index=False)
    listed = workflows.audit_file(path, label="y").table
    assert listed["leak"].sum() == 3
    gone = listed[listed["stray"] | listed["row"].isin([400, 401, 52])]
    gone.assign(decision="remove").to_csv(made := tmp_path / "decisions.csv", index=False)
    after = workflows.audit_file(path, label="y", decisions=made).audit.table
    assert not after["leak"].any() and not after["stray"][gone["row"]].any()
    assert not [one for one in recwarn if "removals" in str(one.message)]


@pytest.mark.parametrize(
    ("names", "message"),
    [(["trn", "test"], "No split is named train"), (["train", None], "[(]50[)]")],
)
def test_doubtful_splits_get_a_notice(names, message):
    with pytest.warns(UserWarning, match=message):
        nm.audit_labels(*blobs(150, 3)[:2], split=np.repeat(names, [100, 50]))


def test_a_class_that_training_lacks_is_named_and_not_accused():
    X, y, _ = blobs(300, 3, flips=0)
    y[-10:] = 7
    audit = nm.audit_labels(X, y, split=halves(300), random_state=0)
    assert not audit.table["suspect"][-10:].any() and audit.table["p_wrong"].notna().all()
    assert (audit.problems[0].title, audit.problems[0].rows) == ("Unseen classes", 10)
    assert 7 not in audit.model.predict(X)


def test_own_probabilities_judge_the_test_rows_too():
    X, y, true = blobs(300, 3, flips=0.2)
    X += 3 * np.random.default_rng(0).normal(size=X.shape)
    table = nm.audit_labels(X, y, proba=0.85 * np.eye(3)[true] + 0.05, split=halves(300)).table
    assert (table["suspect"] == (y != true))[200:].mean() > 0.95


@pytest.mark.parametrize(
    ("split", "message"), [(["train"] * 5, "one value for each"), (range(150), "limit is 100")]
)
def test_bad_splits(split, message):
    with pytest.raises(ValueError, match=message):
        nm.audit_labels(*blobs(150, 3)[:2], split=split)


def test_leaks_among_numbers_name_their_rows():
    X, y, _ = blobs()
    X[400:410], y[400:410] = X[:10], y[:10]
    X[405:410] += 0.02 * np.random.default_rng(0).normal(size=(5, 8))
    table = nm.audit_labels(X, y, split=halves(600), random_state=0).table
    assert table.query("leak")["leak_of"].to_dict() == {400 + k: k for k in range(10)}


def test_rows_that_are_equal_or_close_by_chance_are_no_leaks():
    rng = np.random.default_rng(0)
    for X in rng.integers(4, size=(600, 3)), rng.normal(size=(600, 2)):
        y = X[:, 0] + rng.normal(size=600) / 4 > X[:, 0].mean()
        assert nm.audit_labels(X, y, split=halves(600), random_state=0).table["leak"].sum() <= 1


def test_edited_texts_are_leaks_and_the_report_shows_both(tmp_path):
    texts, y = sentences(300, 9, np.random.default_rng(0))
    texts[201:205] = texts[0].upper() + "!", texts[1][:-1], texts[2] + " please", "<b>" + texts[3]
    table = pd.DataFrame({"id": [f"t{k}" for k in range(300)], "text": texts, "y": y})
    table.assign(split=halves(300)).to_csv(path := tmp_path / "t.csv", index=False)
    found = workflows.audit_file(path, label="y", id="id", html=tmp_path / "report.html").table
    leaks = found.query("leak").set_index("id")["leak_of"]
    assert leaks.to_dict() == {f"t{201 + k}": f"t{k}" for k in range(4)}
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "4 of the 100 rows outside" in page and "&lt;b&gt;" + texts[3] in page


def test_short_queries_that_often_differ_in_a_word_are_no_leaks():
    texts = list(dict.fromkeys(sentences(700, 5, np.random.default_rng(0), 14)[0]))
    y, split = [text.split()[0] for text in texts], halves(len(texts))
    assert nm.audit_labels(texts, y, split=split, random_state=0).table["leak"].mean() < 0.01


@pytest.mark.parametrize(
    ("other", "share"),
    [
        ("WHERE is my new card 12?!", 0),
        ("where is my nwe card 12", 0),
        ("where is my neww card 12", 0),
        ("were is my new card 12", 0),
        ("where is my new card 13", 1 / 6),
        ("where is my old card 12", 1 / 6),
        ("my new card 12 is where", 1 / 6),
        ("how can you help me", 1),
    ],
)
def test_changed_share(other, share):
    text = "where is my new card 12"
    assert changed_share(text, other) == changed_share(other, text) == share


def test_twins_lead_the_table_and_flips_are_no_twins():
    (X, y, true), rng = blobs(600, 5, flips=0), np.random.default_rng(0)
    y[(true == 0) & (rng.random(600) < 0.5)] = 9
    flipped = np.isin(true, [1, 2]) & (rng.random(600) < 0.25)
    audit = nm.audit_labels(X, np.where(flipped, 3 - y, y), random_state=0)
    assert audit.twins.drop(columns="overlap").to_numpy().tolist()[:2] == [
        [0, 9, True],
        [1, 2, False],
    ]
    assert audit.twins["overlap"][0] > 0.8 > audit.twins["overlap"][1] > 0.3
    assert audit.problems[0].advice.endswith("--merge 9=0")


def test_a_notebook_shows_text_as_text():
    X, y, _ = blobs(150, 3)
    names = np.array(["<i>a", "b", "c"])[y]
    html = nm.audit_labels(X, names, split=halves(150), random_state=0)._repr_html_()
    assert "At least" in html and "&lt;i&gt;a" in html and "<i>" not in html
    assert html.count("<table") == 2
    blind = nm.audit_labels(X, np.random.default_rng(1).permutation(y), random_state=0)
    assert "too little" in blind._repr_html_() and blind.twins.empty and blind.splits is None
