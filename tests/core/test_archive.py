import json

import numpy as np
import pytest

from noisymetric.core.archive import VERSION, read_archive, write_archive
from noisymetric.core.files import atomic_path

CONTENT = {"a": np.arange(6.0).reshape(2, 3), "b": [None, {"array": "é"}], "c": np.array(["007"])}


@pytest.fixture
def path(tmp_path):
    write_archive(tmp_path / "model.npz", CONTENT)
    return tmp_path / "model.npz"


def rewrite_header(path, **changes):
    with np.load(path) as archive:
        members = dict(archive)
    members["header"] = np.array(json.dumps(json.loads(members["header"].item()) | changes))
    np.savez(path, **members)


def test_round_trip(path):
    np.testing.assert_equal(read_archive(path), (VERSION, CONTENT))


def test_no_damaged_byte_changes_the_content(path):
    whole, refused = path.read_bytes(), 0
    for position in range(0, len(whole), 3):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :])
        try:
            np.testing.assert_equal(read_archive(path), (VERSION, CONTENT))
        except ValueError as error:
            assert "damaged" in str(error) or "not a noisymetric model" in str(error)
            refused += 1
    assert refused > len(whole) / 6


def test_truncated_and_edited_files(path):
    rewrite_header(path, content={"dict": {}})
    with pytest.raises(ValueError, match="checksum"):
        read_archive(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ValueError, match="damaged"):
        read_archive(path)


def test_newer_file(path):
    rewrite_header(path, version=VERSION + 1)
    with pytest.raises(ValueError, match=rf"newer noisymetric \(format version {VERSION + 1}"):
        read_archive(path)


def test_foreign_files(path):
    for write in (lambda: np.savez(path, X=np.eye(2)), lambda: path.write_text("a,b\n")):
        write()
        with pytest.raises(ValueError, match="not a noisymetric model file"):
            read_archive(path)


def test_a_failed_write_leaves_the_old_file(path):
    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
