"""The review server and its page. Every request goes to a server that the test has started."""

import csv
import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from reference.crowds import annotator, vote
from reference.songs import NAMES, PAIRS, SAME, SONGS, TRUE, X
from reviewing import Review, item_of, reviewing

import noisymetric as nm

FILE = Path("t.decisions.csv")
LABELS = {"label": "genre", "id": "clip"}
MARKS = {"pairs": "p.csv", "id": "clip", "ignore": ["genre"]}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SONGS.to_csv("t.csv", index=False)
    PAIRS.to_csv("p.csv", index=False)


def served(options=LABELS, table="t.csv"):
    return reviewing(table, decisions=FILE, **options)


def at_of(state):
    return item_of(state)["at"]


def on_disk():
    with FILE.open(encoding="utf-8-sig", newline="") as file:
        return [(int(line["row"]), line["decision"]) for line in csv.DictReader(file)]


@pytest.fixture
def visit(browser):
    problems = []
    with ExitStack() as stack:
        context = stack.enter_context(browser.new_context())
        context.on("weberror", lambda error: problems.append(error.error))

        def visit(options, tabs=1):
            review = stack.enter_context(served(options))
            pages = [context.new_page() for _ in range(tabs)]
            for page in pages:
                page.goto(review.address)
                page.wait_for_selector(".card")
            return pages

        yield visit
    assert not problems


def shown(page):
    return page.inner_text(".card h3 bdi")


def step(page, *keys):
    """Press the keys, and wait for another case. It returns the row that was shown."""
    name = shown(page)
    for key in keys:
        page.keyboard.press(key)
    page.wait_for_selector(f".card:not([aria-label='{name}'])")
    return int(name[2:]) if name[2:].isdigit() else name


def test_each_key_is_on_the_disk_when_the_page_moves_on(visit):
    (page,) = visit(LABELS)
    rows = [step(page, "k"), step(page, "a"), step(page, "r")]
    assert on_disk() == list(zip(rows, ["keep", "change", "remove"], strict=True))
    skipped = step(page, "s")
    step(page, "u")
    assert shown(page) == f"@u{skipped}"
    step(page, "u")
    assert shown(page) == f"@u{rows[2]}" and len(on_disk()) == 2
    step(page, "c", *"folk", "ArrowDown", "Enter")
    assert nm.apply_decisions(SONGS, FILE, label="genre")["genre"][rows[2]] == "folk"
    name = shown(page)
    page.reload()
    assert shown(page) == name and page.inner_text("#hits") == "2 of the last 3"
    page.wait_for_selector("#basis:has-text('3')")
    step(page, "u")
    assert len(on_disk()) == 2 and page.evaluate("window.hacked") is None
    for width in (340, 780, 1900):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_second_tab_cannot_overwrite_and_a_failed_write_is_not_confirmed(visit, monkeypatch):
    first, second = visit(LABELS, tabs=2)
    row = step(first, "k")
    step(second, "r")
    assert "another tab" in second.inner_text("#problem") and on_disk() == [(row, "keep")]

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    name = shown(second)
    second.keyboard.press("a")
    second.wait_for_selector("#problem:has-text('Not saved.'):has-text('No space')")
    assert shown(second) == name and second.inner_text("#done").startswith("1 ")
    assert on_disk() == [(row, "keep")]


def test_pairs_are_reviewed_too(visit):
    (page,) = visit(MARKS)
    step(page, "c", "a")
    ((row, _),) = on_disk()
    assert nm.apply_decisions(PAIRS, FILE)["match"][row] != PAIRS["match"][row]


@pytest.mark.parametrize(
    ("options", "truth"),
    [(LABELS, NAMES[TRUE]), (MARKS, np.where(SAME, "same", "different")[:300])],
    ids=["labels", "pairs"],
)
def test_the_most_suspect_first_and_then_all_the_rest(options, truth):
    PAIRS[:300].to_csv("p.csv", index=False)
    with served(options) as review:
        state, stale = review.next(worst=True), []
        for _ in range(20):
            state = review.decide(at := at_of(state), truth[at], worst=True)
            stale.append(state["figures"]["stale"])
        # An answer does not wait for the model, though the model may happen to be quicker.
        assert state["figures"]["hits"] == 20 and sum(stale) > 10
        assert "only the top" in review.figures()["basis"]
        while state["case"]:
            state = review.decide(at := at_of(state), truth[at])
        figures = review.figures()
    assert (figures["remaining"], figures["share"]) == ("0", "about 10%")
    assert (review.result.remaining, review.result.noise_range) == ((0, 0), (0.1, 0.1))
    changed = sorted(row for row, decision in on_disk() if decision == "change")
    assert changed == list(range(0, len(truth), 10))


def test_copies_of_a_corrected_row_come_up_too_and_removed_rows_do_not_remain():
    SONGS.iloc[np.tile(np.arange(60), 2)].to_csv("t.csv", index=False)
    with served({"label": "genre"}) as review:
        state = review.decide(0, None)
        while state["case"]:
            state = review.decide(at := at_of(state), NAMES[TRUE[at % 60]])
        assert len(on_disk()) == 54 + 12 and review.figures()["remaining"] == "0"


def test_votes_are_reviewed_with_their_annotators_and_gold_items_are_not():
    SONGS[["clip"]].assign(gold=np.where(TRUE == 0, NAMES[0], "")).to_csv("t.csv", index=False)
    votes = vote(TRUE, [annotator(0.7, 3)] * 4, 3)
    votes.assign(item="@u" + votes["item"].astype(str), label=NAMES[votes["label"]]).to_csv("v.csv")
    with served({"votes": "v.csv", "gold": "gold", "id": "clip"}) as review:
        state, before = review.next(), review.figures()
        for _ in range(40):
            at = at_of(state)
            assert TRUE[at] != 0
            assert sum(group["count"] for group in item_of(state)["voters"]) == 3
            state = review.decide(at, NAMES[TRUE[at]])
        after = review.figures()
    assert int(after["remaining"].split()[-1]) < int(before["remaining"].split()[-1])
    assert "120 reviews" in after["basis"]
    assert "audit t.csv --votes v.csv --gold gold --id clip" in review.result.next_command


def test_undoing_does_not_take_back_what_another_tab_decided_since():
    with served() as review:
        review.decide(2, None)
        assert "another tab" in review.undo(2, "jazz")["problem"]
    assert on_disk() == [(2, "remove")]


def test_two_servers_share_the_file_and_one_that_does_not_fit_is_left_alone():
    with served() as one, served() as other:
        one.decide(3, None)
        other.decide(4, None)
        assert on_disk() == [(3, "remove"), (4, "remove")]
        FILE.write_text(text := "clip,given,decision,why\n@u2,jazz,keep,I like it\n")
        assert "would not keep: 'why'" in one.decide(5, None, status=400)["problem"]
    assert FILE.read_text() == text


def test_only_the_page_itself_is_answered_and_only_pictures_are_served():
    Image.fromarray(np.full((20, 30), 30_000, np.uint16)).save("deep.tif")
    Image.new("RGBA", (9, 9)).save("clear.png")
    np.savez("t.npz", X=X, genre=TRUE, path=["deep.tif", "clear.png", "t.csv", *["none.png"] * 237])
    with served({"label": "genre"}, "t.npz") as review:
        request, good, body = review.request, review.query, {"at": 0, "corrected": None}
        for path in ("/", "/figures", "/picture/0"):
            assert request(path + good)[0] == 200
            assert request(path)[0] == request(path + "?token=%C3%A9")[0] == 403
            assert request(path + good, Host=f"elsewhere.invalid:{review.port}")[0] == 403
        for origin in ("http://elsewhere.invalid", "null", "http://127.0.0.1:1"):
            assert request("/decide" + good, body, Origin=origin)[0] == 403
        for path in ("/t.csv", "/picture/2", "/picture/3", "/picture/240", "/picture/../t.csv"):
            assert request(path + good)[0] == 404
        for bad in ({"at": -1}, {"at": "0"}, {"corrected": " "}, {"corrected": "a\0"}):
            assert request("/decide" + good, body | bad)[0] == 400
        assert request("/decide" + good, [1])[0] == 400 and not FILE.exists()
        for row, grey in [(0, 117), (1, 255)]:
            Path("got.jpg").write_bytes(request(f"/picture/{row}{good}")[1])
            assert np.mean(Image.open("got.jpg")) == pytest.approx(grey, abs=2)


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.slow
def test_a_killed_command_resumes_and_ctrl_c_sums_up():
    words = "review t.csv --label genre --id clip --no-browser"
    for done, stop in enumerate([signal.SIGKILL, signal.SIGINT]):
        command = [sys.executable, "-m", "noisymetric", *words.split()]
        with subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            text=True,
            # A runner that starts the tests in the background has them ignore Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            try:
                review = Review(process.stdout.readline().split()[-1])
                state = review.next()
                assert state["figures"]["reviewed"] == done
                review.decide(at_of(state), "jazz")
            finally:
                process.send_signal(stop)
            out = process.stdout.read()
    assert process.returncode == 0 and len(on_disk()) == 2
    assert "noisymetric apply t.csv t.decisions.csv --label genre --id clip -o" in out
