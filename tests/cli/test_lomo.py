import json
import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from noisymetric.cli import main
from noisymetric.images import lomo

NAMES = ["cam_a/001_0.BMP", "cam_a/002_0.bmp", "cam_b/001_90.bmp"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for name in NAMES:
        (path := tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (20, 8, 3), np.uint8)).save(path)
    (tmp_path / "set" / "Thumbs.db").touch()
    return tmp_path / "set"


def test_the_features_file(folder, capsys):
    assert main(["lomo", "set", "-o", "f.npz", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["layout"] == "viper"
    with np.load("f.npz", allow_pickle=False) as saved:
        assert saved["id"].tolist() == NAMES
        assert saved["path"].tolist() == [str(folder / name) for name in NAMES]
        assert saved["person"].tolist() == ["001", "002", "001"]
        assert saved["camera"].tolist() == [1, 1, 2]
        assert_array_equal(saved["X"], lomo(saved["path"]), strict=True)


def test_an_archive_without_people_or_retinex(folder):
    shutil.make_archive("set", "zip", folder)
    assert main(["lomo", "set.zip", "-o", "f.npz", "--layout", "none", "--no-retinex"]) == 0
    with np.load("f.npz") as saved:
        assert saved.files == ["X", "id"]
        assert_array_equal(saved["X"], lomo([folder / name for name in NAMES], retinex=False))


def test_an_unreadable_picture_is_named_and_the_old_file_kept(folder, tmp_path, capsys):
    (tmp_path / "f.npz").write_text("old")
    (folder / NAMES[1]).write_text("not a picture")
    assert main(["lomo", "set", "-o", "f.npz"]) == 1
    assert "002_0.bmp: it is not an image" in capsys.readouterr().err
    assert (tmp_path / "f.npz").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["f.npz", "set"]
