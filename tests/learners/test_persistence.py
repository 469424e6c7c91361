from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference.robust import planted

import noisymetric as nm
from noisymetric.core.archive import VERSION, read_archive, write_archive
from noisymetric.learners.catalog import BY_CLASS_NAME, CLASSIFIER, LEARNERS
from noisymetric.noise import sample_pairs

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("v*/*.npz")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_released_files_still_give_their_results(path):
    """These files are never regenerated: each holds what a release wrote."""
    with np.load(SAVED / f"{path.parent.name}-expected.npz") as expected:
        model, X = nm.load(path), expected["X"]
        use = getattr(model, "predict_proba", model.pairwise_distances)
        np.testing.assert_allclose(use(X), expected[path.stem], atol=1e-6)
        if f"{path.stem}-noise" in expected:
            np.testing.assert_allclose(model.noise_matrix_, expected[f"{path.stem}-noise"])


def test_every_estimator_has_a_saved_file_and_a_public_name():
    saved = {path.stem for path in (SAVED / f"v{VERSION}").iterdir()}
    assert saved >= {*LEARNERS, CLASSIFIER.name}
    assert set(nm.__all__) >= set(BY_CLASS_NAME)


def test_a_file_does_not_grow_with_the_training_data(tmp_path):
    for n in (100, 3000):
        X, y = planted(n)
        pairs = nm.ReKISSME(random_state=0).fit_pairs(X, *sample_pairs(y, n, random_state=0))
        for model in (pairs, nm.LatentKISSME().fit(X, y)):
            model.save(tmp_path / "model.npz")
            assert (tmp_path / "model.npz").stat().st_size < 5000
    with pytest.raises(AttributeError, match="a model file omits it"):
        _ = nm.load(tmp_path / "model.npz").label_proba_


def test_output_setting_survives_and_a_generator_becomes_none(tmp_path):
    X, y = planted(60)
    model = nm.NCA(random_state=np.random.default_rng(0)).set_output(transform="pandas")
    model.fit(X, y).save(tmp_path / "model.npz")
    loaded = nm.load(tmp_path / "model.npz")
    assert isinstance(loaded.transform(X), pd.DataFrame)
    assert loaded.random_state is None


def test_classes_come_from_the_catalogue_alone(tmp_path):
    class Mine(nm.KISSME):
        pass

    path = tmp_path / "model.npz"
    with pytest.raises(ValueError, match="only noisymetric's own estimators, not Mine"):
        Mine().fit(*planted(30)).save(path)
    nm.KISSME().fit(*planted(30)).save(path)
    write_archive(path, {"model": read_archive(path)["model"] | {"estimator": "pathlib.Path"}})
    with pytest.raises(ValueError, match="this version does not know"):
        nm.load(path)
