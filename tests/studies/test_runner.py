import os
import signal
import socket
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.datasets import load_iris

from noisymetric import KISSME
from noisymetric.evaluation import knn_accuracy
from noisymetric.studies import knn_study
from noisymetric.studies.methods import ENTRIES, KNN_GROUPS, REID_GROUPS, choose
from noisymetric.studies.runner import JOURNAL, Source, Trial, run_trials

X, y = load_iris(return_X_y=True)
CHEAP = [ENTRIES["euclidean"], ENTRIES["kissme-shrinkage"]]


def plan(
    X=X, y=y, entries=CHEAP, kinds=("uniform",), levels=(0, 30), repeats=2, seed=0, pairs=None
):
    return knn_study.plan({"iris": (X, y)}, entries, kinds, levels, repeats, seed, pairs)


def run(trials, folder, **options):
    """The rows without their times, and how many trials were reused."""
    counts = []
    options = {"n_workers": 1, "progress": lambda done, _: counts.append(done), **options}
    rows = run_trials(trials, folder, **options)
    return rows.drop(columns="seconds", errors="ignore"), counts and counts[0]


def test_a_study_gives_what_knn_accuracy_gives(tmp_path):
    rows, _ = run(plan(seed=4), tmp_path)
    expected = knn_accuracy(KISSME(shrinkage="auto"), X, y, noise=0.3, repeats=2, random_state=4)
    assert_allclose(rows.query("level == 30 and method != 'euclidean'").accuracy, 100 * expected)


def test_an_interrupted_run_goes_on_to_the_same_result(tmp_path):
    def interrupt(done, total):
        if done >= 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(plan(), tmp_path, progress=interrupt)
    journal = tmp_path / JOURNAL
    journal.write_bytes(journal.read_bytes()[:-9])
    resumed, reused = run(plan(), tmp_path)
    assert reused == 3
    assert run(plan(), tmp_path)[1] == 8
    whole, reused = run(plan(), tmp_path, fresh=True)
    assert reused == 0
    assert_frame_equal(resumed, whole)


@pytest.mark.parametrize(
    ("change", "reused"),
    [
        ({"repeats": 3, "levels": (30, 10)}, 4),
        ({"kinds": ["boundary"]}, 4),
        ({"entries": [replace(ENTRIES["kissme-shrinkage"], params={"shrinkage": 0.5})]}, 0),
        ({"seed": 1}, 0),
        ({"pairs": 100}, 0),
        ({"X": X + 1e-9 * np.eye(150, 4)}, 0),
        ({"y": np.roll(y, 1)}, 0),
    ],
)
def test_only_trials_with_the_same_data_and_settings_are_reused(tmp_path, change, reused):
    run(plan(), tmp_path)
    assert run(plan(**change), tmp_path)[1] == reused


def test_a_failure_is_recorded_and_tried_again(tmp_path):
    trials = plan(entries=[replace(ENTRIES["kissme"], params={"shrinkage": 7}), *CHEAP])
    rows, _ = run(trials, tmp_path)
    broken = rows.method == "kissme"
    assert rows.error[broken].str.startswith("ValueError: shrinkage").all()
    assert rows.accuracy.isna().equals(broken)
    assert run(trials, tmp_path)[1] == 8


@pytest.mark.slow
def test_processes_give_the_same_result_and_a_killed_one_loses_nothing(tmp_path):
    serial, _ = run(plan(), tmp_path)
    assert_frame_equal(run(plan(), tmp_path, n_workers=2, fresh=True)[0], serial)
    fatal = [Trial({}, entry, Source("", int), lambda _: os._exit(1), ()) for entry in CHEAP]
    with pytest.raises(OSError, match="A worker was killed"):
        run([*plan(), *fatal], tmp_path, n_workers=2)
    assert run(plan(), tmp_path)[1] == 8


@pytest.mark.slow
def test_a_cluster_gives_the_same_result_when_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    trials, killed = plan(repeats=12), []
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):

        def kill_the_busier_worker(done, total):
            if done and not killed:
                address = client.run_on_scheduler(
                    lambda dask_scheduler: (
                        max(dask_scheduler.workers.values(), key=lambda w: w.nbytes).address
                    )
                )
                os.kill(pids[address], signal.SIGKILL)
                killed.append(done)

        pids = client.run(os.getpid)
        options = {"scheduler": cluster.scheduler_address, "progress": kill_the_busier_worker}
        rows, _ = run(trials, tmp_path, **options)
    assert killed[0] < len(trials)
    assert_frame_equal(rows, run(trials, tmp_path, fresh=True)[0])


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("noisymetric.studies.workers.CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(OSError, match=f"No Dask scheduler answers at {address}"):
            run(plan(), tmp_path, scheduler=address)


def test_choosing_methods():
    assert len(choose(["paper"], KNN_GROUPS)) == 7
    assert [e.name for e in choose(["kissme", "lmnn", "kissme"], KNN_GROUPS)] == ["lmnn", "kissme"]
    assert all(ENTRIES["kissme-shrinkage"] in choose([], g) for g in (KNN_GROUPS, REID_GROUPS))
    with pytest.raises(ValueError, match="no method 'classifier' in this study"):
        choose(["classifier"], REID_GROUPS)
