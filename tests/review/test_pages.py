"""What the review page and the report both do, and then the review page alone, in each browser."""

import os
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browsers import until
from reference.records import products
from reference.songs import NAMES, PAIRS, SONGS, TRUE, WRONG
from reviewing import reviewing

import noisymetric as nm

FILE = Path("decisions.csv")
LABELS = {"label": "genre", "id": "clip"}
BOTH = pytest.mark.parametrize("kind", ["review", "report"])
STORY = " ".join(f"word{k % 50}" for k in range(200))
LONG = SONGS.assign(
    story=[f"{STORY} the end of {k}" for k in range(240)], d=SONGS["a"], e=SONGS["b"], f=SONGS["c"]
)


@pytest.fixture
def address(tmp_path, monkeypatch):
    """That of a page on a table."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def address(kind, table=SONGS, **options):
            table.to_csv("t.csv", index=False)
            if kind == "review":
                review = reviewing("t.csv", decisions=FILE, **LABELS | options)
                return stack.enter_context(review).address
            nm.workflows.audit_file("t.csv", html="t.html", **LABELS | options)
            return Path("t.html").resolve().as_uri()

        yield address


@pytest.fixture
def visit(address, open_tab):
    def visit(*arguments, **options):
        tab = open_tab(address(*arguments, **options))
        if tab.texts("#start"):
            tab.click("#start")
        return tab

    return visit


CARD = ":is(#case .card, .card:focus-within)"


def shown(tab):
    return tab.run(f"return document.querySelector({CARD!r})?.ariaLabel")


def step(tab, keys):
    """Press the keys, and wait until the page says what they did. It returns the case before."""
    name = shown(tab)
    tab.run("document.getElementById('saved').textContent = ''")
    tab.press(keys)
    until(lambda: any(tab.texts("#saved")))
    return name


def decided(tab, column="decision"):
    if tab.texts("#download"):
        tab.download()
    table = pd.read_csv(FILE, dtype=str, keep_default_na=False)
    return dict(zip(table["clip"].str.lstrip("'"), table[column].str.lstrip("'"), strict=True))


def reopen(tab, name):
    tab.press("h")
    tab.wait("#entries li")
    entries = "[...document.querySelectorAll('#entries b')]"
    tab.run(
        f"{entries}.find(b => b.innerText == arguments[0]).click()",
        name,
    )
    until(lambda: shown(tab) == name)


@BOTH
def test_undo_redo_and_a_history_that_changes_any_decision(visit, kind):
    tab = visit(kind)
    names = [step(tab, key) for key in "kar"]
    made = dict(zip(names, ["keep", "change", "remove"], strict=True))
    assert decided(tab) == made
    skipped, now = step(tab, "s"), shown(tab)
    tab.go()
    assert kind == "report" or shown(tab) == now
    for back in (skipped, names[2], names[1]):
        step(tab, "u")
        assert shown(tab) == back
    assert decided(tab) == {names[0]: "keep"}
    step(tab, "y"), step(tab, "y")
    assert decided(tab) == made

    reopen(tab, names[0])
    assert "kept as" in tab.text(f"{CARD} .outcome")
    step(tab, "c folk ARROW_DOWN ENTER")
    assert decided(tab) == made | {names[0]: "change"}
    fixed = nm.apply_decisions(SONGS, FILE, label="genre").set_index("clip")["genre"]
    assert fixed[names[0]] == "folk" and names[2] not in fixed
    step(tab, "u")
    assert decided(tab) == made
    step(tab, "x")
    assert set(decided(tab)) == set(names[1:])

    if tab.driver.name != "MiniBrowser":  # WebKit's driver hangs on a chain of pointer actions
        tab.double_click(f"{CARD} .remove")
        tab.wait("#saved", "removed")
        time.sleep(0.2)
        assert len(decided(tab)) == 3


@BOTH
def test_typing_a_class(visit, kind):
    names = dict(zip(NAMES, ["non-urgent", "urgent", "2"], strict=True))
    tab = visit(kind, SONGS.assign(genre=SONGS["genre"].map(names)), keep_case=True)
    typed = {"urgent": "urgent", "2.0": "2", "02": "2", "Urgent ARROW_DOWN ARROW_DOWN": "Urgent"}
    wanted = {step(tab, f"c {keys} ENTER"): name for keys, name in typed.items()}
    tab.press("c n/a ARROW_DOWN ENTER")
    assert "no label" in tab.text("#refused")
    tab.press("ESCAPE c folk ENTER")  # a new class takes a deliberate choice
    assert tab.texts("#picker") and decided(tab, "corrected") == wanted
    nm.workflows.apply_file("t.csv", FILE, output="new.csv", keep_case=True, **LABELS)
    fixed = pd.read_csv("new.csv", index_col="clip")["genre"]
    assert fixed[list(wanted)].to_dict() == wanted


@BOTH
def test_whole_rows_and_corrected_neighbours(visit, kind):
    twins = LONG.copy()
    twins.loc[30, [*"abcdef"]] = twins.loc[0, [*"abcdef"]] + 0.05
    tab = visit(kind, twins.assign(mail="secret"), ignore=["mail"])
    assert "the end of" not in tab.text(f"{CARD} .own")
    tab.press("w")
    assert len(tab.texts(f"{CARD} .whole tr")) == 7 and "the end of" in tab.text(".whole table")
    assert "secret" not in tab.driver.page_source
    if kind == "review":
        tab.click("#worst")
        until(lambda: WRONG[int(shown(tab)[2:])])
    for _ in range(24):
        if corrected := [text for text in tab.texts(f"{CARD} .near") if "(was " in text]:
            break
        step(tab, "a")
    row = int(corrected[0].partition("@u")[2].split()[0])
    assert corrected[0].startswith(NAMES[TRUE[row]]) and WRONG[row]


@BOTH
def test_the_end_offers_what_was_skipped_and_gives_the_next_command(visit, kind):
    tab = visit(kind, SONGS[:24] if kind == "review" else SONGS[:60])
    skipped = step(tab, "s")
    while not tab.texts("#finished"):
        step(tab, "a" if WRONG[int(shown(tab)[2:])] else "k")
    assert "done" not in tab.text("#verdict") and " 1 " in tab.text("#skipped")
    tab.click("#skipped")
    until(lambda: shown(tab) == skipped)
    step(tab, "r")
    assert "is done" in tab.text("#verdict") and not tab.texts("#skipped")
    assert "apply t.csv decisions.csv --label genre --id clip" in tab.text("#finished")


@BOTH
def test_on_a_phone_the_buttons_are_in_view_and_a_double_tap_counts_once(browser, address, kind):
    phone = {"viewport": {"width": 390, "height": 664}, "has_touch": True, "is_mobile": True}
    with browser.new_context(**phone) as context:
        (page := context.new_page()).goto(address(kind, LONG))
        if kind == "report":
            page.tap("#start")
        page.wait_for_selector(CARD)
        on_top = """(all) => all.map((e) => { const r = e.getBoundingClientRect();
            return e.contains(document.elementFromPoint(r.x + r.width / 2, r.bottom - 2)) })"""
        assert page.locator(f"{CARD} .actions button").evaluate_all(on_top) == [True] * 5
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        for target in page.locator(
            ":is(button, select, summary, label, a, [placeholder]):visible"
        ).all()[:50]:
            box = target.bounding_box()
            assert min(box["width"], box["height"]) >= 44, target.inner_text()
        box = page.locator(f"{CARD} .keep").bounding_box()
        page.wait_for_timeout(600)
        touch, point = context.new_cdp_session(page), {"x": box["x"] + 9, "y": box["y"] + 9}
        start = time.time()
        for delay in (0, 0.2):
            for kind, points in (("touchStart", [point]), ("touchEnd", [])):
                event = {"type": kind, "touchPoints": points, "timestamp": start + delay}
                touch.send("Input.dispatchTouchEvent", event)
            page.wait_for_timeout(200)
        page.wait_for_selector("#undo:enabled")
        page.tap("#history")
        page.wait_for_selector("#lists-title:text('(1)')")


def test_tabs_keep_apart_and_a_failed_write_is_not_confirmed(visit, open_tab, monkeypatch):
    first = visit("review")
    second = open_tab(first.driver.current_url)
    assert shown(first) != shown(second)
    step(second, "r")
    kept = step(first, "k")
    step(second, "u")
    assert decided(first) == {kept: "keep"} and not second.find("#undo").is_enabled()
    first.wait("#needed", "more reviews")

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    name = shown(second)
    second.press("a")
    second.wait("#problem", "No space")
    assert "Not saved." in second.text("#problem") and shown(second) == name
    assert decided(first) == {kept: "keep"}


def test_a_disagreement_shows_who_said_what_and_is_settled(visit, tmp_path):
    said = {
        "corrected": ["folk", "jazz"],
        "decision": ["change", "keep"],
        "reviewer": ["<i>", "bob"],
    }
    pd.DataFrame({"clip": "@u2", "given": "jazz", **said}).to_csv(FILE, index=False)
    tab = visit("review", reviewer="cy")
    tab.press("d")
    tab.wait("#entries li")
    tab.press("ENTER")
    tab.wait(".note", "settles")
    assert tab.texts(".card .said") == ["<i>: changed to folk", "bob: kept as jazz"]
    tab.click(".card button.change:not([data-key])")
    tab.wait("#saved", "folk, for good")
    assert not tab.texts("#disputes")
    assert nm.apply_decisions(SONGS, FILE, label="genre")["genre"][2] == "folk"
    step(tab, "u")
    assert tab.text("#disputes").endswith("1 disagreement") and len(pd.read_csv(FILE)) == 2


def test_pairs_are_reviewed_too(visit):
    PAIRS.to_csv("p.csv", index=False)
    tab = visit("review", label=None, pairs="p.csv", ignore=["genre"])
    step(tab, "w c a " + {"same": "2", "different": "1"}[tab.text(".verdict .given")])
    (row,) = pd.read_csv(FILE)["row"]
    assert np.flatnonzero(nm.apply_decisions(PAIRS, FILE)["match"] != PAIRS["match"]) == [row]


def test_records_are_lined_up_and_the_buttons_stay(visit):
    records = products(40)[0].assign(zip="02368", note="<b>x</b>")
    records.loc[40:, "zip"] = "02369"
    records["volts"] = ["1.8 V"] * 40 + ["18 V"] * 40
    records["sold"] = ["19840307"] * 40 + ["7 Mar 1984"] * 40
    tab = visit(
        "review", records.assign(shop=np.arange(80) // 40), label=None, id=None, source="shop"
    )
    for key in "121":
        assert [text.split()[-1] for text in tab.texts(".actions button")] == [
            *("Same", "Different", "Skip")
        ]
        assert {"02368", "02369", "<b>x</b>"} <= {*tab.texts(".lined td")}
        assert {"8", "9", "."} <= {*tab.texts(".lined mark")}
        assert "7 Mar 1984" in tab.texts(".lined td") and "Mar" not in tab.texts(".lined mark")
        step(tab, key)
    assert pd.read_csv(FILE)["corrected"].tolist() == ["same", "different", "same"]
    until(lambda: "after 27 more reviews" in tab.text("#advice"))
