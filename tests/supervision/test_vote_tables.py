"""Votes are read alike from a file and from a DataFrame."""

import warnings

import numpy as np
import pandas as pd
import pytest

import noisymetric as nm

WIDE = pd.DataFrame({name: ["cat", "dog"] * 15 for name in ("ana", "bo", "cy")})


@pytest.fixture(params=["file", "frame"])
def notices(request, tmp_path):
    def read(votes):
        votes.to_csv(path := tmp_path / "v.csv", index=False)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            if request.param == "file":
                nm.workflows.audit_file(votes=path)
            else:
                nm.audit_votes(None, votes)
        return "\n".join(str(one.message) for one in caught)

    return read


def with_cell(value):
    return WIDE.assign(bo=WIDE["bo"].mask(WIDE.index == 3, value))


def test_a_lone_spelling_is_pointed_out(notices):
    assert "may be misspelt: 'dgo' in " in notices(with_cell("dgo"))


def test_minus_one_is_pointed_out_only_where_no_cell_is_empty(notices):
    assert "-1 counts as a class" in notices(votes := with_cell("-1"))
    assert "-1 counts" not in notices(votes.assign(cy=votes["cy"].mask(votes.index == 5)))


def test_a_few_remarks_are_pointed_out(notices):
    remarks = np.array(["late", "blurred", *[None] * 28])
    assert "'remark' does not look like votes" in notices(WIDE.assign(remark=remarks))


def test_an_empty_vote_of_a_long_table_is_pointed_out(notices):
    long = with_cell(None).reset_index(names="item").melt("item", None, "annotator", "label")
    assert "An empty vote is left out" in notices(long)
