"""Corrected workbooks whose formulas, lists and names depend on the sheet."""

import shutil
import subprocess
import zipfile
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import noisymetric as nm
from noisymetric.io.formats.workbook.ties import points_at_rows
from noisymetric.workflows import apply_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = [["id", "x", "y"], ["a", 1, "cat"], ["b", 2, "dog"], ["c", 4, "dog"], ["d", 8, "cat"]]
SHEETS = ["Jan", "Données", "It's late", "Sums"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def workbook(more, rows=ROWS):
    """``more`` adds to the sheet of data and to that of sums."""
    with xlsxwriter.Workbook("t.xlsx") as book:
        _, data, _, sums = map(book.add_worksheet, SHEETS)
        for at, row in enumerate(rows):
            data.write_row(at, 0, row)
        more(data, sums)


def respell(old, new):
    with zipfile.ZipFile("t.xlsx") as book:
        parts = {name: book.read(name) for name in book.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile("t.xlsx", "w") as book:
        for name, part in parts.items():
            book.writestr(name, part.replace(old, new))


def corrected(decisions="a,cat,change,dog\nb,dog,remove,\n"):
    Path("d.csv").write_text(f"id,given,decision,corrected\n{decisions}", "utf-8")
    apply_file("t.xlsx", "d.csv", output="new.xlsx", label="y", sheet="Données")
    return openpyxl.load_workbook("new.xlsx")


@pytest.mark.parametrize(
    ("formula", "inside", "tied"),
    [
        ("DONNÉES!B4", False, True),
        ("SUM(Jan:Sums!$B$4)", False, True),
        ("SUM('Jan:It''s late'!B4:C9)", False, True),
        ("1+'Données'!3:4", False, True),
        ('INDIRECT(A1&"!B4")', False, True),
        ("$H$1:$H$3", True, True),
        ("SUM('It''s late:Sums'!B4)", False, False),
        ("COUNTIF(Données!C:C,A1)", False, False),
        ("Sums!$A$1:$A$3", True, False),
        ('"A1,B2"', True, False),
        ("LOG10(100)>1.5", True, False),
    ],
)
def test_which_formulas_point_at_the_rows(formula, inside, tied):
    assert points_at_rows(formula, "Données", SHEETS, inside) == tied


def test_a_sheets_name_may_be_spelled_with_an_escaped_letter():
    workbook(lambda _, sums: sums.write_formula("A1", "=Données!B5"))
    respell("Données!".encode(), b"Donn&#233;es!")
    assert corrected()["Données"]["B5"].value == 8


@pytest.mark.parametrize(
    ("source", "last"), [(["cat", "dog"], 4), ("=Sums!$A$1:$A$2", 4), ("=$H$4:$H$5", 5)]
)
def test_a_drop_down_list_moves_with_its_rows_unless_it_stands_among_them(source, last):
    workbook(lambda data, _: data.data_validation("C2:C5", {"validate": "list", "source": source}))
    sheet = corrected()["Données"]
    assert sheet[f"A{last}"].value == "d"
    assert str(sheet.data_validations.dataValidation[0].sqref) == f"C2:C{last}"


@pytest.mark.parametrize(
    ("decision", "cell"), [("b,dog,change,cat", "C3"), ("c,dog,remove,", "C4")]
)
def test_a_cell_within_an_array_formula_is_refused_by_name(decision, cell):
    def array(data, _):
        data.write_array_formula("C2:C5", '{=IF(B2:B5>1,"dog","cat")}', None, "cat")
        data.write_column("C3", ["dog", "dog", "cat"])

    workbook(array)
    with pytest.raises(ValueError, match=f"cell {cell} is part of the array formula in C2:C5"):
        corrected(decision)
    assert not Path("new.xlsx").exists()


def with_sums(_, sums):
    formulas = '=COUNTIF(données!C2:C5,"dog")', "=Données!B5", "=SUM(Jan:Sums!B4)"
    for at, formula in enumerate(formulas):
        sums.write_formula(at, 0, formula, None, -1)


@pytest.mark.parametrize("setting", [b'<calcPr calcId="124519"/>', b""])
def test_formulas_are_marked_to_be_recalculated(setting):
    workbook(with_sums)
    respell(b'<calcPr calcId="124519" fullCalcOnLoad="1"/>', setting)
    with pytest.warns(UserWarning, match="show their old results"):
        corrected()
    book = zipfile.ZipFile("new.xlsx").read("xl/workbook.xml").decode()
    assert book.count("<calcPr") == book.count('</sheets><calcPr fullCalcOnLoad="1"') == 1


@pytest.mark.slow
def test_libreoffice_opens_the_copy_and_works_out_the_right_results(tmp_path):
    if (office := shutil.which("soffice")) is None:
        pytest.skip("needs LibreOffice")
    workbook(with_sums)
    corrected("a,cat,change,dog\nb,dog,remove,\nd,cat,change,dog\n")
    (profile := tmp_path / "profile" / "user").mkdir(parents=True)
    (profile / "registrymodifications.xcu").write_text(
        '<oor:items xmlns:oor="http://openoffice.org/2001/registry">'
        '<item oor:path="/org.openoffice.Office.Calc/Formula/Load">'
        '<prop oor:name="OOXMLRecalcMode"><value>0</value></prop></item></oor:items>'
    )
    own = f"-env:UserInstallation={profile.parent.as_uri()}"
    call = [office, own, "--headless", "--convert-to", "xlsx", "--outdir", "out", "new.xlsx"]
    subprocess.run(call, check=True, capture_output=True, timeout=120)
    book = openpyxl.load_workbook("out/new.xlsx", data_only=True)
    assert [cell.value for cell in book["Sums"]["A"]] == [3, 8, 4]
    assert [cell.value for cell in book["Données"]["C"]] == ["y", "dog", None, "dog", "dog"]


WORDS = st.text("a<>&\"'é_x0D r=/\n", max_size=9).map(lambda text: f"w{text}w")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(
    st.lists(
        st.tuples(WORDS, st.sampled_from(["keep", "change", "remove"])), min_size=1, max_size=5
    ),
    WORDS,
)
def test_any_text_beside_and_in_the_labels_comes_back(cases, new):
    new = " ".join(new.split()) + "!"
    rows = [[f"k{at}", note, "cat"] for at, (note, _) in enumerate([*cases, ("w", "")])]
    workbook(lambda *_: None, [["id", "x", "y"], *rows])
    quoted = {"change": '"' + new.replace('"', '""') + '"'}
    corrected("".join(f"k{at},cat,{do},{quoted.get(do, '')}\n" for at, (_, do) in enumerate(cases)))
    steps = [*(do for _, do in cases), "keep"]
    expected = [
        [*row[:2], new if do == "change" else "cat"]
        for row, do in zip(rows, steps, strict=True)
        if do != "remove"
    ]
    assert nm.read_table("new.xlsx").to_numpy().tolist() == expected


@pytest.mark.parametrize("label", ["a_x0041_b", "a\x1bb"])
def test_a_label_is_escaped_as_the_format_says(label):
    workbook(lambda *_: None)
    stored = corrected(f"a,cat,change,{label}\n")["Données"]["C2"].value
    assert openpyxl.utils.escape.unescape(stored) == nm.read_table("new.xlsx")["y"][0] == label


def test_a_list_on_a_removed_row_does_not_pass_to_the_next():
    workbook(lambda data, _: data.data_validation("C3", {"validate": "list", "source": ["dog"]}))
    assert [cell.value for cell in corrected()["Données"]["A"]] == ["id", "a", None, "c", "d"]


def test_a_label_that_a_merged_cell_would_hide_is_refused():
    workbook(lambda data, _: data.merge_range("B6:C6", 3), [*ROWS, ["e"]])
    with pytest.raises(ValueError, match="merged cells B6:C6"):
        corrected("e,,change,dog\n")


@pytest.mark.parametrize(("sheet", "last"), [("Données", 5), ("Jan", 4)])
def test_the_rows_of_a_pivot_table_stay_where_they_are(sheet, last):
    workbook(lambda *_: None)
    with zipfile.ZipFile("t.xlsx", "a") as book:
        source = f'<cacheSource><worksheetSource ref="A1:C5" sheet="{sheet}"/></cacheSource>'
        book.writestr("xl/pivotCache/pivotCacheDefinition1.xml", source)
    assert corrected()["Données"][f"A{last}"].value == "d"
