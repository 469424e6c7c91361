"""A decision finds its row by what that holds, or stops."""

import zipfile
from pathlib import Path

import internals
import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image
from reference.songs import ENDS, PAIRS, SONGS, X

import noisymetric as nm
from noisymetric.workflows import apply_file, audit_file, export_cases, fit_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TABLE = SONGS[:60].assign(clip=range(1, 61), genre=SONGS["genre"].str[:3].replace("-ve", "pop"))
CHOSEN = np.arange(0, 60, 7)


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def decide(rows, table="t.csv", **options):
    """Type a new class into some lines of the list of suspects."""
    listed = audit_file(table, **options).table.loc[rows]
    listed.assign(decision="change", corrected="new").to_csv("d.csv", index=False)
    return listed


def applied(table, **options):
    table.to_csv("t.csv", index=False)
    apply_file("t.csv", "d.csv", output="o.csv", label="genre", **options)
    return pd.read_csv("o.csv")


def changed(table, by="clip", label="genre"):
    return sorted(table[by][table[label] == "new"])


@pytest.mark.parametrize("id", [None, "clip"])
def test_any_shuffles_insertions_and_deletions_find_the_rows_or_stop(id):
    rng, copied = np.random.default_rng(0), TABLE.iloc[[*range(60), 0, 0, 1, 2, 7]]
    table = (TABLE if id else copied.drop(columns="clip")).reset_index(drop=True)
    table.to_csv("t.csv", index=False)
    rows = [*CHOSEN, *([] if id else [60, 62])]
    decide(rows, label="genre", id=id)
    wanted, outcomes = table["a"][rows], set()
    for _ in range(60):
        fresh = table.sample(rng.integers(4), random_state=rng)
        fresh = fresh.assign(a=rng.normal(size=len(fresh)))
        gone = rng.choice(len(table), rng.integers(4), replace=False)
        now = pd.concat([table.drop(index=gone), fresh]).sample(frac=1, random_state=rng)
        outcomes.add(lost := table["a"][gone].isin(wanted).any())
        if lost:
            with pytest.raises(ValueError, match="delete that decision"):
                nm.apply_decisions(now, "d.csv", label="genre")
        else:
            assert changed(nm.apply_decisions(now, "d.csv", label="genre"), "a") == sorted(wanted)
    assert outcomes == {False, True}


def test_another_data_set_with_the_same_ids_and_labels_is_refused():
    TABLE.to_csv("t.csv", index=False)
    decide(CHOSEN, label="genre", id="clip", features="a,b")
    assert changed(applied(TABLE[::-1])) == [*CHOSEN + 1]
    with pytest.raises(ValueError, match=r"the id \d+|is gone"):
        applied(TABLE.assign(c=TABLE["c"] + 1))
    with pytest.raises(ValueError, match="other columns"):
        applied(TABLE.rename(columns={"c": "d"}))
    with pytest.raises(ValueError, match="it is now 'new'"):
        applied(applied(TABLE))
    pd.read_csv("d.csv").assign(content="").to_csv("d.csv", index=False)
    assert changed(applied(TABLE.assign(c=0))) == [*CHOSEN + 1]


ODD = TABLE.assign(
    price=[f"{n / 4:.2f}" for n in range(60)],
    code=[f"{n % 9:03}" for n in range(60)],
    long=[str(10**18 + n) for n in range(60)],
    sold=["TRUE", "FALSE"] * 30,
    gaps=["NA", "", "3"] * 20,
    note=["'=x", " two\r\nlines ", "é"] * 20,
    day=[f"2024-01-{n % 28 + 1:02}" for n in range(60)],
)


@pytest.mark.parametrize(
    "read",
    [
        pd.read_csv,
        pl.read_csv,
        nm.read_table,
        lambda path: path,
        lambda path: pd.read_csv(path, parse_dates=["day"]).iloc[::-1, ::-1],
        lambda path: pd.read_csv(path).astype({"a": "float32", "genre": "category"}),
        lambda path: pd.read_csv(path).assign(one=1, two=range(60), three="x"),
        lambda path: pd.read_csv(path).assign(last=1).reset_index(names="first"),
    ],
)
def test_a_table_in_memory_has_the_fingerprints_of_its_file(read):
    ODD.to_csv("t.csv", index=False)
    decide(CHOSEN, label="genre", features="a,b,c")
    made = pd.read_csv("d.csv").assign(reviewer="ann")
    made = made[["content", "reviewer", "given", "corrected", "decision", "row"]]
    fixed = nm.apply_decisions(read("t.csv"), made, label="genre")
    assert sorted(np.array(fixed["clip"])[np.array(fixed["genre"]) == "new"]) == [*CHOSEN + 1]


@pytest.mark.parametrize("name", ["u.csv", "u.xlsx", "u.parquet"])
def test_fingerprints_survive_saving_in_another_way(name):
    ODD.drop(columns=["long", "note"]).to_csv("t.csv", index=False)
    decide(CHOSEN, label="genre", features="a,b,c")
    table = pd.read_csv("t.csv", parse_dates=["day"])[::-1]
    if name == "u.csv":
        table.to_csv(name, sep=";", decimal=",", float_format="%.15g")
    else:
        (table.to_excel if name == "u.xlsx" else table.to_parquet)(name)
    result = apply_file(name, "d.csv", output=f"o{name}", label="genre")
    assert result.changes["row"].tolist() == sorted(59 - CHOSEN)


def test_embeddings_and_files_of_labels():
    order, labels = np.random.default_rng(0).permutation(60), TABLE["genre"].to_numpy(str)

    def save(at):
        np.savez("t.npz", X=X[at], other=2 * X[at], y=labels[at])
        np.save("t.npy", X[at])
        TABLE.iloc[at][["clip", "genre"]].to_csv("y.csv", index=False)
        TABLE.iloc[at[::-1]].drop(columns="genre").to_csv("t.csv", index=False)

    beside = {"label_file": "y.csv", "label": "genre"}
    for table, output, options, features, rows in [
        ("t.npz", "o.npz", {"label": "y"}, "other", CHOSEN),
        ("t.npy", "o.csv", beside, (), CHOSEN),
        ("t.npy", "o.csv", beside | {"id": "clip"}, (), CHOSEN),
        ("t.csv", "o.csv", beside | {"id": "clip"}, "a,b", 59 - CHOSEN),
    ]:
        save(np.arange(60))
        decide(rows, table, features=features, **options)
        save(order)
        found = apply_file(table, "d.csv", output=output, **options).changes["row"]
        assert sorted(order[found]) == [*CHOSEN]
    decide(CHOSEN, "t.npy", **beside)
    np.save("t.npy", X[:60])
    with pytest.raises(ValueError, match="it is now"):
        apply_file("t.npy", "d.csv", output="o.csv", **beside)


def test_a_picture_is_known_by_its_bytes(monkeypatch, toy_models):
    def pixels(pictures):
        return np.array([np.ravel(picture.convert("L"))[:4] for picture in pictures], "f4")

    def draw(name, shade):
        Path(name).parent.mkdir(exist_ok=True, parents=True)
        Image.new("L", (8, 8), shade).save(name)

    internals.replace(monkeypatch, picture_network=lambda *_: pixels)
    for n in range(40):
        draw(f"p/{'ab'[n // 20]}/{n + 10}.png", 6 * n)
    decide([3], "p")
    draw("p/a/0.png", 1)
    assert apply_file("p", "d.csv", output="q").changes["path"].tolist() == ["a/13.png"]
    draw("p/a/13.png", 2)
    with pytest.raises(ValueError, match="is gone"):
        apply_file("p", "d.csv", output="r")


def test_a_picture_that_cannot_be_read_does_not_stop_the_list(toy_models):
    with zipfile.ZipFile("p.zip", "w") as archive:
        for n in range(40):
            with archive.open(f"{'ab'[n // 20]}/{n}.png", "w") as file:
                Image.new("RGB", (8, 8), (6 * n, n % 5, n % 7)).save(file, "png")
    with zipfile.ZipFile("p.zip") as archive:
        archive.extractall("p")
    Path("p/a/0.png").unlink()
    Path("p/a/0.png").symlink_to("gone.png")
    Path("p.zip").write_bytes(Path("p.zip").read_bytes().replace(b"IHDR", b"XXXX", 1))
    for pictures in "p", "p.zip":
        with pytest.warns(UserWarning, match="Skipped pictures that cannot be read.*0.png"):
            listed = audit_file(pictures).table
        assert listed["content"].nunique() == len(listed) >= 39


def test_pairs_by_position_follow_their_rows_and_their_annotators():
    table, order = SONGS[["a", "b", "c"]], np.random.default_rng(0).permutation(240)
    pairs = PAIRS.assign(one=ENDS[:, 0], other=ENDS[:, 1])
    pairs = pd.concat([pairs.assign(who="ann"), pairs.assign(who="bo")], ignore_index=True)
    options = {"pairs": "p.csv", "annotator": "who"}
    table.to_csv("t.csv", index=False)
    pairs.to_csv("p.csv", index=False)
    listed = audit_file("t.csv", **options).table.loc[[3, 804]]
    listed.assign(decision="remove").to_csv("d.csv", index=False)

    table.iloc[order].to_csv("t.csv", index=False)
    with pytest.raises(ValueError, match="is gone"):
        apply_file("t.csv", "d.csv", output="o.csv", **options)
    pairs[["one", "other"]] = np.argsort(order)[pairs[["one", "other"]]]
    pairs[::-1].to_csv("p.csv", index=False)
    removed = apply_file("t.csv", "d.csv", output="o.csv", **options).changes["row"]
    assert sorted(1599 - removed) == [3, 804]


def test_a_matcher_learns_from_several_reviewers_after_a_sort():
    rng = np.random.default_rng(0)
    names = [" ".join("".join(rng.choice([*"abcdefgh"], 6)) for _ in "abc") for _ in range(40)]
    table = pd.DataFrame({"name": [*names, *(name[:-1] for name in names)]})
    table.to_csv("t.csv", index=False)
    cases = export_cases("t.csv", method="matcher", reviewer="llm", count=400).table
    same = cases["first"].astype(int) % 40 == cases["second"].astype(int) % 40
    cases = cases.assign(corrected=np.where(same, "same", "different"))
    cases.to_csv("llm.csv", index=False)
    for name in "ann", "bo":
        made = cases.assign(reviewer=name, status="")
        made.loc[0, "corrected"] = {"ann": "same", "bo": "different"}[name]
        made["decision"] = np.where(made["given"] == made["corrected"], "keep", "change")
        made.to_csv(f"{name}.csv", index=False)
    table.sample(frac=1, random_state=0).to_csv("t.csv", index=False)
    result = fit_file("t.csv", decisions=["ann.csv", "bo.csv", "llm.csv"])
    assert (result.tally.reviewed, result.tally.disputed) == (len(cases) - 1, 1)
    assert result.contents.more[0].facts["marked_same"] in range(same.sum() - 1, same.sum() + 2)


def test_a_position_alone_is_not_trusted_once_rows_have_moved():
    TABLE.to_csv("t.csv", index=False)
    decide(CHOSEN, label="genre")
    pd.DataFrame({"row": [1], "given": TABLE["genre"][1], "decision": "remove"}).to_csv(
        "old.csv", index=False
    )
    assert len(nm.apply_decisions(TABLE, ["d.csv", "old.csv"], label="genre")) == 59
    with pytest.raises(ValueError, match="have moved"):
        nm.apply_decisions(
            TABLE.iloc[[*range(30), *range(59, 29, -1)]], ["d.csv", "old.csv"], label="genre"
        )


def test_another_table_of_the_same_few_values_is_refused_and_added_rows_are_not():
    def table(seed, n):
        cells = np.random.default_rng(seed).integers(3, size=(n, 3))
        return pd.DataFrame(
            {
                "a": cells[:, 0],
                "b": cells[:, 1],
                "genre": "g" + pd.Series(cells[:, 2] // 2 + cells[:, 0]).astype(str),
            }
        )

    table(0, 100).to_csv("t.csv", index=False)
    decide(CHOSEN, label="genre")
    grown = applied(pd.concat([table(0, 100), table(1, 300)]))
    assert np.flatnonzero(grown["genre"] == "new").tolist() == CHOSEN.tolist()
    with pytest.raises(ValueError, match="may be another data set"):
        applied(table(1, 900))


@pytest.mark.parametrize("ending", [" 10:30", "T10:30:00+02:00", " 00:00"])
def test_a_time_that_pandas_respells_is_the_same(ending):
    table = TABLE.assign(at=[f"2020-01-{1 + i % 28:02}{ending}" for i in range(60)])
    table.to_csv("t.csv", index=False)
    decide(CHOSEN, label="genre")
    assert changed(applied(table.assign(at=pd.to_datetime(table["at"])))) == changed(applied(table))


@pytest.mark.parametrize("place", [3, None])
def test_a_list_with_notes_is_not_replaced(place):
    TABLE.to_csv("t.csv", index=False)
    listed = audit_file("t.csv", label="genre").table.drop(columns="content")
    listed.insert(place or listed.shape[1], "mine", "pop?")
    listed.to_csv("s.csv", index=False)
    with pytest.raises(ValueError, match="holds decisions or notes"):
        audit_file("t.csv", label="genre", output="s.csv")


def test_a_model_cannot_take_a_persons_name_and_alone_changes_nothing():
    TABLE.to_csv("t.csv", index=False)
    listed = decide(CHOSEN, label="genre")
    listed.assign(decision="keep", reviewer="ann").to_csv("d.csv", index=False)
    cases = export_cases("t.csv", label="genre", reviewer="ann", count=9).table
    cases.assign(corrected="pop").to_csv("m.csv", index=False)
    with pytest.raises(ValueError, match="'ann' is a person in some decisions and a model"):
        apply_file("t.csv", ["d.csv", "m.csv"], output="o.csv", label="genre")
    with pytest.warns(UserWarning, match="answers on 9 rows change nothing"):
        assert not len(apply_file("t.csv", "m.csv", output="o.csv", label="genre").changes)
