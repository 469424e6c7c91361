from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reading import read_dataset

TABLE = pd.DataFrame(
    {
        "name": list("pqrstu"),
        "a": np.linspace(0.5, 2, 6),
        "kind": list("xyxyxy"),
        "Ward": ["007", "7", " North  1", "north 1", "", "NA"],
    }
)
GROUPS = ["007", "7", "north 1", "north 1", None, "na"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("t.csv", index=False)


def test_groups_are_folded_text_and_never_a_feature():
    assert read_dataset("t.csv", label="kind", id="name", group="ward").groups.tolist() == GROUPS
    TABLE.assign(Ward=[1, 1, 2, 2, 5, 5]).to_csv("t.csv", index=False)
    for features in ((), ["*a*d", "a"]):
        data = read_dataset("t.csv", label="kind", id="name", group="ward", features=features)
        assert data.feature_names == ["a"]


def test_an_empty_column_gets_a_notice():
    TABLE.assign(Ward="").to_csv("t.csv", index=False)
    with pytest.warns(UserWarning, match="puts no rows together"):
        read_dataset("t.csv", label="kind", id="name", group="ward")


def test_groups_in_an_archive():
    np.savez("t.npz", X=np.eye(6), kind=np.arange(6) % 2, ward=[1, 1, np.nan, 2, 2, 3])
    data = read_dataset("t.npz", label="kind", group="ward")
    assert data.groups.tolist() == ["1", "1", None, "2", "2", "3"]


@pytest.mark.filterwarnings("ignore:.*no label")
def test_groups_in_the_label_file_follow_its_ids():
    TABLE[["name", "a"]].to_csv("x.csv", index=False)
    TABLE[:0:-1].to_csv("labels.csv", index=False)
    options = {"label": "kind", "label_file": Path("labels.csv"), "id": "name", "group": "ward"}
    assert read_dataset("x.csv", **options).groups.tolist() == [None, *GROUPS[1:]]
    assert read_dataset("t.csv", **options).groups.tolist() == GROUPS
    np.save("x.npy", np.eye(6))
    options["label_file"] = Path("t.csv")
    assert read_dataset("x.npy", **options).groups.tolist() == GROUPS


@pytest.mark.parametrize(
    ("group", "message"), [("wart", "Did you mean 'Ward'"), ("KIND", "names the labels")]
)
def test_a_wrong_column(group, message):
    with pytest.raises(ValueError, match=message):
        read_dataset("t.csv", label="kind", group=group)
