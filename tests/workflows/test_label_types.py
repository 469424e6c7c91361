"""A model from a file, next to the user's own labels in Python."""

import numpy as np
import pandas as pd
import pytest

import noisymetric as nm
from noisymetric.io.labels import typed_labels
from noisymetric.supervision.kinds import check_comparable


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
def test_one_label_that_is_not_plain_keeps_all_as_text(odd):
    labels = np.array(["7", odd], object)
    assert typed_labels(labels) is labels


def test_labels_of_another_kind_than_the_classes():
    text = [np.array(["1", "2"]), np.array(["1", "2"], object), pd.Series(["1"], dtype="category")]
    numbers = [np.array([1, 2]), np.array([1.0]), np.array([True]), pd.Series([1], dtype="Int64")]
    for ours, theirs in [(text, numbers), (numbers, text)]:
        for classes in ours[:2]:
            for y in ours:
                check_comparable(y, classes)
            for y in theirs:
                with pytest.raises(ValueError, match="none can match"):
                    check_comparable(y, classes)
