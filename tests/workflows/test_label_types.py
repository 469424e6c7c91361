"""A model from a file, next to the user's own labels in Python."""

import numpy as np
import pandas as pd
import pytest

import noisymetric as nm


@pytest.mark.parametrize("written", [["10", "2", "-3"], ["TRUE", "false"]])
def test_classes_are_the_users_and_outputs_are_the_files(written, tmp_path):
    codes, table, path = np.arange(60) % len(written), tmp_path / "t.csv", tmp_path / "m.npz"
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
    X, text = X.add(9 * codes, axis=0), np.array(written)[codes]
    X.assign(kind=text).to_csv(table, index=False)
    nm.workflows.fit_file(table, label="kind", output=path)
    model, y = nm.load(path), pd.read_csv(table)["kind"]
    assert model.classes_.dtype == y.dtype and model.classes_.tolist() == sorted(set(y))
    assert model.score(X, y) == 1
    assert nm.workflows.predict_file(path, table).table["predicted"].tolist() == text.tolist()


@pytest.mark.parametrize("odd", ["007", "+7", "-0", "1.0", "1_0", "٧", "true", "a", str(2**63)])
def test_one_label_that_is_not_plain_keeps_all_as_text(odd, tmp_path):
    rows = [f"{i % 2 * 9 + i / 10},{['7', odd][i % 2]}\n" for i in range(12)]
    (tmp_path / "t.csv").write_text("".join(["a,kind\n", *rows]), "utf-8")
    fitted = nm.workflows.fit_file(tmp_path / "t.csv", label="kind", metric_only=True)
    assert fitted.model.classes_.tolist() == sorted(["7", odd])


def test_labels_of_another_kind_than_the_classes():
    text = [np.array(["1", "2"]), np.array(["1", "2"], object), pd.Series(["1"], dtype="category")]
    numbers = [np.array([1, 2]), np.array([1.0, 2.0]), np.array([True])]
    numbers.append(pd.Series([1], dtype="Int64"))
    codes = np.arange(30) % 2
    X = np.random.default_rng(0).normal(size=(30, 2)) + 9 * codes[:, None]
    for ours, theirs in [(text, numbers), (numbers, text)]:
        for classes in ours[:2]:
            model = nm.RobustMetricClassifier(random_state=0).fit(X, classes[codes])
            for y in ours:
                assert model.score(X[: len(y)], y) == 1
            for y in theirs:
                with pytest.raises(ValueError, match="none can match"):
                    model.score(X[: len(y)], y)
