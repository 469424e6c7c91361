"""An id finds its row in the same way, whichever flag names the file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reading import read_dataset

from noisymetric import workflows
from noisymetric.io.proba import read_proba
from noisymetric.options import Options
from noisymetric.tasks.pairs.reading import read_pairs
from noisymetric.tasks.triplets.reading import read_triplets

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(text, name="other.csv"):
    (path := Path(name)).write_text(text.replace(" ", "\n") + "\n")
    return path


def table(first, second):
    write(f"key,x,y {first},1.5,a {second},2.5,a u,0.5,b v,4.5,", "t.csv")


def data(**options):
    return read_dataset("t.csv", id="key", features=["x"], **options)


def by_label_file(cell):
    return data(label="y", label_file=write(f"key,y u,b {cell},a")).y.tolist().index("a")


def by_proba(cell):
    ids = data().index.ids
    meant = [cell] if cell in ids else [key for key in ids if key.lstrip("0") == cell]
    rest = " ".join(f"{key},0,1" for key in ids if key not in meant)
    return read_proba(write(f"key,a,b {rest} {cell},1,0"), data(label="y"))[:, 0].argmax()


def by_pairs(cell):
    return read_pairs(
        write(f"a,b,same {cell},u,1"), data(), Options(id="key", missing="drop")
    ).pairs[0, 0]


def by_triplets(cell):
    path = write(f"anchor,nearer,farther {cell},u,v")
    return read_triplets(path, data(), Options(id="key", missing="drop")).triplets[0, 0]


def by_votes(cell):
    votes = write(f"key,worker,label {cell},ana,a {cell},bo,a u,ana,b u,bo,b")
    result = workflows.audit_file("t.csv", votes=votes, id="key", ignore=["x", "y"], missing="drop")
    return result.audit.table["given"].tolist().index("a")


def by_decisions(cell):
    decisions = write(f"key,given,decision {cell},a,remove")
    return workflows.apply_file("t.csv", decisions, label="y", output="o.csv").changes["row"][0]


JOINS = [by_label_file, by_proba, by_pairs, by_triplets, by_votes, by_decisions]


@pytest.mark.parametrize("join", JOINS)
def test_an_id_that_has_lost_its_zeros_is_found(join):
    table("012", "075")
    assert join("75") == 1


@pytest.mark.parametrize("join", JOINS)
def test_the_very_id_comes_first(join):
    table("075", "75")
    assert (join("075"), join("75")) == (0, 1)


@pytest.mark.parametrize("join", JOINS)
def test_an_id_that_could_be_two_is_refused(join):
    table("075", "0075")
    with pytest.raises(ValueError, match=r"other.csv, row \d.*'75' (could be any|occurs 2 times)"):
        join("75")


def test_a_file_of_labels_says_when_it_has_lost_zeros():
    table("012", "075")
    with pytest.warns(UserWarning, match="took '75' as ids that have lost leading zeros"):
        by_label_file("75")


def test_a_file_of_labels_may_have_both_spellings():
    table("012", "075")
    with pytest.warns(UserWarning, match="1 of its ids are not in"):
        assert data(label="y", label_file=write("key,y 75,b 075,a")).y[1] == "a"


def test_decisions_reach_a_file_of_pairs_that_has_lost_zeros():
    table("012", "075")
    pairs = write("a,b,same 75,u,1 12,v,0")
    decisions = write("first,second,given,decision 075,u,same,remove", "d.csv")
    workflows.apply_file("t.csv", decisions, pairs=pairs, id="key", output="o.csv")
    assert Path("o.csv").read_text() == "a,b,same\n12,v,0\n"


def test_corrections_reach_a_file_of_labels_that_has_lost_zeros_and_its_order():
    true = np.arange(60) % 2
    x = 10 * true + np.random.default_rng(0).normal(size=60)
    pd.DataFrame({"key": [f"{n:03}" for n in range(60)], "x": x}).to_csv("t.csv", index=False)
    given = np.where(np.isin(range(60), [4, 7, 21, 30]), 1 - true, true)
    pd.DataFrame({"key": range(60), "y": given})[::-1].to_csv("y.csv", index=False)
    decisions = write("key,given,decision,corrected 004,1,change,0")
    options = {"label_file": "y.csv", "label": "y", "id": "key", "accept": 0.6}
    workflows.apply_file("t.csv", decisions, output="o.csv", **options)
    assert pd.read_csv("o.csv").sort_values("key")["y"].tolist() == true.tolist()
