import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from reference import lomo as slow
from scipy.ndimage import gaussian_filter
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from noisymetric.images import LOMO, lomo
from noisymetric.images.decode import decode, upright_rgb
from noisymetric.images.descriptor import colour_block
from noisymetric.images.retinex import retinex

PARTS = [20480, 23720]


def pictures(n):
    noise = np.random.default_rng(0).normal(size=(n, 128, 48, 3))
    return np.clip(120 + 500 * gaussian_filter(noise, (0, 2, 2, 0)), 0, 255).astype(np.uint8)


def planes(images):
    return np.ascontiguousarray(images.transpose(0, 3, 1, 2))


def test_it_matches_a_loop_over_windows():
    (image,) = pictures(1)
    ours, expected = lomo([image], retinex=False)[0], slow.lomo(image)
    for a, b in zip(np.split(ours, PARTS), np.split(expected, PARTS), strict=True):
        # Not quite 1, because pixels on the edge of a bin depend on rounding.
        assert a @ b > 0.998
        assert np.linalg.norm(a) == pytest.approx(1, abs=1e-5)


def test_retinex_matches_scipys_filters():
    images = pictures(2)
    difference = retinex(planes(images)) - planes(np.array([slow.retinex(i) for i in images]))
    assert np.abs(difference).max() <= 1
    assert np.mean(difference != 0) < 1e-3


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (10, 200, 31)])
def test_a_picture_of_one_colour(colour):
    image = np.full((1, 128, 48, 3), colour, np.uint8)
    assert_array_equal(retinex(planes(image)), planes(image))
    for part in np.split(lomo(image)[0], PARTS):
        assert_allclose(part[part > 0], np.full(40, 40**-0.5), rtol=1e-5)


def test_it_matches_the_authors_output(data_dir):
    with np.load(data_dir / "reid" / "lomo_reference.npz") as theirs:
        cosines = np.sum(lomo(theirs["image"], False) * theirs["lomo_no_retinex"], axis=1) / 3
        assert cosines.min() > 0.9999
        assert_allclose(
            colour_block(planes(theirs["retinex"])), theirs["lomo"][:, :20480], atol=1e-6
        )


def test_batches_and_threads_change_nothing():
    images = pictures(3)
    with threadpool_limits(2):
        many = lomo(np.tile(images, (45, 1, 1, 1)))
    assert many.dtype == np.float32
    assert_array_equal(many, np.tile(np.vstack([lomo([image]) for image in images]), (45, 1)))
    assert lomo([]).shape == (0, 26960)


def test_every_way_of_saving_a_picture_gives_its_pixels(tmp_path):
    rgb = Image.fromarray(pictures(1)[0])
    grey, palette = rgb.convert("L"), rgb.quantize(64)
    sideways = Image.Exif()
    sideways[0x0112] = 6
    cases = [
        (rgb.convert("RGBA"), {}, rgb),
        (grey, {}, grey),
        (grey.convert("LA"), {}, grey),
        (Image.fromarray(np.asarray(grey).astype(np.uint16) * 257), {}, grey),
        (palette, {}, palette),
        (rgb.rotate(90, expand=True), {"exif": sideways}, rgb),
        (Image.new("RGBA", (20, 50), (9, 9, 9, 0)), {}, Image.new("RGB", (48, 128), "white")),
    ]
    for saved, options, expected in cases:
        saved.save(tmp_path / "a.PNG", **options)
        assert_array_equal(decode(tmp_path / "a.PNG", 0), np.asarray(expected.convert("RGB")))
    large = rgb.resize((96, 200))
    assert_array_equal(lomo([np.asarray(large)]), lomo([large]))
    assert_array_equal(lomo(np.asarray(grey)[None]), lomo([grey]))


def test_bad_pictures_are_named(tmp_path):
    Image.fromarray(pictures(1)[0]).save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:900])
    (tmp_path / "text.png").write_text("hello")
    for images, message in [
        ([tmp_path / "cut.jpg"], r"cut\.jpg: .*truncated"),
        ([str(tmp_path / "text.png")], r"text\.png: it is not an image"),
        (pictures(1) / 255, "picture 0: its type is float64"),
        (pictures(1)[0], r"Pass \[picture\]"),
        (planes(pictures(1)), r"its shape is \(3, 128, 48\)"),
        (tmp_path, "load_reid"),
    ]:
        with pytest.raises(ValueError, match=message):
            lomo(images)


def test_the_transformer_takes_paths_in_a_pipeline(tmp_path):
    images, paths = pictures(3), [str(tmp_path / f"{i}.png") for i in range(3)]
    for image, path in zip(images, paths, strict=True):
        Image.fromarray(image).save(path)
    model = make_pipeline(LOMO(), KNeighborsClassifier(1)).fit(paths, list("abc"))
    assert model.predict(images[::-1] // 2).tolist() == list("cba")
    frame = pd.DataFrame({"path": paths}, index=[7, 8, 9])
    out = LOMO(retinex=False).set_output(transform="pandas").transform(frame)
    assert out.index.tolist() == [7, 8, 9]
    assert_array_equal(out, lomo(images, retinex=False))


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_pictures_keep_their_brightness(bits):
    grey = np.arange(256, dtype=np.uint16).reshape(16, 16)
    assert (np.asarray(upright_rgb(Image.fromarray(grey << (bits - 8))))[..., 0] == grey).all()
