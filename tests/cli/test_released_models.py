"""Models that release 0.1's command line wrote. Neither they nor its answers are regenerated."""

import json
from pathlib import Path

import pandas as pd
import pytest

from noisymetric.cli import main

FOLDER = Path(__file__).parents[1] / "learners" / "saved" / "v1-commands"
COMMANDS = json.loads((FOLDER / "commands.json").read_text())["answers"]


@pytest.mark.parametrize("name", COMMANDS)
def test_the_commands_still_give_the_released_answers(name, tmp_path, monkeypatch):
    monkeypatch.chdir(FOLDER)
    assert main([*COMMANDS[name].split(), "-o", str(tmp_path / "answer.csv")]) == 0
    found, expected = pd.read_csv(tmp_path / "answer.csv"), pd.read_csv(f"answers/{name}.csv")
    pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-5)
