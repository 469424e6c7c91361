"""The manual shows what the benchmarks' result files hold."""

import importlib
from pathlib import Path

import pytest
from manual import PAGES

RUN = {"command": "run it", "commit": "abc", "peers": {"x": "1"}, "cores": 2, "processor": "Z80"}


@pytest.fixture
def pages(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module("pages")


@pytest.fixture
def page(pages, tmp_path, monkeypatch):
    """An empty page, and no results but those of the part ``toy``."""
    monkeypatch.setattr(pages, "RESULTS", tmp_path)
    rows = {"peer": {"F1": -0.01}, "ours": {"Seconds": 0.123, "F1": 66.07, "Peak MB": 1413}}
    pages.save("toy", RUN, {"scores": rows})
    return tmp_path / "page.md"


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_page_is_what_its_results_give(pages, path):
    text = path.read_text("utf-8")
    assert text.count("<!-- result") == text.count("<!-- end") == len(pages.parts_of(path))
    assert pages.rendered(path) == text, "Run python benchmarks/run.py --render"


def test_every_part_is_shown_and_has_a_result(pages):
    shown = {part for path in PAGES for part in pages.parts_of(path)}
    assert shown == set(importlib.import_module("run").PARTS)
    assert shown == {path.stem for path in pages.RESULTS.glob("*.json")}


def test_tables_and_figures_are_filled(pages, page):
    figure = "F1 is <!-- result: toy / scores / ours / F1 -->{}<!-- end -->%.\n"
    page.write_text(figure.format(1) + "<!-- result: toy / scores -->old<!-- end -->", "utf-8")
    text = pages.rendered(page)
    assert text.startswith(figure.format(66.1))
    assert "|peer||0.0||\n|ours|0.12|66.1|1,413|" in text.replace(" ", "")
    assert "`run it`: commit abc, x 1; 2 cores of Z80" in text
    page.write_text(text, "utf-8")
    assert pages.rendered(page) == text


def test_a_part_that_was_not_run_keeps_its_text(pages, page):
    page.write_text("<!-- result: other / scores -->old<!-- end -->", "utf-8")
    assert pages.rendered(page) == page.read_text("utf-8")


def test_a_missing_row_is_named(pages, page):
    page.write_text("<!-- result: toy / scores / theirs / F1 -->1<!-- end -->", "utf-8")
    with pytest.raises(LookupError, match=r"page\.md .* no 'theirs'"):
        pages.rendered(page)
