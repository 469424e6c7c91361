"""KISSME and LatentKISSME on Dask arrays, and on a cluster of two local worker processes."""

import os
import signal
from functools import partial

import dask.array as da
import numpy as np
import pytest
from distributed import Client
from reference.robust import planted

import noisymetric as nm
from noisymetric.noise import flip_labels

WORKER_MEMORY = 500_000_000
CHUNK_ROWS, COLUMNS, CHUNKS = 40_000, 32, 52


@pytest.mark.parametrize("cls", [nm.KISSME, nm.LatentKISSME])
@pytest.mark.parametrize("d", [8, 400])
def test_chunks_give_the_in_memory_result(cls, d):
    X, y = planted(300, d=d)
    y = flip_labels(y, 0.2, random_state=0)
    lazy = da.from_array(X, chunks=((0, 100, 7, 193), 5))
    embedded = cls().fit(lazy, da.from_array(y, 50)).transform(lazy)
    assert isinstance(embedded, da.Array)
    np.testing.assert_allclose(embedded.compute(), cls().fit(X, y).transform(X), atol=1e-5)


def test_other_uses_are_refused():
    X, y = planted(30)
    with pytest.raises(TypeError, match="KISSME and LatentKISSME take Dask arrays"):
        nm.NCA().fit(da.from_array(X), y)
    X[21, 1] = np.inf
    with pytest.raises(ValueError, match="infinity at row 21, column 1"):
        nm.KISSME().fit(da.from_array(X, chunks=(8, -1)), y)


@pytest.mark.slow
def test_data_larger_than_a_worker_survives_a_killed_worker(tmp_path):
    cls = partial(nm.LatentKISSME, tol=1.0)  # one round takes every kind of pass

    def make_chunk(block_id, fuse=None):
        if fuse is not None and block_id[0] == CHUNKS // 2 and fuse.exists():
            fuse.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        X = np.random.default_rng(block_id[0]).random((CHUNK_ROWS, COLUMNS))
        X[:, :2] += np.eye(2)[np.arange(CHUNK_ROWS) % 2]
        return X

    def lazy(**options):
        chunks = (CHUNK_ROWS,) * CHUNKS, (COLUMNS,)
        return da.map_blocks(partial(make_chunk, **options), chunks=chunks, meta=np.empty((0, 0)))

    fuse = tmp_path / "fuse"
    fuse.touch()
    X = lazy(fuse=fuse)
    assert X.nbytes > WORKER_MEMORY
    y = flip_labels(np.arange(len(X)) % 2, 0.2, random_state=0)
    with Client(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=WORKER_MEMORY,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=tmp_path,
    ):
        model = cls().fit(X, y)
        spread = model.transform(X)[:, 0].std().compute()
    assert not fuse.exists()
    in_memory = lazy().compute(scheduler="synchronous")
    expected = cls().fit(in_memory, y)
    np.testing.assert_allclose(
        model.get_mahalanobis_matrix(), expected.get_mahalanobis_matrix(), atol=1e-5
    )
    assert spread == pytest.approx(expected.transform(in_memory)[:, 0].std())
