import shutil
import zipfile

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from noisymetric.datasets import load_reid
from noisymetric.datasets.layouts import recognise
from noisymetric.images import lomo


def make(root, names):
    for number, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (12, 30), (40 * number % 256, 90, 200)).save(root / name, "PNG")
    return root


SETS = {
    "viper": (
        ["V/cam_a/000_45.bmp", "V/cam_a/007_0.bmp", "V/cam_b/000_90.bmp", "V/cam_b/007_315.bmp"],
        ["000", "007", "000", "007"],
        [1, 1, 2, 2],
    ),
    "ward": (
        ["000100010001.png", "000100030024.png", "007000020001.png", "007000020002.PNG"],
        ["0001", "0001", "0070", "0070"],
        [1, 3, 2, 2],
    ),
    "ilids": (
        [
            f"i-LIDS_Pedestrian/Persons/{n}.jpg"
            for n in ("0001001", "0001002", "0119001", "0119004")
        ],
        ["0001", "0001", "0119", "0119"],
        None,
    ),
    "folders": (
        ["007/0000001.jpg", "007/0000002.jpg", "7/0001001.jpg", "Zoë/0001002.jpg"],
        ["007", "007", "7", "Zoë"],
        None,
    ),
}


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
@pytest.mark.parametrize("layout", SETS)
def test_layouts_in_folders_and_archives(tmp_path, layout, packing):
    names, people, cameras = SETS[layout]
    folder = make(tmp_path / "set", [*names, "__MACOSX/x.jpg", ".cache/y.png", "._z.png"])
    (folder / "Thumbs.db").write_bytes(b"\0")
    data = load_reid(shutil.make_archive(tmp_path / "a", packing, folder) if packing else folder)
    assert (data.layout, data.id.tolist(), data.person.tolist()) == (layout, names, people)
    assert data.camera is None if cameras is None else data.camera.tolist() == cameras
    assert_array_equal(lomo(data.images), lomo([folder / name for name in names]))


@pytest.mark.filterwarnings("ignore:.*outside the subsets")
def test_market_keeps_distractors_and_drops_junk(tmp_path):
    names = [
        "bounding_box_test/-1_c1s1_000401_03.jpg",
        "bounding_box_test/0000_c1s1_000151_01.jpg",
        "bounding_box_test/0001_c6s3_077467_01.jpg.jpg",
        "bounding_box_train/0002_c1s1_000451_03.jpg",
        "gt_bbox/0001_c1s1_001051_00.jpg",
        "query/0001_c2s1_001051_00.jpg",
    ]
    data = load_reid(make(tmp_path, names))
    assert data.person.tolist() == ["0000", "0001", "0002", "0001"]
    assert data.camera.tolist() == [1, 6, 1, 2]
    assert data.subset.tolist() == ["gallery", "gallery", "train", "query"]
    assert load_reid(tmp_path / "query").subset.tolist() == ["query"]


@pytest.mark.parametrize("scale", [None, 255])
def test_raid_as_a_file_and_as_a_split_zip(tmp_path, scale):
    images = np.random.default_rng(0).integers(0, 256, (5, 128, 64, 3), np.uint8)
    matlab = images.transpose(1, 2, 3, 0)
    with h5py.File(tmp_path / "RAiD_4Cams.mat", "w", userblock_size=512) as file:
        file["dataset/images"] = (matlab / scale if scale else matlab).T
        file["dataset/personID"] = np.array([[1.0, 1, 2, 43, 43]]).T
        file["dataset/cam"] = np.array([[1.0, 2, 4, 2, 4]]).T
    with zipfile.ZipFile(tmp_path / "whole.zip", "w") as archive:
        archive.write(tmp_path / "RAiD_4Cams.mat", "RAiD_4Cams.mat")
    (parts := tmp_path / "parts").mkdir()
    for i, part in enumerate(np.array_split(np.fromfile(tmp_path / "whole.zip", np.uint8), 3), 1):
        part.tofile(parts / f"RAiD_4Cams.zip.00{i}")
    for path in (tmp_path / "RAiD_4Cams.mat", tmp_path, parts, parts / "RAiD_4Cams.zip.001"):
        data = load_reid(path)
        assert_array_equal(data.images, images)
        assert data.person.tolist() == ["01", "01", "02", "43", "43"]
        assert data.camera.tolist() == [1, 2, 4, 2, 4]
    (parts / "RAiD_4Cams.zip.003").unlink()
    with pytest.raises(ValueError, match="whole zip"):
        load_reid(parts)


@pytest.mark.parametrize(
    "names",
    [
        ["a.jpg", "b.jpg"],
        [f"{n:07}.jpg" for n in range(1, 9)],
        [f"{n:04}001.jpg" for n in range(9)],
        ["train/ann/1.jpg", "train/bo/1.jpg", "test/cy/1.jpg"],
    ],
)
def test_people_are_not_read_into_other_names(names):
    assert recognise(names) == "none"


@pytest.mark.parametrize("name", ["000{}_c1s1_000401_03.jpg", "000{}00010001.png", "000{}001.jpg"])
def test_a_folder_per_person_outranks_the_file_names(name):
    assert recognise([f"{who}/{name.format(n)}" for who in "ab" for n in (1, 2)]) == "folders"


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    folder = make(tmp_path / "set", ["ann/1.png"])
    (folder / "bo").symlink_to(make(tmp_path / "elsewhere", ["1.png"]))
    (folder / "ann" / "up").symlink_to(folder)
    assert load_reid(folder).person.tolist() == ["ann", "bo"]


def test_what_cannot_be_read_is_named(tmp_path):
    with pytest.raises(ValueError, match="has no pictures"):
        load_reid(tmp_path)
    with pytest.raises(FileNotFoundError, match="nowhere"):
        load_reid(tmp_path / "nowhere")
    make(tmp_path, [*SETS["viper"][0], "V/preview.png"])
    with pytest.raises(ValueError, match=r"preview\.png does not fit the layout 'viper'"):
        load_reid(tmp_path)
    (tmp_path / "phone.HEIC").touch()
    with pytest.warns(UserWarning, match=r"phone\.HEIC"):
        assert len(load_reid(tmp_path, layout="none").images) == 5
    (tmp_path / "other.mat").write_text("MATLAB 5")
    with pytest.raises(ValueError, match=r"other\.mat is not RAiD"):
        load_reid(tmp_path / "other.mat")


@pytest.mark.parametrize(
    ("archive", "features"), [("VIPeR", "viper_lomo"), ("WARD_subset", "ward_subset_lomo")]
)
def test_the_real_archives(data_dir, archive, features):
    data = load_reid(data_dir / "reid" / f"{archive}.zip")
    with np.load(data_dir / "reid" / f"{features}.npz") as known:
        assert_array_equal(data.id, known["filename"])
        for key in ("person", "camera"):
            ours, theirs = getattr(data, key), known[key]
            assert_array_equal(ours[:, None] == ours, theirs[:, None] == theirs)


def test_market_style_names_and_a_folder_of_copies(tmp_path):
    names = ["bounding_box_test/0001_c2_f0046182.jpg", "query/0001_c5_f0051341.jpg"]
    copies = [f"images/00000001_0{i}_0000.jpg" for i in range(3)]
    with pytest.warns(UserWarning, match="3 picture.* outside the subsets"):
        data = load_reid(make(tmp_path, names + copies))
    assert (data.person.tolist(), data.camera.tolist()) == (["0001"] * 2, [2, 5])
    assert data.subset.tolist() == ["gallery", "query"]
