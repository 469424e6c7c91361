import numpy as np
import pytest
from reading import read_dataset

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X = np.arange(8, dtype=np.float32).reshape(4, 2)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("a\nb\na\n007\n", None),
        ("kind\na\nb\na\n007\n\n", None),
        ("n,y\n1,a\n2,b\n3,a\n4,007", "Y"),
    ],
)
def test_npy_is_mapped_and_takes_labels_from_a_second_file(tmp_path, text, label):
    (tmp_path / "y.csv").write_text(text)
    data = read_dataset("x.npy", label=label, label_file=tmp_path / "y.csv")
    assert isinstance(data.labelled()[0], np.memmap)
    assert data.y.tolist() == ["a", "b", "a", "007"]


@pytest.mark.parametrize(
    ("text", "message"), [("kind\na\nb\na\n", "may be a header"), ("a\nb\na\n", "has 3 rows")]
)
def test_a_missing_label_never_shifts_the_rest(tmp_path, text, message):
    (tmp_path / "y.txt").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_dataset("x.npy", label_file=tmp_path / "y.txt")


def test_labels_are_matched_by_id_where_both_files_have_one(tmp_path):
    np.savez("x.npz", X=X, id=list("pqrs"))
    (tmp_path / "y.csv").write_text("id,y\ns,1\np,2\nq,3\n")
    assert read_dataset("x.npz", label="y", label_file=tmp_path / "y.csv").y.tolist() == [
        *("2", "3", "", "1")
    ]


def test_ids_may_come_from_the_label_file(tmp_path):
    (tmp_path / "y.csv").write_text("name,y\np,1\nq,2\nr,1\ns,2\n")
    data = read_dataset("x.npy", label="y", id="name", label_file=tmp_path / "y.csv")
    assert data.row_names()[1].tolist() == list("pqrs")


def test_archive():
    np.savez("x.npz", train=X, test=X[:2], person=[3, -1, 3, 5], bad=np.full(4, None))
    with pytest.raises(ValueError, match="'train', 'test' with --features"):
        read_dataset("x.npz", label="person")
    data = read_dataset("x.npz", label="person", features=["train"])
    assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), ["3", "-1", "3", "5"])
    with pytest.raises(ValueError, match="Python objects"):
        read_dataset("x.npz", label="bad", features=["train"])


def test_gaps_in_a_mapped_file_are_filled_in_a_copy():
    np.save("x.npy", np.where(X == 3, np.nan, X))
    with pytest.raises(ValueError, match=r"row 1 \(counting from 0\), column 1.*--missing"):
        read_dataset("x.npy")
    assert read_dataset("x.npy", missing="median").X[1, 1] == 5
    assert np.isnan(np.load("x.npy")[1, 1])


@pytest.mark.parametrize("array", [X.ravel(), X[None], X * 1j, X.astype(str)])
def test_only_a_real_matrix_is_taken(array):
    np.save("x.npy", array)
    with pytest.raises(ValueError, match="real numbers with one row per item"):
        read_dataset("x.npy")
