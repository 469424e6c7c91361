"""The review server. Every request goes to a server that the test has started."""

import csv
import getpass
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image
from reference.crowds import annotator, vote
from reference.songs import NAMES, PAIRS, SAME, SONGS, TRUE, X
from reviewing import Review, choice, item_of, reviewing, reviewing_by_command

import noisymetric as nm
from noisymetric.review import claims, queues
from noisymetric.review.estimate import estimate

FILE = Path("t.decisions.csv")
LABELS = {"label": "genre", "id": "clip"}
MARKS = {"pairs": "p.csv", "id": "clip", "ignore": ["genre"]}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SONGS.to_csv("t.csv", index=False)
    PAIRS.to_csv("p.csv", index=False)


def served(options=LABELS, table="t.csv", **more):
    return reviewing(table, decisions=FILE, **options, **more)


def at_of(state):
    return item_of(state)["at"]


def lines():
    with FILE.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def on_disk():
    return [(int(line["row"]), line["decision"]) for line in lines()]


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
            state = review.choose(state, truth[at_of(state)], worst=True)
            stale.append(state["figures"]["stale"])
        # An answer does not wait for the model, though the model may happen to be quicker.
        assert state["figures"]["hits"] == 20 and sum(stale) > 10
        assert "only the top" in review.figures()["basis"]
        while state["case"]:
            state = review.choose(state, truth[at_of(state)])
        figures = review.figures()
    assert figures["remaining"] == "0" and review.result.remaining == (0, 0)
    assert review.result.noise_range == pytest.approx((0.1, 0.1), abs=0.01)
    changed = sorted(row for row, decision in on_disk() if decision == "change")
    assert changed == list(range(0, len(truth), 10))


def test_copies_of_a_corrected_row_come_up_too_and_removed_rows_do_not_remain():
    SONGS.iloc[np.tile(np.arange(60), 2)].to_csv("t.csv", index=False)
    with served({"label": "genre"}) as review:
        state = review.decide(0, None)
        while state["case"]:
            state = review.choose(state, NAMES[TRUE[at_of(state) % 60]])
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
            state = review.choose(state, NAMES[TRUE[at]])
        after = review.figures()
    assert int(after["remaining"].split()[-1]) < int(before["remaining"].split()[-1])
    assert f"{80 + after['reviewed']} reviews" in after["basis"]
    assert f"apply t.csv {FILE} --votes v.csv --gold gold --id clip" in review.result.next_command


def test_one_answer_gives_no_ceiling_but_says_how_many_would():
    with served() as review:
        review.answer(1, lambda item: item["given"])
        figures = review.figures()
    assert figures["share"].startswith("at least") and 10 < figures["needed"] < 100


def test_tabs_and_servers_get_different_cases_and_a_reload_the_same():
    with served(reviewer="ann") as one, served(reviewer="bob") as other:
        tabs = [one, Review(one.address), other, Review(other.address)]
        states = [tab.next() for tab in tabs]
        assert len({*map(at_of, states)}) == 4
        assert [at_of(tab.next()) for tab in tabs] == [*map(at_of, states)]
        for _ in range(5):
            states = [t.choose(s, NAMES[TRUE[at_of(s)]]) for t, s in zip(tabs, states, strict=True)]
    assert len(lines()) == 20 and {line["reviewer"] for line in lines()} == {"ann", "bob"}
    assert not list(Path().glob(".*"))


def test_a_claim_lapses(monkeypatch):
    with served() as review:
        at = at_of(review.next())
        monkeypatch.setattr(claims, "LIFE", 0.0)
        assert at_of(Review(review.address).next()) == at


def test_nobody_undoes_or_overwrites_what_another_decided():
    with served(reviewer="ann") as ann, served(reviewer="bob") as bob:
        ann.decide(2, None)
        second = Review(ann.address)
        assert "another tab" in second.decide(2, "jazz")["problem"]
        assert "another tab" in second.put(2, None, choice("jazz"))["problem"]
        bob.decide(2, "jazz")
        bob.undo(2)
    assert [(line["reviewer"], line["decision"]) for line in lines()] == [("ann", "remove")]


def slipped(review):
    """It makes some true reviews, and then one that is plainly wrong. It returns that case."""
    review.answer(20, lambda item: NAMES[TRUE[item["at"]]])
    at = next(at for at in range(1, 240, 10) if at not in dict(on_disk()))
    review.decide(at, NAMES[(TRUE[at] + 1) % 3])
    review.figures()
    return at


def asked_again(review, count):
    """The second looks among so many cases, which get true answers, by their place."""
    found, state = {}, review.next()
    for place in range(count):
        if state["asked"]["why"] == "again":
            found[place] = state
        state = review.choose(state, NAMES[TRUE[at_of(state)]])
    return found


def test_a_surprise_is_asked_of_someone_else_and_a_disagreement_is_settled():
    with served(reviewer="ann") as ann, served(reviewer="bob") as bob:
        bob.next()
        at = slipped(ann)
        assert not asked_again(ann, 15)
        bob.figures()
        (state,) = [one for one in asked_again(bob, 9).values() if at_of(one) == at]
        assert not state["asked"]["others"] and item_of(state)["p"] < 0.05
        ((first, second),) = ann.ask("history")["disputes"]
        assert (first["reviewer"], second["reviewer"], first["at"]) == ("ann", "bob", at)
        assert {name for name, _ in ann.figures()["reviewers"]} == {"ann", "bob"}
        late = ann.ask("show", at=at, settle=True)
        state = bob.choose(bob.ask("show", at=at, settle=True), NAMES[TRUE[at]])
        assert "has resolved" in ann.choose(late, NAMES[TRUE[at] - 1])["problem"]
        assert not state["figures"]["disputed"]
    made = [
        (one["reviewer"], one["status"], one["drawn"]) for one in lines() if one["row"] == str(at)
    ]
    assert made == [("ann", "", "yes"), ("bob", "final", "yes")]


def test_a_reviewer_who_is_alone_is_asked_again_later():
    with served() as review:
        at = slipped(review)
        (place,) = [k for k, state in asked_again(review, 20).items() if at_of(state) == at]
    (line,) = [one for one in lines() if one["row"] == str(at)]
    assert place >= 8 and (line["decision"], line["status"]) == ("keep", "twice")
    assert line["reviewer"] == getpass.getuser()


def test_at_most_one_case_in_three_is_a_second_look(monkeypatch):
    def doubting_all(view, decided):
        return replace(estimate(view, decided), second_looks=list(decided))

    monkeypatch.setattr(queues, "estimate", doubting_all)
    with served(reviewer="ann") as ann:
        for at in range(12):
            ann.decide(at, NAMES[TRUE[at]])
    with served(reviewer="bob") as bob:
        assert list(asked_again(bob, 12)) == [2, 5, 8, 11]


def test_a_models_answers_are_only_read_and_leave_their_rows_open(capsys):
    answers = {"given": SONGS["genre"], "corrected": NAMES[TRUE], "status": "model"}
    SONGS[["clip"]].assign(**answers, reviewer="llm").to_csv("m.csv", index=False)
    before = Path("m.csv").read_bytes()
    words = f"review t.csv --decisions {FILE} --decisions m.csv --label genre --reviewer al"
    with reviewing_by_command([*words.split(), "--id", "clip"]) as review:
        state = review.next(worst=True)
        assert state["figures"]["reviewed"] == 0 and state["asked"]["why"] == "new"
        review.choose(state, None, worst=True)
    assert [line["drawn"] for line in lines()] == ["no"] and Path("m.csv").read_bytes() == before
    assert f"{FILE} m.csv" in capsys.readouterr().out and lines()[0]["reviewer"] == "al"
    with pytest.raises(ValueError, match="'llm' is a model"):
        nm.workflows.review_file("t.csv", decisions=[FILE, "m.csv"], reviewer="llm", **LABELS)


def test_a_correction_without_a_decision_is_pointed_out_and_stays():
    FILE.write_text(f"row,given,decision,corrected\n\n0,{SONGS.genre[0]},,folk\n")
    with pytest.warns(UserWarning, match="but not 'decision'.*first in row 3"), served() as review:
        review.put(1, choice("folk"), None)
    assert [line["decision"] for line in lines() if line["corrected"] == "folk"] == ["", "change"]


def test_a_review_resumes_after_rows_are_added_and_sorted():
    table = SONGS.drop(columns="clip")
    table[:200].to_csv("t.csv", index=False)
    with served({"label": "genre"}) as review:
        review.decide(3, None)
    table[::-1].to_csv("t.csv", index=False)
    with served({"label": "genre"}) as review:
        assert [one["at"] for one in review.ask("history")["own"]] == [236]


def test_a_card_has_the_columns_that_were_used_or_asked_for_and_no_others():
    more = {f"{name}_cm": X[:, 0] + k for k, name in enumerate("defgh")}
    SONGS.assign(**more, mail="a@b.invalid", note="seen").to_csv("t.csv", index=False)
    with served(LABELS | {"ignore": ["mail", "note"], "show": ["note"]}) as review:
        case, page = review.next()["case"], review.request("/" + review.query)[1].decode()
    (cells,) = case["whole"].values()
    assert len(cells) == 9 and cells[-1] == "seen" and "b.invalid" not in page + str(case)


@pytest.mark.parametrize("name", ["t.npz", "t.parquet"])
def test_a_typed_column_takes_only_what_it_can_hold(name):
    labels = (TRUE + 1).astype(np.int8)
    np.savez("t.npz", X=X, genre=labels)
    SONGS[[*"abc"]].assign(genre=labels).to_parquet("t.parquet")
    with served({"label": "genre"}, name) as review:
        for typed in ("folk", "n/a", "2.5", "300"):
            review.decide(0, typed, status=400)
        for at, typed in enumerate(["2.0", "02", "02", "7"]):
            review.decide(at, typed)
    assert [line["corrected"] for line in lines()] == ["2", "2", "2", "7"]
    nm.workflows.apply_file(name, FILE, label="genre", output=f"new-{name}")


def test_a_folder_takes_only_what_can_name_a_folder(toy_models):
    for at in range(30):
        Path("pets", name := ["cat", "dog"][at % 2]).mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8), (200 * (at % 2), at, 0)).save(f"pets/{name}/{at}.png")
    with served({"picture_model": "toy"}, "pets") as review:
        for typed in ("cat/dog", ".fox", "con"):
            assert "folder" in review.decide(0, typed, status=400)["problem"]
        review.decide(0, "fox")
    nm.workflows.apply_file("pets", FILE, output="new")
    assert len(list(Path("new/fox").iterdir())) == 1


def test_an_error_in_the_server_shows_its_cause():
    with served() as review, patch.object(claims.Claims, "read", side_effect=KeyError("cause")):
        assert "KeyError('cause')" in review.ask("next", status=500)["problem"]


def test_only_the_page_itself_is_answered_and_only_pictures_are_served():
    Image.fromarray(np.full((20, 30), 30_000, np.uint16)).save("deep.tif")
    Image.new("RGBA", (9, 9)).save("clear.png")
    np.savez("t.npz", X=X, genre=TRUE, path=["deep.tif", "clear.png", "t.csv", *["none.png"] * 237])
    with served({"label": "genre"}, "t.npz") as review:
        request, good = review.request, review.query
        body = {"tab": "", "at": 0, "wanted": choice(None), "seen": None, "suggested": ""}
        body |= dict.fromkeys(["worst", "drawn", "stay"], False)
        for path in ("/", "/picture/0"):
            assert request(path + good)[0] == 200
            assert request(path)[0] == request(path + "?token=%C3%A9")[0] == 403
            assert request(path + good, Host=f"elsewhere.invalid:{review.port}")[0] == 403
        for origin in ("http://elsewhere.invalid", "null", "http://127.0.0.1:1"):
            assert request("/put" + good, body, Origin=origin)[0] == 403
        for path in ("/t.csv", "/picture/2", "/picture/3", "/picture/240", "/picture/../t.csv"):
            assert request(path + good)[0] == 404
        choices = choice(" "), choice("a\0"), choice("1", "model"), choice([["1"]]), [1]
        for bad in ({"at": -1}, {"at": "0"}, {"at": True}, *({"wanted": one} for one in choices)):
            assert request("/put" + good, body | bad)[0] == 400
        assert request("/put" + good, [1])[0] == 400 and not FILE.exists()
        assert request("/put" + good, b"[" * 40_000 + b"]" * 40_000)[0] == 400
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
