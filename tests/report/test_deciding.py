"""Deciding in the static report, in a real browser."""

from pathlib import Path

import pandas as pd
import pytest
from reference.songs import NAMES, PAIRS, SONGS, TRUE

import noisymetric as nm
from noisymetric.workflows import audit_file


@pytest.fixture
def tabs(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with browser.new_context() as context:
        problems = []
        context.on("weberror", lambda error: problems.append(error.error))
        yield context
    assert not problems


def report(tabs, table=SONGS, name="t", **options):
    table.to_csv(f"{name}.csv", index=False)
    audit_file(f"{name}.csv", html=f"{name}.html", **{"label": "genre", "id": "clip", **options})
    return another(tabs, name)


def another(tabs, name="t"):
    page = tabs.new_page()
    page.goto(Path(f"{name}.html").resolve().as_uri())
    page.select_option("#order", "row")
    page.click("#start")
    return page


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as("decisions.csv")
    return nm.read_table("decisions.csv")


def test_every_kind_of_decision_reaches_the_corrected_table(tabs):
    page = report(tabs)
    press(page, "k a ArrowDown PageDown r c j Enter c x Enter ArrowDown Enter s a u")
    assert page.locator(".outcome").count() == 5 and page.evaluate("window.hacked") is None
    looks = page.locator(".outcome").evaluate_all("l => l.map(e => getComputedStyle(e).background)")
    assert len(set(looks)) == 3
    assert set(downloaded(page)["source"]) == {"t.csv"}
    fixed = nm.apply_decisions(SONGS, "decisions.csv", label="genre")["genre"]
    assert fixed[[0, 10, 30, 50]].tolist() == [
        NAMES[1],
        NAMES[TRUE[10]],
        "jazz",
        SONGS["genre"][50],
    ]
    assert 20 not in fixed.index and fixed[40] == NAMES[1]
    assert "apply t.csv decisions.csv --label genre --id clip" in page.inner_text("#suspects")


def test_a_new_class_takes_a_deliberate_choice(tabs):
    page = report(tabs)
    press(page, "c f o l k Enter")
    assert page.locator("#picker").is_visible()
    press(page, "ArrowDown Enter c f Enter")
    assert downloaded(page)["corrected"].tolist() == ["folk", "folk"]


def test_decisions_outlive_a_new_audit_but_belong_to_one_file(tabs):
    press(report(tabs), "k a r")
    mended = SONGS.assign(genre=SONGS["genre"].mask(SONGS.index == 10, NAMES[TRUE[10]]))
    page = report(tabs, mended.iloc[::-1], seed=1)
    assert sorted(downloaded(page)["clip"]) == ["@u0", "@u20"]
    assert "1 earlier decision" in page.inner_text("#stale")
    assert report(tabs, name="twin").inner_text("#download") == "Download 0 decisions"


def test_two_tabs_lose_nothing(tabs):
    first, second = report(tabs), another(tabs)
    press(first, "k k k")
    press(second, "s s s s r")
    first.wait_for_selector("#download:has-text('4 decisions')")
    first.reload()
    assert len(downloaded(first)) == 4


def test_blocked_storage_is_announced_and_a_download_can_be_imported(tabs):
    tabs.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw Error() }})")
    page = report(tabs)
    assert page.locator("#unstored").is_visible()
    press(page, "k a r")
    before = downloaded(page)
    with Path("decisions.csv").open("a") as file:
        file.write("nobody,jazz,,keep,jazz,3,t.csv\n")
    page = another(tabs)
    page.set_input_files("#file", "decisions.csv")
    page.wait_for_selector("#imported:has-text('Imported 3 decisions. Left out 1')")
    pd.testing.assert_frame_equal(downloaded(page), before)
    page.set_input_files("#file", "t.csv")
    page.wait_for_selector("#imported:has-text('no column')")


@pytest.mark.filterwarnings("ignore:The reviews cover")
def test_an_audits_own_decisions_are_downloaded_with_the_new_ones(tabs):
    Path("d.csv").write_text(f"clip,given,decision\n@u0,{NAMES[1]},remove\n@u2,jazz,keep\n")
    page = report(tabs, decisions="d.csv")
    press(page, "a")
    assert downloaded(page)["clip"].tolist() == ["@u0", "@u2", "@u10"]


def test_rows_with_one_id_stay_apart(tabs):
    page = report(tabs, table := SONGS.assign(clip="same"))
    press(page, "s r")
    assert downloaded(page)["row"].tolist() == [10]
    assert 10 not in nm.apply_decisions(table, "decisions.csv", label="genre").index


def test_pairs_name_their_line_and_the_focus_stays_in_sight(tabs):
    PAIRS.to_csv("p.csv", index=False)
    page = report(tabs, label=None, pairs="p.csv", ignore=["genre"])
    assert "line 2 of p.csv" in page.inner_text(".card h3")
    assert "a: " in page.inner_text(".card .near")
    press(page, "a")
    for keys in ("Enter", "Shift+Tab", "Tab Tab Tab Tab Tab Tab Tab"):
        if keys == "Enter":
            page.focus("#next")
        press(page, keys)
        box, bar = page.locator(":focus").bounding_box(), page.locator(".bar").bounding_box()
        assert 0 <= box["y"] <= bar["y"] - box["height"]
    downloaded(page)
    assert nm.apply_decisions(PAIRS, "decisions.csv")["match"][0] != PAIRS["match"][0]


def test_the_list_follows_its_controls_after_going_back(tabs):
    page = report(tabs)
    page.select_option("#given", label="jazz")
    page.goto("about:blank")
    page.go_back()
    # The browser chooses "jazz" again, and tells the page's script nothing.
    page.wait_for_selector("#position:text-is('1 to 8 of 8')", timeout=10_000)
    assert page.locator("#given option:checked").text_content() == "jazz"
    assert page.locator(".card .verdict .given").all_inner_texts() == ["jazz"] * 8
