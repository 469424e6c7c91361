"""The review server and its page. Every request goes to a server that the test has started."""

import http.client
import json
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from reference.crowds import annotator, vote
from reference.songs import NAMES, PAIRS, SAME, SONGS, TRUE, X

import noisymetric as nm
from noisymetric.decisions.file import read_decisions
from noisymetric.review import ledger as ledger_module
from noisymetric.review.server import build_server, listen
from noisymetric.workflows.auditing import Auditor
from noisymetric.workflows.inputs import Supervision
from noisymetric.workflows.reading import Encoding, Reading
from noisymetric.workflows.review import open_session

FILE = Path("t.decisions.csv")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SONGS.to_csv("t.csv", index=False)
    PAIRS.to_csv("p.csv", index=False)


def session_of(table="t.csv", label="genre", pairs=None, id="clip", **voting):
    reading = Reading(id, ["genre"] if pairs else [], [], None, "utf-8", None, None)
    by = Supervision.of(label, None, pairs, None, (), **voting)
    return open_session(Auditor.of(table, reading, by, Encoding(*[None] * 4), None, None, 0), FILE)


@contextmanager
def served(session):
    with listen(0) as listener, session.running():
        port = listener.getsockname()[1]
        server = build_server(session, port)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield port
        finally:
            server.should_exit = True
            thread.join()


def request(port, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
    answer = connection.getresponse()
    return answer.status, answer.read()


def at_of(state):
    return state["case"]["items"][0]["at"]


def on_disk():
    return [(one.row, one.action) for one in read_decisions(FILE).entries]


@pytest.fixture
def visit(browser):
    problems = []
    with ExitStack() as stack:
        context = stack.enter_context(browser.new_context())
        context.on("weberror", lambda error: problems.append(error.error))

        def visit(session, tabs=1):
            port = stack.enter_context(served(session))
            pages = [context.new_page() for _ in range(tabs)]
            for page in pages:
                page.goto(f"http://127.0.0.1:{port}/?token={session.token}")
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
    (page,) = visit(session_of())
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
    first, second = visit(session_of(), tabs=2)
    row = step(first, "k")
    step(second, "r")
    assert "another tab" in second.inner_text("#problem") and on_disk() == [(row, "keep")]

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(ledger_module, "write_decisions", full)
    name = shown(second)
    second.keyboard.press("a")
    second.wait_for_selector("#problem:has-text('Not saved.'):has-text('No space')")
    assert shown(second) == name and second.inner_text("#done").startswith("1 ")


def test_pairs_are_reviewed_too(visit):
    (page,) = visit(session_of(label=None, pairs="p.csv"))
    step(page, "c", "a")
    ((row, _),) = on_disk()
    assert nm.apply_decisions(PAIRS, FILE)["match"][row] != PAIRS["match"][row]


@pytest.mark.parametrize("pairs", [False, True])
def test_the_most_suspect_first_and_then_all_the_rest(pairs):
    session = session_of(label=None, pairs="p.csv") if pairs else session_of()
    truth = np.where(SAME, "same", "different") if pairs else NAMES[TRUE]
    state = session.next(True)
    for _ in range(20):
        state = session.decide(at := at_of(state), str(truth[at]), "", True)
    assert state["figures"]["hits"] == 20 and state["figures"]["stale"]
    session.catch_up()
    assert "only the top" in session.figures()["figures"]["basis"]
    while state["case"] and not pairs:
        state = session.decide(at := at_of(state), truth[at], "", False)
    session.catch_up()
    assert pairs or (session.estimate.remaining, session.estimate.share) == ((0, 0), (0.1, 0.1))


def test_copies_of_a_corrected_row_come_up_too_and_removed_rows_do_not_remain():
    SONGS.iloc[np.tile(np.arange(60), 2)].to_csv("t.csv", index=False)
    session = session_of(id=None)
    state = session.decide(0, None, "", False)
    while state["case"]:
        state = session.decide(at := at_of(state), NAMES[TRUE[at % 60]], "", False)
    session.catch_up()
    assert len(on_disk()) == 54 + 12 and session.estimate.remaining == (0, 0)


def test_votes_are_reviewed_with_their_annotators_and_gold_items_are_not():
    SONGS[["clip"]].assign(gold=np.where(TRUE == 0, NAMES[0], "")).to_csv("t.csv", index=False)
    votes = vote(TRUE, [annotator(0.7, 3)] * 4, 3)
    votes.assign(item="@u" + votes["item"].astype(str), label=NAMES[votes["label"]]).to_csv("v.csv")
    session = session_of(label=None, votes="v.csv", gold="gold")
    state, before = session.next(False), session.estimate.remaining
    for _ in range(40):
        at = at_of(state)
        assert TRUE[at] != 0
        assert sum(group["count"] for group in state["case"]["items"][0]["voters"]) == 3
        state = session.decide(at, NAMES[TRUE[at]], "", False)
    session.catch_up()
    assert session.estimate.remaining[1] < before[1] and "120 reviews" in session.estimate.basis
    assert "audit t.csv --votes v.csv --gold gold --id clip" in session.source.commands[0][1]


def test_undoing_does_not_take_back_what_another_tab_decided_since():
    session = session_of()
    session.decide(2, None, "", False)
    assert "another tab" in session.undo(2, "jazz", False)["problem"]
    assert on_disk() == [(2, "remove")]


def test_two_servers_share_the_file_and_one_that_does_not_fit_is_left_alone():
    one, other = session_of(), session_of()
    one.decide(3, None, "", False)
    other.decide(4, None, "", False)
    assert on_disk() == [(3, "remove"), (4, "remove")]
    FILE.write_text(text := "clip,given,decision,why\n@u2,jazz,keep,I like it\n")
    with pytest.raises(ValueError, match="would not keep: 'why'"):
        one.decide(5, None, "", False)
    assert FILE.read_text() == text


def test_only_the_page_itself_is_answered_and_only_pictures_are_served():
    Image.fromarray(np.full((20, 30), 30_000, np.uint16)).save("deep.tif")
    Image.new("RGBA", (9, 9)).save("clear.png")
    np.savez("t.npz", X=X, genre=TRUE, path=["deep.tif", "clear.png", "t.csv", *["none.png"] * 237])
    session = session_of("t.npz", id=None)
    good, body = f"?token={session.token}", {"at": 0, "corrected": None}
    with served(session) as port:
        for path in ("/", "/figures", "/picture/0"):
            assert request(port, path + good)[0] == 200
            assert request(port, path)[0] == request(port, path + "?token=%C3%A9")[0] == 403
            assert request(port, path + good, Host=f"elsewhere.invalid:{port}")[0] == 403
        for origin in ("http://elsewhere.invalid", "null", "http://127.0.0.1:1"):
            assert request(port, "/decide" + good, body, Origin=origin)[0] == 403
        for path in ("/t.csv", "/picture/2", "/picture/3", "/picture/240", "/picture/../t.csv"):
            assert request(port, path + good)[0] == 404
        for bad in ({"at": -1}, {"at": "0"}, {"corrected": " "}, {"corrected": "a\0"}):
            assert request(port, "/decide" + good, body | bad)[0] == 400
        assert request(port, "/decide" + good, [1])[0] == 400 and not FILE.exists()
        for row, grey in [(0, 117), (1, 255)]:
            Path("got.jpg").write_bytes(request(port, f"/picture/{row}{good}")[1])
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
                port, query = process.stdout.readline().split("127.0.0.1:")[1].strip().split("/")
                state = json.loads(request(int(port), f"/next{query}", {"worst": False})[1])
                assert state["figures"]["reviewed"] == done
                request(int(port), f"/decide{query}", {"at": at_of(state), "corrected": "jazz"})
            finally:
                process.send_signal(stop)
            out = process.stdout.read()
    assert process.returncode == 0 and len(on_disk()) == 2
    assert "noisymetric apply t.csv t.decisions.csv --label genre --id clip -o" in out
