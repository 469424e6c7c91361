from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reading import read_dataset

from noisymetric.io.proba import read_proba
from noisymetric.io.write import write_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
P = np.random.default_rng(0).dirichlet(np.ones(3), 6)
IDS, WORDS = list("pqrstu"), ["ant", "bee", "red fox"]
NAMED = pd.DataFrame(P, columns=WORDS)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(name, labels=WORDS * 2, dropped=None):
    a = [np.nan if i == dropped else i + 0.5 for i in range(6)]
    pd.DataFrame({"name": IDS, "a": a, "kind": labels}).to_csv("t.csv", index=False)
    return read_proba(Path(name), read_dataset("t.csv", label="kind", id="name", missing="drop"))


def same(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("name", ["p.csv", "p.xlsx", "p.parquet"])
def test_columns_by_name_and_rows_by_id(name):
    frame = pd.DataFrame({"Red  Fox": P[:, 2], "NAME": IDS, " ant": P[:, 0], "BEE": P[:, 1]})
    write_table(frame.assign(predicted="ant")[::-1], name)
    same(read(name), P)


def test_an_archive_may_hold_classes_and_ids():
    np.savez("p.npz", X=np.eye(6), proba=P[::-1, ::-1], classes=WORDS[::-1], name=IDS[::-1])
    same(read("p.npz"), P)


NAMELESS = {
    "p.npy": lambda name: np.save(name, P),
    "p.npz": lambda name: np.savez(name, P),
    "bare.csv": lambda name: np.savetxt(name, P, delimiter=","),
    "commas.csv": lambda name: NAMED.to_csv(name, sep=";", decimal=",", header=False, index=False),
    "pandas.csv": lambda name: pd.DataFrame(P).to_csv(name),
    "counted.csv": lambda name: pd.DataFrame(P).add_prefix("p_").to_csv(name, index=False),
}


@pytest.mark.parametrize("name", NAMELESS)
def test_columns_without_names_are_in_a_models_order(name):
    NAMELESS[name](name)
    same(read(name), P)
    same(read(name, [0, 1, 2] * 2), P)
    same(read(name, [1, 2, 10] * 2), P[:, [0, 2, 1]])
    same(read(name, [-2.0, -1.0, 3.0] * 2), P[:, [1, 0, 2]])


def test_numbers_name_their_class_in_any_spelling():
    pd.DataFrame(P, columns=[10.0, 7.0, 0.0]).to_csv("p.csv", index=False)
    same(read("p.csv", ["000", "007", "010"] * 2), P[:, ::-1])
    pd.DataFrame(P[:, :2] / P[:, :2].sum(1, keepdims=True), columns=[1, 0]).to_csv("p.csv")
    same(read("p.csv", [0, 1] * 3)[:, 1], P[:, 0] / P[:, :2].sum(1))


@pytest.mark.parametrize("covered", [range(6), [0, 3, 4, 5], [0, 3, 4, 5, 2, 1]])
def test_unlabelled_and_dropped_rows_need_no_probabilities(covered):
    frame = NAMED.assign(name=IDS) if covered[-1] == 1 else NAMED.assign(note="-")
    frame.loc[[1, 2], WORDS] = np.nan
    frame.iloc[list(covered)].to_csv("p.csv", index=False)
    found = read("p.csv", ["ant", "", "ant", *WORDS], dropped=2)
    same(found, np.vstack([P[0], np.zeros(3), P[3:]]))


def test_a_class_whose_rows_were_all_dropped():
    np.save("p.npy", P)
    same(read("p.npy", [1, 2, 1, 2, 1, 3], 5), P[:5, :2] / P[:5, :2].sum(1, keepdims=True))


def test_a_file_that_could_lack_either_of_two_rows_is_refused():
    np.save("p.npy", P[:5])
    with pytest.raises(ValueError, match=r"has 5 rows, but t\.csv has 6, of which 4 are judged"):
        read("p.npy", ["ant", "", "bee", "ant", "ant", "red fox"], dropped=3)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (NAMED.assign(bee=[*P[:5, 1], -0.1]), "p.csv, row 7, column 'bee': '-0.1' is not a number"),
        (NAMED.assign(bee=[*P[:5, 1], None]), "p.csv, row 7, column 'bee': there is no number"),
        (NAMED / 2, "p.csv, row 2: .* add up to 0.5"),
        (NAMED.rename(columns={"bee": "wasp"}), "p.csv has no column for the class 'bee'"),
        (NAMED.assign(ANT=0), "'ant' and 'ANT' name the same class"),
        (pd.DataFrame(P[:, :2]), "each of the 3 classes, but has 2"),
        (NAMED[:5], "p.csv has 5 rows, but t.csv has 6"),
        (NAMED.assign(name=IDS)[1:], "t.csv, row 2, column 'name': the id 'p' is not in p.csv"),
    ],
)
def test_faults_are_placed(frame, message):
    frame.to_csv("p.csv", index=False)
    with pytest.raises(ValueError, match=message):
        read("p.csv")


def test_arrays_of_another_shape():
    np.save("p.npy", P[:, 0])
    np.savez("p.npz", P, P)
    for name, message in (("p.npy", r"shape \(6,\)"), ("p.npz", "one called 'proba'")):
        with pytest.raises(ValueError, match=message):
            read(name)
