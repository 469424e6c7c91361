"""Where the static report keeps its decisions, in each browser."""

import json
from pathlib import Path

import internals
import pandas as pd
import pytest
from browsers import until
from page_data import data_of
from reference.crowds import annotator, vote
from reference.songs import NAMES, PAIRS, SONGS, TRUE, X

import noisymetric as nm
from noisymetric import report as reports
from noisymetric.workflows import audit_file

BARE = SONGS.drop(columns="clip")
BY_LABEL = BARE.sort_values(["genre", "a"]).reset_index(drop=True)
pytestmark = pytest.mark.filterwarnings("ignore:The reviews")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(table=SONGS, name="t", **options):
    table.to_csv(f"{name}.csv", index=False)
    usual = {"label": "genre", "id": "clip" if "clip" in table else None}
    audit_file(f"{name}.csv", html=f"{name}.html", **usual | options)
    return Path(f"{name}.html").resolve().as_uri()


@pytest.fixture
def visit(open_tab):
    def visit(address):
        (tab := open_tab(address)).set("#order", "row")
        tab.click("#start")
        return tab

    return visit


def downloaded(tab, *button):
    return nm.read_table(tab.download(*button))


def focused(tab):
    return tab.run("return document.activeElement.ariaLabel")


def test_decisions_follow_their_rows_through_a_sort_and_belong_to_one_table(visit, monkeypatch):
    (tab := visit(written(BARE))).press("k a r")
    wanted = nm.apply_decisions(BARE, tab.download(), label="genre")
    internals.replace(monkeypatch, rows_checked=100)
    tab.go(written(BY_LABEL))
    fixed = nm.apply_decisions(BY_LABEL, tab.download(), label="genre")
    assert fixed.sort_values("a").to_numpy().tolist() == wanted.sort_values("a").to_numpy().tolist()
    moved = [f"row {BY_LABEL['a'].tolist().index(BARE['a'][row])}" for row in (0, 10, 20)]
    assert set(tab.texts(".decided h3 > :first-child")) == set(moved) and not tab.texts("#strays")

    # The same name, positions and labels, but other rows.
    tab.go(written(BY_LABEL.assign(a=BY_LABEL["a"] + 0.5)))
    assert not tab.texts(".decided") and "3 earlier decisions" in tab.text("#stale")
    assert "about other rows" in tab.upload("decisions.csv")
    assert len(downloaded(tab, "#rescue")) == 3


def test_decisions_from_python_follow_their_rows_too(visit):
    def from_python(table):
        audit = nm.audit_labels(features := table[[*"abc"]], table["genre"], random_state=0)
        reports.write_report(audit, features, "r.html")
        return Path("r.html").resolve().as_uri()

    (tab := visit(from_python(BARE))).press("s r a")
    fixed = nm.apply_decisions(BARE, tab.download(), label="genre")
    assert 10 not in fixed.index and fixed["genre"][20] == NAMES[TRUE[20]]
    tab.go(from_python(BY_LABEL))
    again = nm.apply_decisions(BY_LABEL, tab.download(), label="genre")
    assert again.sort_values("a")["genre"].tolist() == fixed.sort_values("a")["genre"].tolist()


@pytest.mark.parametrize("table", [SONGS, BARE], ids=["ids", "positions"])
def test_what_the_last_release_stored_is_taken_where_it_fits(visit, table):
    def store():
        for row in (0, 10, 20):
            one = {"names": [f"@u{row}"] * ("clip" in table), "row": row, "suggested": ""}
            one |= {"given": SONGS["genre"][row], "action": "remove", "corrected": ""}
            key = f"noisymetric {data_of('t.html')['scope']} {row}"
            tab.run("localStorage.setItem(...arguments)", key, json.dumps(one))

    tab = visit(written(table))
    store()
    tab.go()
    tab.go(written(turned := table[::-1]))
    assert {*table.index} - {*nm.apply_decisions(turned, tab.download(), label="genre").index} == {
        0,
        10,
        20,
    }
    tab.run("localStorage.clear()")
    store()
    tab.go()
    assert len(tab.texts(".decided")) == 3 * ("clip" in table) == 3 - 3 * len(tab.texts("#strays"))


def test_the_newest_decision_wins_between_the_browser_and_the_file(visit):
    (tab := visit(written())).press("k k k")
    old = tab.download().rename("old.csv")
    tab.press("u u r")
    tab.go(written(decisions=old))
    assert downloaded(tab)["decision"].tolist() == ["keep", "remove"]
    assert tab.upload(old).startswith("Imported 1 decision.")

    later = nm.read_table(old).assign(decision="remove", corrected="", time="2999-01-01T00:00:00Z")
    later.to_csv("later.csv", index=False)
    tab.go(written(decisions="later.csv"))
    assert downloaded(tab)["decision"].tolist() == ["remove"] * 3
    tab.press("h u20 ENTER k")  # it is no suspect now
    assert downloaded(tab)["decision"].tolist() == ["remove", "remove", "keep"]


def test_two_tabs_lose_nothing_and_each_keeps_its_focus_and_its_steps(visit):
    first, second = visit(address := written()), visit(address)
    second.press("s s s s r")
    first.wait("#download", "1 decision")
    first.press("k k")
    second.wait("#download", "3 decisions")
    assert (focused(first), focused(second)) == ("@u20", "@u50")
    second.press("u")
    first.wait("#download", "2 decisions")
    assert downloaded(first)["clip"].tolist() == ["@u0", "@u10"] and focused(first) == "@u20"
    second.press("h ENTER r")
    until(lambda: first.texts(".outcome")[1] == "removed")
    first.press("u")
    assert "another tab" in first.text("#problem")
    assert downloaded(first)["decision"].tolist() == ["keep", "remove"]


def test_an_older_report_that_is_still_open_leaves_the_storage_alone(visit):
    (old := visit(written(BARE))).press("k a r")
    new = visit(written(BY_LABEL))
    new.run("window.events = 0; addEventListener('storage', () => window.events++)")
    old.run("reload()")
    new.press("r")
    assert len(downloaded(new)) >= 3 and new.run("return window.events") == 0


def test_a_second_reviewer_goes_through_a_decided_list_and_is_told_of_disagreements(visit):
    tab, count = visit(written()), len(data_of("t.html")["items"])
    for name, key in ("ann", "a"), ("bo", "k"):
        tab.set("#reviewer", name)
        tab.click("#start")
        tab.press(" ".join(key * count))
    assert len(downloaded(tab)) == 2 * count and f"disagree on {count} cases" in tab.text(
        "#verdict"
    )


def test_each_decision_names_its_reviewer_and_an_import_keeps_the_others(visit):
    (tab := visit(written(SONGS.assign(clip="same")))).press("k")
    tab.set("#reviewer", " ann ")
    tab.press("a")
    first = downloaded(tab)
    assert first["reviewer"].tolist() == ["ann"] * 2 and set(first["drawn"]) == {"no"}
    theirs = first.assign(reviewer="bob", decision="remove", corrected="", drawn="yes")
    pd.concat([theirs, theirs[:1].assign(content="other")]).to_csv("bob.csv", index=False)
    assert "Imported 2 decisions. Left out 1" in tab.upload("bob.csv")
    assert "no column" in tab.upload("t.csv")
    assert tab.texts(".card .said") == ["bob: removed"] * 2
    both = downloaded(tab)
    assert sorted(both["reviewer"] + both["drawn"]) == ["annno"] * 2 + ["bobyes"] * 2


def test_the_annotators_come_worst_first_and_sort(open_tab):
    votes = vote(TRUE, [annotator(share, 3) for share in (0.9, 0.5, 0.8, 0.7)], 4)
    reports.write_report(nm.audit_votes(X, votes), X, "r.html")
    tab = open_tab(Path("r.html").resolve().as_uri())
    names = tab.texts("#people td:first-child")
    assert [name[-1] for name in names] == [*"1320"]
    for wanted in (sorted(names), sorted(names)[::-1]):
        tab.click("#people th button")
        assert tab.texts("#people td:first-child") == wanted


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        problems = []
        context.on("weberror", lambda error: problems.append(error.error))
        yield context.new_page()
    assert not problems


def test_blocked_storage_is_announced_and_the_download_still_serves(page):
    page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw Error() }})")
    page.goto(written())
    assert page.locator("#unstored").is_visible()
    page.click("#start")
    page.keyboard.type("kar")
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as("decisions.csv")
    assert len(nm.apply_decisions(SONGS, "decisions.csv", label="genre")) == 239
    page.reload()
    page.set_input_files("#file", "decisions.csv")
    page.wait_for_selector("#imported:has-text('Imported 3 decisions.')")


def test_pairs_name_their_line_and_the_focus_stays_in_sight(page):
    PAIRS.to_csv("p.csv", index=False)
    page.goto(written(label=None, pairs="p.csv", ignore=["genre"]))
    page.select_option("#order", "row")
    page.click("#start")
    assert "line 2 of p.csv" in page.inner_text(".card h3")
    assert "a: " in page.inner_text(".card .near")
    page.keyboard.press("2" if page.inner_text(".card .given") == "same" else "1")
    page.focus("#next")
    for keys in ("Enter", "Shift+Tab", "Tab Tab Tab Tab Tab Tab Tab"):
        for key in keys.split():
            page.keyboard.press(key)
        box, bar = page.locator(":focus").bounding_box(), page.locator(".bar").bounding_box()
        assert 0 <= box["y"] <= bar["y"] - box["height"]
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as("decisions.csv")
    assert nm.apply_decisions(PAIRS, "decisions.csv")["match"][0] != PAIRS["match"][0]


def test_the_list_follows_its_controls_after_going_back(page):
    page.goto(written())
    page.select_option("#given", label="jazz")
    page.goto("about:blank")
    page.go_back()
    # The browser chooses "jazz" again, and tells the page's script nothing.
    page.wait_for_selector("#position:text-is('1 to 8 of 8')", timeout=10_000)
    assert page.locator("#given option:checked").text_content() == "jazz"
    assert page.locator(".card .verdict .given").all_inner_texts() == ["jazz"] * 8
