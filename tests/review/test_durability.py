"""Two commands review one table at once, while they are killed and the table is sorted."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference.songs import NAMES, SONGS
from reviewing import Review, choice, item_of

import noisymetric as nm

FILE = Path("t.decisions.csv")
TABLE = SONGS.drop(columns="clip")
ROUNDS, STEPS = 4, 30


class Person:
    """``confirmed`` is the model: what the server has said is saved, by row of TABLE."""

    def __init__(self, name, seed):
        self.name, self.rng, self.process = name, np.random.default_rng(seed), None
        self.confirmed, self.in_doubt = {}, None

    def start(self, order):
        words = f"-m noisymetric review t.csv --label genre --no-browser --reviewer {self.name}"
        self.process = subprocess.Popen([sys.executable, *words.split()], stdout=subprocess.PIPE)
        self.tab, self.order, self.steps = None, order, []

    def wait(self):
        self.tab = self.tab or Review(self.process.stdout.readline().decode().split()[-1])

    def kill(self):
        with self.process:
            self.process.kill()

    def put(self, at, wanted):
        row = self.order[at]
        self.in_doubt = row, wanted
        assert not self.tab.put(at, wanted, self.confirmed.get(row))["problem"]
        self.in_doubt, self.confirmed[row] = None, wanted

    def step(self):
        what = self.rng.choice(["decide", "any", "undo", "reload"], p=[0.5, 0.2, 0.2, 0.1])
        if what == "undo" and self.steps:
            return self.put(*self.steps.pop())
        if what == "reload":
            own = self.tab.ask("history")["own"]
            assert {self.order[one["at"]] for one in own} == set(self.expected())
            return None
        # Both often choose among the same few rows.
        few = self.order.index(self.rng.integers(8))
        at = few if what == "any" else item_of(self.tab.next())["at"]
        self.steps.append((at, self.confirmed.get(self.order[at])))
        return self.put(at, choice(str(self.rng.choice([*NAMES, "folk", ""]))))

    def work(self, doomed):
        for _ in range(STEPS):
            self.step()
        if doomed:
            threading.Timer(self.rng.uniform(0, 0.1), self.process.kill).start()
            with pytest.raises((OSError, HTTPException)):
                while True:
                    self.step()
            self.kill()

    def expected(self):
        return {row: one["corrected"] for row, one in self.confirmed.items() if one}

    def compare(self, saved):
        """A step that was cut short may have been saved or not."""
        if self.in_doubt:
            (row, wanted), self.in_doubt = self.in_doubt, None
            if saved.get(row) == (wanted and wanted["corrected"]):
                self.confirmed[row] = wanted
        assert saved == self.expected()


def saved_by(name):
    """Each row is found by applying the reviewer's lines to the table as it was at first."""
    lines = pd.read_csv(FILE, dtype=str, keep_default_na=False).query("reviewer == @name")
    marks = lines.assign(decision="change", corrected=[f"line {k}" for k in range(len(lines))])
    marks.to_csv("marks.csv", index=False)
    found = nm.apply_decisions(TABLE, "marks.csv", label="genre")["genre"]
    labels = lines["corrected"].str.lstrip("'").tolist()
    assert found.str.startswith("line ").sum() == len(lines)
    return {row: labels[int(one[5:])] for row, one in found.items() if one.startswith("line ")}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The decisions add")
def test_no_confirmed_decision_is_lost_or_misplaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, people = np.random.default_rng(0), [Person("ann", 1), Person("bob", 2)]
    starting = people
    try:
        for turn in range(ROUNDS):
            # The other command goes on with the rows in the order that it has read.
            TABLE.iloc[order := rng.permutation(len(TABLE)).tolist()].to_csv("t.csv", index=False)
            for one in starting:
                one.start(order)
            for one in people:
                one.wait()
            starting = [people[turn % 2]]
            with ThreadPoolExecutor(2) as threads:
                list(threads.map(Person.work, people, [one in starting for one in people]))
            for one in people:
                one.compare(saved_by(one.name))
    finally:
        for one in people:
            one.kill()
    assert all(len(one.expected()) > 30 for one in people)
