"""The commands' work, called from Python."""

import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from noisymetric import workflows
from noisymetric.cli import main

FOLDER = Path(__file__).parents[1] / "learners" / "saved" / "v1-commands"
TRAIN, NEW, MODEL = (str(FOLDER / name) for name in ("train.csv", "new.csv", "text.npz"))
LABELS = {"label": "kind", "id": "name", "ignore": "grade"}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", workflows.__all__)
def test_keywords_are_the_commands_flags(name, capsys):
    assert main([name.partition("_")[0], "--help"]) == 0
    flags = set(re.findall(r"^│[ *]{1,4}--?([a-z-]+)", capsys.readouterr().out, re.M)) - {"json"}
    flags = {"kinds" if flag == "as" else flag for flag in flags}
    parameters = inspect.signature(getattr(workflows, name)).parameters.values()
    keywords = {p.name.replace("_", "-") for p in parameters if p.kind is p.KEYWORD_ONLY}
    assert keywords - {"ready"} == flags


def test_without_outputs_nothing_is_written_or_printed(capsys):
    tables = {
        "predict": workflows.predict_file(MODEL, NEW, id="name").table,
        "transform": workflows.transform_file(MODEL, NEW, id="name").table,
        "search": workflows.search_files(MODEL, TRAIN, NEW, k=3, id="name").table,
    }
    for name, table in tables.items():
        expected = pd.read_csv(FOLDER / "answers" / f"text-{name}-new.csv")
        pd.testing.assert_frame_equal(table, expected, check_dtype=False, atol=1e-5)
    assert workflows.fit_file(TRAIN, **LABELS).serves == ("predict", "transform", "search")
    assert workflows.audit_file(TRAIN, **LABELS).audit.kind == "labels"
    assert not list(Path().iterdir()) and capsys.readouterr() == ("", "")


def test_fitted_models_know_the_files_columns():
    frame = pd.read_csv(NEW, index_col="name")
    fitted, audited = workflows.fit_file(TRAIN, **LABELS), workflows.audit_file(TRAIN, **LABELS)
    for model in (fitted.model, fitted.model.metric_, audited.audit.model):
        plain = model.by_position().transform(frame.to_numpy())
        np.testing.assert_allclose(model.transform(frame), plain)
        with pytest.raises(ValueError, match="same order"):
            model.transform(frame[frame.columns[::-1]])


def test_a_report_alone_repeats_the_warnings():
    with pytest.warns(UserWarning, match="not used"):
        result = workflows.audit_file(
            TRAIN, pairs=FOLDER / "pairs.csv", id="name", text_model="m", html="r.html"
        )
    assert result.audit.kind == "pairs" and result.contents.pairs == len(result.table) == 120
    assert "m is not used" in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize("option", [{"k": 0}, {"missing": "mean"}, {"decimal": ","}])
def test_options_that_the_parser_would_refuse(option):
    with pytest.raises(ValueError, match=f"^{next(iter(option))} must be"):
        workflows.search_files(MODEL, TRAIN, NEW, **option)
