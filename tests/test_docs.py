"""The manual's code runs, and its links lead somewhere."""

import re
import runpy
from pathlib import Path

import cyclopts
import internals
import manual
import matplotlib.pyplot as plt
import numpy as np
import pytest
from manual import BLOCK, PAGES, ROOT

import noisymetric as nm
from noisymetric.cli import main


def commands(page):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [words for _, block in blocks for _, words in manual.commands(block)]


def over(pages):
    return pytest.mark.parametrize("page", list(pages), ids=lambda page: page.name)


def code(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.slow
@over(filter(code, PAGES))
def test_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.stem == "re-identification":
        manual.write_files(tmp_path)
    exec(compile(code(page), str(page), "exec"), {})


@over(filter(commands, PAGES))
def test_commands_are_well_formed(page, tmp_path, monkeypatch):
    parse = cyclopts.App.parse_args

    def parse_and_stop(*arguments, **options):
        parse(*arguments, **options)
        raise SystemExit(0)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cyclopts.App, "parse_args", parse_and_stop)
    for words in commands(page):
        assert main(words) == 0, words
    assert main(["audit", "t.csv", "-o", "s.csv", "--no-such-flag"]) == 2


@pytest.mark.slow
@pytest.mark.filterwarnings("default")
@over(filter(commands, PAGES))
def test_commands_run_and_print_what_is_shown(page, tmp_path, monkeypatch, toy_models):
    """The figures vary with the machine, so only the headings of the lines are compared."""

    def pixels(pictures):
        return np.array(
            [np.ravel(picture.convert("L").resize((8, 8))) for picture in pictures], "f4"
        )

    def headings(text):
        return re.findall(r"^(\$ .*|[A-Z][a-z]+(?: [a-z]+)?(?=  ))", text, re.M)

    internals.replace(monkeypatch, picture_network=lambda *_: pixels)
    monkeypatch.chdir(tmp_path)
    found = manual.with_output(page, manual.write_files(tmp_path))
    assert headings(found) == headings(page.read_text("utf-8"))


def test_every_public_name_is_in_the_reference():
    listed = re.findall(r"^::: .*\.(\w+)", (ROOT / "docs" / "api.md").read_text("utf-8"), re.M)
    defined = runpy.run_path(str(Path(__file__).with_name("test_api.py")))["DEFINED"]
    assert sorted(listed) == sorted([thing.__name__ for thing in defined] + nm.losses.__all__)


@over(PAGES)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.slow
def test_example_on_pictures():
    pytest.importorskip("torch")
    plt.switch_backend("agg")
    figure, scores = runpy.run_path(str(ROOT / "examples" / "tune_on_pictures.py"))["draw"]()
    plt.close(figure)
    assert scores["RobustNCALoss"] > scores["Labels believed"] + 0.2


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.slow
def test_toy_example():
    example = runpy.run_path(str(ROOT / "examples" / "toy_directions.py"))
    assert example["mean_errors"]("uniform")[1] < 5
    plt.switch_backend("agg")
    figure = example["draw"]()
    assert [len(ax.lines) for ax in figure.axes[::5]] == [3, 3, 3]
    plt.close(figure)
