"""Tags and numbers, from a file through an audit and a review to a copy and a model."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reviewing import item_of, reviewing

import noisymetric as nm
from noisymetric import workflows
from noisymetric.cli import main
from noisymetric.io.formats import read_sheet
from noisymetric.options import Options
from noisymetric.supervision.tags import check_tags
from noisymetric.tasks.numbers.cells import NumberCells
from noisymetric.tasks.numbers.task import in_order
from noisymetric.tasks.tags.task import TagTask

N = 160


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    """Row 3 has a slipped price and row 5 a missed tag; the last row has no price."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    X = (rng.choice([-3, 3], (N, 3)) + rng.random((N, 3))).round(2)
    X[5, :2] = 3.5
    tags = [";".join(np.array(["up", "right", "far"])[row > 0]) for row in X]
    price = (100 + X @ [9, 5, 2] + rng.normal(size=N)).round(1)
    true = pd.DataFrame(X, columns=[*"abc"]).assign(price=price, topics=tags)
    given = true.copy()
    given.loc[3, "price"] = round(10 * price[3])
    given.loc[5, "topics"], given.loc[N - 1, "price"] = tags[5].removeprefix("up;"), np.nan
    given.drop(columns="topics").to_csv("prices.csv", index=False)
    given.drop(columns="price").to_csv("topics.csv", index=False)
    return true


def run(capsys, words, status=0):
    assert main(words.split()) == status, capsys.readouterr().err
    return "".join(capsys.readouterr())


def test_numbers_are_listed_and_only_slips_accepted(table, capsys):
    said = run(capsys, "audit prices.csv --number price -o s.csv")
    assert "decimal point ×10" in said
    assert "1 row without a number" in said
    assert "class" not in said
    first = (listed := pd.read_csv("s.csv")).iloc[0]
    assert (first["row"], first["suggested"]) == (3, table["price"][3])
    assert first["low"] < first["expected"] < first["high"] < first["given"]

    listed.assign(decision=np.where(listed["given"].isna(), "change", "")).to_csv(
        "s.csv", index=False
    )
    run(capsys, "apply prices.csv s.csv --number price --accept 0.9 -o new.csv")
    new = pd.read_csv("new.csv")["price"]
    assert new[:-1].tolist() == table["price"][:-1].tolist()
    assert new[N - 1] == pytest.approx(table["price"][N - 1], abs=5)
    assert pd.read_csv("new.changes.csv")["decided_by"].tolist() == ["model", "review"]


def test_tags_are_listed_and_accepted(table, capsys):
    given, missed = table.drop(columns="price"), table.index[table["a"] > 0][::7]
    given.loc[missed, "topics"] = given["topics"].str.removeprefix("up").str.lstrip(";")
    given.to_csv("t.csv", index=False)
    said = run(capsys, "audit t.csv --tags topics -o s.csv")
    assert "3 tags" in said
    assert "class" not in said
    first = pd.read_csv("s.csv").iloc[0]
    assert (first["row"] in missed, first["add"], pd.isna(first["drop"])) == (True, "up", True)

    said = run(capsys, "apply t.csv --tags topics --accept 0.6 -o new.csv")
    rows = pd.read_csv("new.changes.csv")["row"]
    assert len(rows) > 1
    assert f"added in {len(rows)} rows, and dropped in 0" in said
    new = check_tags(pd.read_csv("new.csv")["topics"])
    assert new[rows].tolist() == check_tags(table["topics"])[rows].tolist()


KINDS = [("prices.csv", "number", "price", 3), ("topics.csv", "tags", "topics", 5)]


@pytest.mark.slow
@pytest.mark.parametrize(("file", "flag", "column", "wrong"), KINDS)
def test_review_export_and_apply(capsys, file, flag, column, wrong):
    with reviewing(file, **{flag: column}) as review:
        case = item_of(review.next(worst=True))
        assert case["at"] == wrong
        review.decide(wrong, case["suggested"])
        review.decide(item_of(review.next())["at"], None)
    decisions = review.result.decisions
    run(capsys, review.result.next_command.removeprefix("noisymetric "))
    assert len(pd.read_csv(f"corrected-{file}")) == N - 1
    assert pd.read_csv(f"corrected-{Path(file).stem}.changes.csv", dtype=str)[
        "corrected"
    ].dropna().tolist() == [case["suggested"]]

    run(
        capsys,
        f"export {file} --{flag} {column} --decisions {decisions} --reviewer m -o m.csv --count 9",
    )
    answers = pd.read_csv("m.csv", dtype=str)
    answers.assign(corrected=answers["given"]).to_csv("m.csv", index=False)
    both = [decisions, "m.csv"]
    listed = workflows.audit_file(file, decisions=both, html="r.html", **{flag: column}).table
    assert listed.loc[wrong, "reviewed"]
    fitted = workflows.fit_file(file, decisions=decisions, **{flag: column})
    assert (fitted.tally.changed, fitted.tally.removed) == (1, 1)


@pytest.mark.slow
@pytest.mark.parametrize(("file", "flag", "column", "wrong"), KINDS)
def test_fit_predict_transform_search(table, capsys, file, flag, column, wrong):
    facts = json.loads(
        run(capsys, f"fit {file} --{flag} {column} -o m.npz --json").split("\n}")[0] + "}"
    )
    assert facts["serves"] == ["predict", "transform", "search"]
    assert facts["held_out"]["classifier"] > 0.9
    predicted = workflows.predict_file("m.npz", file).table
    if flag == "number":
        inside = table["price"].between(predicted["low"], predicted["high"])
        assert inside.mean() > 0.8
    else:
        assert predicted["predicted"].tolist() == [
            ";".join(sorted(tags.split(";"))) or "[]" for tags in table["topics"]
        ]
    assert "check serves only classes" in run(capsys, f"check m.npz {file} --label {column}", 1)
    embedding = workflows.transform_file("m.npz", file).embedding
    workflows.fit_file(file, metric_only=True, output="d.npz", **{flag: column})
    np.testing.assert_allclose(workflows.transform_file("d.npz", file).embedding, embedding)
    assert workflows.search_files("d.npz", file, file, k=1).table["match"].tolist() == [*range(N)]
    assert "no classifier" in run(capsys, f"predict d.npz {file}", 1)


@pytest.mark.slow
def test_tag_columns_in_a_second_file_with_splits_groups_and_a_giveaway(table):
    marks = pd.read_csv("topics.csv")["topics"].str.get_dummies(";").add_prefix("is_")
    marks.assign(id=range(N)).iloc[::-1].to_csv("marks.csv", index=False)
    more = {"id": range(N), "who": np.arange(N) // 2, "copy": marks["is_far"], "note": "n"}
    split = np.where(np.arange(N) < 120, "train", "test")
    table[[*"abc"]].assign(**more, split=split).to_csv("t.csv", index=False)
    options = {"tags": "is_*", "label_file": "marks.csv", "id": "id", "group": "who"}
    with pytest.warns(UserWarning, match="copy"):
        result = workflows.audit_file("t.csv", show="note", ignore="note", **options)
    assert result.contents.feature_names == [*"abc"]
    assert result.table.iloc[0][["id", "add", "split", "note"]].tolist() == [
        "5",
        "is_up",
        "train",
        "n",
    ]
    result.table[:1].assign(decision="change").to_csv("d.csv", index=False)
    workflows.apply_file("t.csv", "d.csv", output="new.csv", **options)
    assert (pd.read_csv("new.csv") - pd.read_csv("marks.csv")).abs().sum().to_dict() == {
        "is_far": 0, "is_right": 0, "is_up": 1, "id": 0,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("words", "why"),
    [
        ("audit prices.csv --label price", "Use --number price instead"),
        ("fit topics.csv --label topics", "Use --tags topics instead"),
        ("apply topics.csv --label topics --accept 0.9", "Use --tags topics instead"),
        ("audit topics.csv --number topics", "nor are most"),
        ("audit prices.csv --number price --method nca", "With --number, choose from mlkr."),
        ("audit topics.csv --label a --method mlkr", "Use --number or --tags"),
        ("audit topics.csv --tags topics --label a", "--label does not go with tags"),
        ("compare prices.csv --number price --predictions a", "not on numbers"),
    ],
)
def test_refusals(capsys, words, why):
    output = "o.npz" if words.startswith("fit") else "o.csv"
    assert why in run(capsys, f"{words} -o {output}", 1)


def test_tags_with_an_unknown_delimiter_get_a_notice(table):
    table.assign(topics=table["topics"].str.replace(";", " ")).to_csv("t.csv", index=False)
    with pytest.warns(UserWarning, match="no row has more than one tag"):
        TagTask.read(Path("t.csv"), Options(tags="topics"))


@pytest.mark.parametrize("spelled", ["{}", "${}", "{} EUR"])
def test_a_few_prices_are_no_classes_and_the_flag_that_is_named_reads_them(table, spelled):
    table[:40].assign(**{"my price": table["price"].map(spelled.format)}).to_csv(
        "t.csv", index=False
    )
    with pytest.raises(ValueError, match="Use --number 'my price' instead"):
        workflows.audit_file("t.csv", label="my price")
    read = NumberCells.read(Options(), read_sheet(Path("t.csv")), "my price")
    assert [*map(float, read.texts)] == table["price"][:40].tolist()


def test_one_can_insist_on_classes(table, capsys):
    said = run(capsys, "audit topics.csv --label topics --as topics=category -o s.csv")
    assert "7 classes" in said
    X, y = table[[*"abc"]], table["topics"]
    with pytest.raises(ValueError, match="audit_tags"):
        nm.audit_labels(X, y)
    with pytest.raises(ValueError, match="audit_numbers"):
        nm.RobustMetricClassifier().fit(X, (10 * table["price"]).round().astype(int))
    assert len(nm.audit_labels(X.assign(y=y.astype("category")), "y").classes) == 8


def test_the_share_of_pairs_in_order():
    rng = np.random.default_rng(0)
    y, guess = rng.integers(5, size=(2, 30)).astype(float)
    pairs = [(i, j) for i, j in combinations(range(30), 2) if y[i] != y[j]]
    right = [(1 + np.sign((y[i] - y[j]) * (guess[i] - guess[j]))) / 2 for i, j in pairs]
    assert in_order(y, guess).mean() == pytest.approx(np.mean(right))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("first", "spelling", "flags"),
    [("ask", "{:.1f}", {"missing": "drop"}), ("1,250", "{:.3f}", {"decimal": "comma"})],
)
def test_the_command_after_a_review_reads_the_numbers_as_it_did(
    table, capsys, first, spelling, flags
):
    prices = [spelling.format(1 + price / 100) for price in table["price"]]
    prices = [price.replace(".", ",") for price in prices] if "decimal" in flags else prices
    given = (100 * table[[*"abc"]]).astype(int).assign(price=[first, *prices[1:]])
    given.to_csv("p.csv", index=False)
    with reviewing("p.csv", number="price", **flags) as review:
        review.decide(at := item_of(review.next())["at"], "7")
    run(capsys, review.result.next_command.removeprefix("noisymetric "))
    assert read_sheet(Path("corrected-p.csv")).text("price")[at] in ("7.0", "7,000")


def test_the_command_after_a_review_chooses_the_same_array(table, capsys):
    X = table[[*"abc"]].to_numpy()
    np.savez("z.npz", first=X, second=X[:, :2], side=np.where(X[:, 0] > 0, "east", "west"))
    with reviewing("z.npz", label="side", features="second") as review:
        case = item_of(review.next())
        review.decide(case["at"], case["suggested"])
    run(capsys, review.result.next_command.removeprefix("noisymetric "))
    assert np.load("corrected-z.npz")["side"][case["at"]] == case["suggested"] != case["given"]
