"""A damaged file of decisions is read, or refused with its name."""

import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from noisymetric.decisions.file import ACTIONS, REMOVE, read_decisions
from noisymetric.decisions.hashing import parts_of
from noisymetric.io.sheet import Sheet

SAVED = sorted(Path(__file__).with_name("saved").glob("*.csv"))
ODD = [b"", b",", b";", b'"', b"\n", b"\r", b"\0", b"\xff", b"-1", b"row", b"given", b"9" * 5000]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("saved", SAVED, ids=lambda path: path.stem)
def test_damaged_files(saved, tmp_path):
    rng, path, outcomes = random.Random(0), tmp_path / "d.csv", Counter()
    for _ in range(400):
        content = saved.read_bytes()
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content))
            content = content[:at] + rng.choice(ODD) + content[at + rng.choice([0, 1, 9]) :]
        path.write_bytes(content)
        try:
            read = read_decisions(path)
        except ValueError as error:
            outcomes["refused"] += 1
            assert "d.csv" in str(error), content
            continue
        outcomes["read"] += 1
        for one in read.entries:
            assert one.action in ACTIONS and len(one.names) == len(read.headings), content
            assert one.action != REMOVE or not one.corrected, content
    assert min(outcomes["read"], outcomes["refused"]) > 20


def test_zeros_at_the_end_of_a_time_do_not_count_and_are_passed_at_once():
    cells = [f"2024-01-02 10:30:00.{end}" for end in ("5", "500", "05", "0" * 20_000 + "x")]
    (part,) = parts_of(Sheet(Path("t.csv"), {"at": cells.copy}, len(cells)))
    hashes = part.hashes()
    assert hashes[0] == hashes[1] and len(np.unique(hashes)) == 3
