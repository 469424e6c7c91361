"""The audit of rows that are never held whole: on Dask, and from Parquet files."""

import json
import os
import signal
from functools import partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster
from sklearn.metrics import f1_score

import noisymetric as nm
from noisymetric import workflows
from noisymetric.cli import main
from noisymetric.core.parts import Parts
from noisymetric.io import parquet_parts
from noisymetric.noise import flip_labels
from noisymetric.supervision import sampling
from noisymetric.tasks.labels import in_parts

N, SAMPLE = 2400, 400
NAMES = np.array(["ash", "birch", "cedar"], object)


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", SAMPLE)
    monkeypatch.setattr(sampling, "LEAST_GROUPS", 30)
    monkeypatch.setattr(in_parts, "HELD_CELLS", 1000 * parquet_parts.LEAST_WIDTH)
    monkeypatch.setattr(parquet_parts, "BLOCK_CELLS", 250 * parquet_parts.LEAST_WIDTH)
    monkeypatch.setattr(parquet_parts, "PART_CELLS", 500 * parquet_parts.LEAST_WIDTH)


def planted(n=N, seed=1):
    rng = np.random.default_rng(seed)
    true = rng.integers(3, size=n)
    X = rng.normal(size=(n, 5)) + 4 * np.eye(3, 5)[true]
    return X, true, flip_labels(true, 0.2, random_state=seed)


def lazy(X, rows=500):
    return da.from_array(X, chunks=(rows, 2))


def table_of(X, given):
    return pd.DataFrame(X, columns=["a", "b", "c", "d", "e"]).assign(tree=NAMES[given])


def write_folder(folder, table, files=3):
    folder.mkdir()
    for k, rows in enumerate(np.array_split(np.arange(len(table)), files)):
        table.iloc[rows].to_parquet(folder / f"part-{k}.parquet", index=False, row_group_size=170)
    return folder


def test_it_finds_what_an_audit_in_memory_finds_and_gathers_only_a_sample(monkeypatch):
    (X, true, given), gathered, take = planted(), [], Parts.__getitem__
    monkeypatch.setattr(Parts, "__getitem__", lambda p, at: gathered.append(len(at)) or take(p, at))
    found = nm.audit_labels(lazy(X), da.from_array(given, 300), random_state=0)
    whole = nm.audit_labels(X, given, random_state=0)
    scores = [f1_score(given != true, one.table["suspect"]) for one in (found, whole)]
    assert scores[0] > scores[1] - 0.01 > 0.95
    assert found.noise_rate == pytest.approx(0.2, abs=0.015)
    assert list(found.table) == list(whole.table)
    assert np.mean(found.model.predict(lazy(X)) == true) > 0.98

    rows = found.next_to_review(150, random_state=0)
    reviewed = found.review(np.where(np.isin(range(N), rows), true, np.nan))
    assert reviewed.noise_range[0] < np.mean(given != true) < reviewed.noise_range[1] < 0.4
    assert max(gathered) < 1.2 * SAMPLE


def test_the_chunks_change_nothing():
    X, _, given = planted()
    uneven = da.from_array(X, chunks=((0, 7, 1393, 0, 1000), 5))
    one, other = (nm.audit_labels(rows, given, random_state=0) for rows in (lazy(X), uneven))
    pd.testing.assert_frame_equal(one.table, other.table, atol=1e-5)


def test_rows_within_the_sample_give_the_audit_in_memory():
    X, _, given = planted(SAMPLE)
    found, whole = (nm.audit_labels(rows, given, random_state=0) for rows in (lazy(X, 90), X))
    pd.testing.assert_frame_equal(found.table, whole.table, atol=1e-5)


def test_a_frame_with_words_gaps_splits_and_an_index():
    X, true, given = planted()
    table = table_of(X, given).assign(split=np.where(np.arange(N) < 2000, "train", "test"))
    table = table.assign(bark=np.where(true == 1, "white", "grey")).set_axis(np.arange(N) * 2)
    table.iloc[::50, 3], table.iloc[5:10, 5] = np.nan, None
    table.iloc[2300:2310] = table.iloc[100:110].assign(split="test")
    found = nm.audit_labels(dd.from_pandas(table, 4), "tree", random_state=0, keep_columns="*")
    assert found.table.index.equals(table.index)
    assert f1_score((given != true)[10:2300], found.table["suspect"].iloc[10:2300]) > 0.95
    assert found.table["suggested"].iloc[5:10].tolist() == NAMES[true[5:10]].tolist()
    assert found.table["leak_of"].dropna().tolist() == [*range(100, 110)]
    assert found.judge.training.rows.max() < 2000


def test_copies_are_found_outside_the_sample_and_share_one_verdict():
    X, _, given = planted()
    X[1200:1500], given[1200:1500] = X[:300], given[:300]
    found = nm.audit_labels(lazy(X), given, random_state=0)
    assert found.copies["copy_of"].tolist() == [*range(300)] * 2
    p_wrong = found.table["p_wrong"].to_numpy()
    np.testing.assert_allclose(p_wrong[1200:1500], p_wrong[:300], atol=1e-5)
    assert len(found.next_to_review(N)) == N - 300


def test_a_rare_class_is_learned_and_keeps_its_share():
    X, true, given = planted()
    X[:12, 4], true[:12], given[:12] = X[:12, 4] + 9, 3, 3
    found = nm.audit_labels(lazy(X), given, random_state=0)
    training = found.judge.training
    assert np.isin(range(12), training.rows).all() and not found.table["suspect"][:12].any()
    assert training.labels.shares[3] == pytest.approx(12 / N, rel=0.2)


@pytest.mark.parametrize("named", [True, False])
def test_a_group_is_inside_the_sample_or_outside(named):
    X, _, given = planted(N // 8)
    patient = np.repeat(np.arange(N // 8), 8)
    X = X[patient] + np.random.default_rng(2).normal(size=(N, 5)) / 2
    table = dd.from_pandas(table_of(X, given[patient]).assign(patient_id=patient), 3)
    if named:
        found = nm.audit_labels(table, "tree", groups=table["patient_id"], random_state=0)
    else:
        with pytest.warns(UserWarning, match="same 'patient_id' mostly share"):
            found = nm.audit_labels(table, "tree", random_state=0)
    assert set(np.bincount(patient, found.judge.training.place >= 0)) == {0, 8}


def test_the_labels_of_a_catch_all_class_stand_outside_the_sample_too():
    X, given, _ = planted()
    given[::12] = 3
    with pytest.warns(UserWarning, match="what sets the class 3 apart"):
        found = nm.audit_labels(lazy(X), given, random_state=0)
    assert not found.table["suspect"][::12].any()


def test_bad_input_is_named(monkeypatch):
    X, _, given = planted()
    with pytest.raises(ValueError, match="2400 rows, but y has 5 labels"):
        nm.audit_labels(lazy(X), given[:5])
    with pytest.raises(ValueError, match="chunks of unknown size"):
        nm.audit_labels(lazy(X)[lazy(X)[:, 0] > 0], given)
    with pytest.raises(ValueError, match="had 2,400 rows, and now has 2,399"):
        nm.audit_labels(
            lazy(X, N).rechunk(-1).map_blocks(lambda rows: rows[1:], dtype=float), given
        )
    X[2021, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 2021, column 1"):
        nm.audit_labels(lazy(X), given)
    monkeypatch.setattr(sampling, "MOST_ROWS", 1000)
    with pytest.raises(ValueError, match="would have 2,400 rows, and the limit is 1,000"):
        nm.audit_labels(lazy(X), given, groups=np.arange(N) % 20)


def test_a_large_folder_is_read_in_blocks(tmp_path, monkeypatch, capsys):
    X, true, given = planted()
    table = table_of(X, given).assign(key=[f"k{row}" for row in range(N)], note="x")
    table.loc[7, "tree"] = table.loc[7, "tree"].upper()
    folder, heights, read = write_folder(tmp_path / "t", table), [], parquet_parts.sheet_of
    monkeypatch.setattr(
        parquet_parts,
        "sheet_of",
        lambda rows, path: heights.append(len(rows) * (rows.num_columns > 1)) or read(rows, path),
    )
    flags = "--label", "tree", "--id", "key", "--ignore", "note", "--show", "note", "--json"
    assert main(["audit", str(folder), "-o", str(tmp_path / "s.csv"), *flags]) == 0
    facts, listed = json.loads(capsys.readouterr().out), pd.read_csv(tmp_path / "s.csv")
    assert (facts["rows"], facts["classes"], facts["features"]) == (N, 3, 5)
    assert max(heights) < 1.2 * SAMPLE and facts["learned_rows"] < 1.2 * SAMPLE
    assert listed["p_wrong"].is_monotonic_decreasing and (listed["note"] == "x").all()
    assert f1_score(given != true, listed.set_index("key").loc[table["key"], "suspect"]) > 0.95


def test_a_report_and_a_small_folder_are_read_whole(tmp_path):
    X, _, given = planted(1100)
    large = write_folder(tmp_path / "large", table_of(X, given))
    small = write_folder(tmp_path / "small", table_of(X, given)[:300])
    assert "content" in workflows.audit_file(small, label="tree").table
    assert "content" in workflows.audit_file(large, label="tree", html=tmp_path / "r.html").table


def test_splits_with_vectors_and_named_classes(tmp_path):
    X, true, given = planted()
    notes = {"info": {"features": {"tree": {"_type": "ClassLabel", "names": [*NAMES]}}}}
    table = pa.table(
        {"vector": X.tolist(), "tree": given}, metadata={"huggingface": json.dumps(notes)}
    )
    pq.write_table(table[:400], tmp_path / "test.parquet")
    pq.write_table(table[400:], tmp_path / "train.parquet")
    result = workflows.audit_file(tmp_path, label="tree")
    assert result.contents.splits == {"test": 400, "train": 2000}
    assert result.audit.table["given"].tolist() == NAMES[given].tolist()
    assert result.audit.judge.training.rows.min() >= 400
    assert f1_score(given != true, result.audit.table["suspect"]) > 0.95


def test_a_gap_outside_the_sample_is_filled_with_one_notice(tmp_path):
    X, _, given = planted()
    table = table_of(X, given).assign(split=np.where(np.arange(N) < 1000, "train", "test"))
    table.loc[[1100, 2200], "e"] = np.nan
    with pytest.warns(UserWarning, match="Filled gaps.*position 1100, column 'e'") as notices:
        workflows.audit_file(write_folder(tmp_path / "t", table), label="tree")
    assert len(notices) == 1


def audit_of(table, tmp_path, on_dask, **options):
    if on_dask:
        return nm.audit_labels(dd.from_pandas(table, 3), "tree", random_state=0)
    return workflows.audit_file(write_folder(tmp_path / "t", table), label="tree", **options).audit


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("on_dask", [False, True])
def test_a_column_that_counts_the_rows_is_no_feature(tmp_path, on_dask):
    X, _, given = planted()
    table = table_of(X, given).iloc[np.argsort(given + X[:, 4] / 2)].reset_index(drop=True)
    found = audit_of(
        table.assign(bark=["rough", "smooth"] * (N // 2), n=range(N)), tmp_path, on_dask
    )
    assert "n" not in found.model.encoder_.kinds_ and found.noise_rate > 0.17


@pytest.mark.parametrize("on_dask", [False, True])
def test_ids_that_hardly_repeat_in_a_sample_still_make_groups(tmp_path, monkeypatch, on_dask):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 100)
    X, _, given = planted()
    patient = np.arange(N) % (N // 2)
    table = table_of(X[patient] + X[::-1] / 9, given[patient]).assign(patient_id=patient)
    with pytest.warns(UserWarning) as notices:
        found = audit_of(table, tmp_path, on_dask)
    assert sum("same 'patient_id' mostly share" in str(one.message) for one in notices) == 1
    assert set(np.bincount(patient, found.judge.training.place >= 0)) == {0, 2}


@pytest.mark.parametrize("odd", [None, [1.0] * 6])
def test_vectors_outside_the_sample_may_be_missing_but_not_longer(tmp_path, odd):
    X, _, given = planted()
    table = pd.DataFrame({"v": X[:1600].tolist() + [odd] * 800, "tree": NAMES[given]})
    table["split"] = np.where(np.arange(N) < 1600, "train", "test")
    with (
        pytest.warns(match="Filled gaps")
        if odd is None
        else pytest.raises(ValueError, match="have 5")
    ):
        assert len(audit_of(table, tmp_path, False).table) == N


def test_an_index_that_pandas_only_notes_and_rows_without_a_label(tmp_path):
    X, _, given = planted()
    table = table_of(X, given).set_axis(pd.RangeIndex(100, 100 + 2 * N, 2, name="key"))
    table.iloc[:7, 5] = None
    table.to_parquet(tmp_path / "t.parquet")
    with pytest.warns(UserWarning, match="7 of 2,400 rows have no label"):
        listed = workflows.audit_file(tmp_path / "t.parquet", label="tree", id="key").table
    assert listed["key"].sort_index().tolist() == [*map(str, table.index)]


def test_splits_whose_columns_differ_in_type_are_read_whole(tmp_path):
    X, _, given = planted(200)
    table_of(X, given)[:150].astype({"tree": "category"}).to_parquet(tmp_path / "train.parquet")
    table_of(X, given)[150:].to_parquet(tmp_path / "test.parquet", index=False)
    assert workflows.audit_file(tmp_path, label="tree").contents.rows == 200


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"html": "r.html"}, "--html needs all rows in memory"),
        ({"missing": "drop"}, "--missing drop needs all rows"),
        ({"label": None, "number": "a"}, "serves the audit of --label in a Parquet"),
        ({"scheduler": "nonsense://"}, "No Dask scheduler answers"),
    ],
)
def test_what_a_scheduler_cannot_do_is_refused(tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    X, _, given = planted(60)
    folder = write_folder(tmp_path / "t", table_of(X, given))
    with pytest.raises(ValueError, match=message):
        workflows.audit_file(folder, **{"label": "tree", "scheduler": "127.0.0.1:1", **flags})


@pytest.mark.slow
def test_a_cluster_gives_the_same_result_although_a_worker_dies(tmp_path):
    def dying_once(fuse, rows):
        if fuse.exists():
            fuse.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return rows

    X, _, given = planted()
    folder, fuse = write_folder(tmp_path / "t", table_of(X, given)), tmp_path / "fuse"
    expected = nm.audit_labels(lazy(X), given, random_state=0).table
    streamed = workflows.audit_file(folder, label="tree").table
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with LocalCluster(n_workers=3, threads_per_worker=1, **options) as cluster:
        with Client(cluster):
            fuse.touch()
            dying = da.from_array(X[1200:]).map_blocks(partial(dying_once, fuse), meta=X[:0])
            found = nm.audit_labels(da.vstack([lazy(X[:1200]), dying]), given, random_state=0)
        before = cluster.scheduler.n_tasks
        listed = workflows.audit_file(folder, label="tree", scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > before + 6
    assert not fuse.exists()
    pd.testing.assert_frame_equal(found.table, expected, atol=1e-5)
    pd.testing.assert_frame_equal(listed.table.sort_index(), streamed.sort_index(), atol=1e-5)


@pytest.mark.parametrize("n", [300, N])
def test_an_unknown_column_to_show_is_refused_before_the_audit(tmp_path, monkeypatch, n):
    monkeypatch.delattr("noisymetric.tasks.labels.task.fitter_for")
    X, _, given = planted(n)
    with pytest.raises(ValueError, match="no column 'bark', which --show names"):
        audit_of(table_of(X, given), tmp_path, False, show="bark")
