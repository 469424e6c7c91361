"""The commands' work, called from Python."""

import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from noisymetric import KISSME, workflows
from noisymetric.cli import main

FOLDER = Path(__file__).parents[1] / "learners" / "saved" / "v1-commands"
TRAIN, NEW, MODEL = (str(FOLDER / name) for name in ("train.csv", "new.csv", "text.npz"))
LABELS = {"label": "kind", "id": "name", "ignore": "grade"}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def flags_of(command, capsys):
    assert main([command, "--help"]) == 0
    flags = set(re.findall(r"^│[ *]{1,4}--?([a-z-]+)", capsys.readouterr().out, re.M)) - {"json"}
    return {"kinds" if flag == "as" else flag.replace("-", "_") for flag in flags}


@pytest.mark.parametrize("name", workflows.__all__)
def test_keywords_are_the_commands_flags(name, capsys):
    function, flags = getattr(workflows, name), flags_of(name.partition("_")[0], capsys)
    own = inspect.signature(function).parameters
    files = {key: "absent.csv" for key, p in own.items() if p.kind is p.POSITIONAL_OR_KEYWORD}
    files |= {key: "out.csv" for key in ("output", "reviewer") if key in own}
    values = {"ignore": "a", "features": "a", "annotator": "a", "encoding": "utf-8", "seed": 0}
    keywords = {key for key, p in own.items() if p.kind is p.KEYWORD_ONLY} - {"ready"}
    keywords |= own.keys() & {"other"}  # which may also be the second argument
    for key in flags_of("audit", capsys) - own.keys():
        with pytest.raises((TypeError, ValueError, OSError)) as refusal:
            function(**files, **{key: values.get(key)})
        keywords |= set() if refusal.type is TypeError else {key}
    assert keywords == flags


def test_the_help_names_every_method(capsys):
    assert main(["fit", "absent.csv", "--label", "y", "--method", "?", "-o", "m.npz"]) == 1
    names = re.search(r"Choose from (.*)\.", capsys.readouterr().err)[1].split(", ")
    assert main(["fit", "--help"]) == 0
    assert set(names) <= set(re.findall(r"[a-z-]+", capsys.readouterr().out))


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


def test_a_search_too_long_for_a_workbook_is_refused_before_it_starts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("X.npy", X := np.random.default_rng(0).normal(size=(1100, 2)))
    KISSME().fit(X, X[:, 0] > 0).save("m.npz")
    monkeypatch.setattr("noisymetric.workflows.search._nearest", None)
    with pytest.raises(ValueError, match="1,100,000 rows"):
        workflows.search_files("m.npz", "X.npy", "X.npy", k=1000, output="s.xlsx")
