import pytest
from reading import read_dataset

from noisymetric.options import Options
from noisymetric.tasks.pairs.reading import read_pairs

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TABLE = "name,a\n007,1.5\n7,2.5\nNA,0.5\n"


@pytest.fixture
def read(tmp_path):
    def read(text, id=None, table=TABLE, drop=False):
        (tmp_path / "t.csv").write_text(table)
        (tmp_path / "p.csv").write_text(text)
        data = read_dataset(tmp_path / "t.csv", id=id, features=["a"], missing="drop")
        marked = read_pairs(
            tmp_path / "p.csv", data, Options(id=id, missing="drop" if drop else None)
        )
        return marked.pairs.tolist(), marked.similar.tolist()

    return read


EXPECTED = ([[0, 1], [2, 0]], [True, False])


@pytest.mark.parametrize("header", ["", "i,j,same\n", "0,1,2\n", "Votes\n\ni,j,mark\n"])
@pytest.mark.parametrize("marks", ["1 0", "+1 -1", "Yes no", "TRUE False", "same different"])
def test_marks_with_and_without_a_header(read, header, marks):
    assert read(header + "0,1,{}\n2,0,{}\n".format(*marks.split())) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        ",i,j,mark\n0,0,1,1\n1,2,0,0\n",
        "0,1,1,w1\n2,0,0,w2\n",
        "yes,0,1\nno,2,0\n",
        "mark;i;j\nyes;0;1\nno;2;0\n",
        "i,j,mark,worker\n0.0,1E+00,yes,w1\n2,0,no,w2\n",
    ],
)
def test_other_layouts(read, text):
    assert read(text) == EXPECTED


def test_ids_are_text(read):
    assert read("x,y,same\n007,7,1\nNA,007,0\n", id="name") == EXPECTED


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2,3,0", "row 3, column 'j': '3' is not a row position from 0 to 2.*--id"),
        ("2,0.5,0", "row 3, column 'j': '0.5' is not a row position"),
        ("2,0,maybe\n1,2,0", "row 3, column 'm': 'maybe' is not a mark"),
        ("2,0,\n1,2,0", "row 3, column 'm': the cell is empty.*--missing drop"),
        ("2,0,0\n1,2,-1", "mixes 0 in row 3 with -1 in row 4"),
    ],
)
def test_faults_are_named(read, rows, message):
    with pytest.raises(ValueError, match=message):
        read(f"i,j,m\n0,1,1\n{rows}\n")


def test_a_bad_mark_is_not_mistaken_for_a_row(read):
    with pytest.raises(ValueError, match="column 'm': '2' is not a mark"):
        read("i,j,m\n0,1,1\n1,0,2\n0,2,0\n")


def test_repeated_ids_are_refused(read):
    with pytest.raises(ValueError, match=r"row 5, column 'name'.*also that of row 3"):
        read("x,y,same\n007,7,1\n", id="name", table=TABLE + "7,9\n")


def test_positions_count_dropped_rows(read):
    table = "name,a\np,1.5\nq,\nr,2.5\ns,0.5\n"
    assert read("i,j,m\n0,2,1\n1,2,1\n3,0,0\n2,3,\n", table=table, drop=True) == EXPECTED
