import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from noisymetric.datasets import UCI_NAMES, load_uci, uci

SEEDS = "".join(f"{i}\t1\t\t2\t3\t4\t5\t6.5\t{i % 3 + 1}\n" for i in range(210)).encode()


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """A loopback server in place of UCI, an empty cache, and no NOISYMETRIC_DATA."""
    root, requests = tmp_path / "served", []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *args):
            requests.append(self.path)

    def put(name, content):
        source = uci.SOURCES[name]
        (root / source.folder).mkdir(parents=True, exist_ok=True)
        (root / source.folder / source.file).write_bytes(content)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(uci, "UCI_URL", f"http://127.0.0.1:{http.server_port}/")
        monkeypatch.setattr(uci.pooch, "os_cache", lambda name: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("NOISYMETRIC_DATA", raising=False)
        yield SimpleNamespace(put=put, requests=requests, cache=tmp_path / "cache")
        http.shutdown()


def pin_seeds(monkeypatch, **hashes):
    monkeypatch.setitem(uci.SOURCES, "seeds", replace(uci.SOURCES["seeds"], **hashes))


def test_iris_and_wine_need_no_network(server):
    X, y = load_uci("iris")
    assert X[37].tolist() == [4.9, 3.1, 1.5, 0.1]
    assert y[0] == "Iris-setosa"
    assert np.bincount(load_uci("wine")[1]).tolist() == [0, 59, 71, 48]
    assert not server.requests


def test_a_download_is_cached_and_a_damaged_cache_is_replaced(server, monkeypatch):
    pin_seeds(monkeypatch, file_sha256=hashlib.sha256(SEEDS).hexdigest())
    server.put("seeds", SEEDS)
    X, y = load_uci("seeds")
    assert (X[5].tolist(), y[5]) == ([5, 1, 2, 3, 4, 5, 6.5], 3)
    load_uci("seeds")
    assert server.requests == ["/00236/seeds_dataset.txt"]
    (server.cache / "seeds_dataset.txt").write_bytes(SEEDS.replace(b"6.5", b"7.5"))
    assert_array_equal(load_uci("seeds")[0], X)


@pytest.mark.parametrize("hashes", [{}, {"file_sha256": None, "values_sha256": "0" * 64}])
def test_a_wrong_download_is_refused_and_not_cached(server, monkeypatch, hashes):
    pin_seeds(monkeypatch, **hashes)
    server.put("seeds", SEEDS)
    with pytest.raises(FileNotFoundError, match=r"Seeds could not be .* does not match"):
        load_uci("seeds")
    assert not list(server.cache.iterdir())


def test_missing_sets_are_named(server, monkeypatch, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"Heart.*404"):
        load_uci("heart")
    with pytest.raises(FileNotFoundError, match=r"Protein .* no official source"):
        load_uci("protein")
    server.requests.clear()
    monkeypatch.setenv("NOISYMETRIC_DATA", str(tmp_path))
    with pytest.raises(FileNotFoundError, match=r"Seeds is missing.*seeds_dataset\.txt"):
        load_uci("seeds")
    assert not server.requests
    with pytest.raises(ValueError, match="'breast_tissue'"):
        load_uci("glass")


def test_another_table_of_the_same_name_is_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("NOISYMETRIC_DATA", str(tmp_path))
    (tmp_path / "heart.csv").write_text("age,label\n50,1\n60,2\n")
    with pytest.raises(ValueError, match=r"is not Statlog \(Heart\): it has 2 rows"):
        load_uci("heart")


@pytest.mark.parametrize("name", UCI_NAMES)
def test_every_route_gives_the_same_set(name, data_dir, server, monkeypatch):
    source = uci.SOURCES[name]
    original = (data_dir / "uci" / "raw" / source.file).read_bytes()
    if source.folder:
        server.put(name, original)
    elif not source.bundled:
        server.cache.mkdir()
        (server.cache / source.file).write_bytes(original)
    X, y = load_uci(name)
    for folder in (data_dir, data_dir / "uci" / "raw"):
        monkeypatch.setenv("NOISYMETRIC_DATA", str(folder))
        np.testing.assert_allclose(load_uci(name)[0], X, rtol=1e-12)
        assert_array_equal(load_uci(name)[1], y)
