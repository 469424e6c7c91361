from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference.robust import planted

import noisymetric as nm
from noisymetric.core.archive import VERSION, read_archive, write_archive
from noisymetric.learners.catalog import CLASSIFIER, LEARNERS, MATCHER, METHODS, SAVEABLE
from noisymetric.learners.parts import PARTS
from noisymetric.noise import sample_pairs

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("v[0-9]/*.npz")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_released_files_still_give_their_results(path):
    """These files are never regenerated: each holds what a release wrote."""
    with np.load(SAVED / f"{path.parent.name}-expected.npz") as expected:
        model, X = nm.load(path), expected["X"]
        X = np.pad(X, ((0, 0), (0, model.n_features_in_ - X.shape[1])))
        use = getattr(model, "predict_proba", model.pairwise_distances)
        np.testing.assert_allclose(use(X), expected[path.stem], atol=1e-6)
        if f"{path.stem}-noise" in expected:
            np.testing.assert_allclose(model.noise_matrix_, expected[f"{path.stem}-noise"])


def test_a_released_encoder_still_reads_its_table():
    folder = SAVED / "v2-table"
    table, model = nm.read_table(folder / "table.csv"), nm.load(folder / "model.npz")
    with pytest.warns(UserWarning, match="lacks the column 'photo'"):
        np.testing.assert_allclose(
            model.predict_proba(table), np.load(folder / "proba.npy"), atol=1e-4
        )


@pytest.mark.parametrize("name", ["v2-matcher", "v2-matcher-reviewed"])
def test_a_released_matcher_still_finds_its_matches(name):
    folder = SAVED / name
    model, records = nm.load(folder / "model.npz"), pd.read_csv(folder / "records.csv")
    with pytest.warns(UserWarning, match="Fit it again") if name == "v2-matcher" else nullcontext():
        found = model.match(records, threshold=0.01)
    pd.testing.assert_frame_equal(
        *(
            t.sort_values(["first", "second"], ignore_index=True)
            for t in (found, pd.read_csv(folder / "matches.csv"))
        ),
        atol=1e-4,
    )


def test_every_estimator_has_a_saved_file_and_a_public_name():
    saved = {path.stem for path in (SAVED / f"v{VERSION}").iterdir()}
    assert saved >= {*METHODS, CLASSIFIER.name} - {MATCHER.name}
    assert set(nm.__all__) >= set(SAVEABLE)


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


def first_scorer(model):
    return model["fitted"]["ensemble_"]["state"]["members"][0]["state"]["scorer"]


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.update(estimator="pathlib.Path"),
        lambda model: model.update(novel=1),
        lambda model: model["params"].update(novel=1),
        lambda model: model["fitted"].update(novel_=1),
        lambda model: model["fitted"]["metric_"]["fitted"].update(novel_=1),
        lambda model: first_scorer(model).update(part="novel"),
        lambda model: first_scorer(model)["state"].update(novel=1),
    ],
)
def test_unknown_tags_and_keys_are_refused(change, tmp_path):
    _, content = read_archive(SAVED / f"v{VERSION}" / "classifier.npz")
    change(content["model"])
    write_archive(tmp_path / "model.npz", content)
    with pytest.raises(ValueError, match=r"does not know.*newer noisymetric"):
        nm.load(tmp_path / "model.npz")


def test_a_saved_classifier_knows_strays():
    model, batch = (
        nm.load(SAVED / "v2-strays" / "model.npz"),
        np.load(SAVED / "v2-strays" / "batch.npz"),
    )
    stray = nm.check(model, batch["X"], batch["y"]).table["stray"]
    assert stray[50:].all() and stray[:50].sum() <= 1


def test_every_part_is_in_a_saved_file():
    held = "".join(repr(read_archive(path)) for path in SAVED.glob("v[2-9]*/model.npz")) + "".join(
        repr(read_archive(path)) for path in SAVED.glob("v[2-9]/*.npz")
    )
    assert [tag for tag in PARTS if f"'part': '{tag}'" not in held] == []


@pytest.mark.parametrize("method", [*LEARNERS.values(), CLASSIFIER], ids=lambda method: method.name)
def test_only_what_describes_training_rows_is_left_out(method, tmp_path):
    model = method.build(0).fit(*planted(30))
    model.save(tmp_path / "model.npz")
    lost = vars(model).keys() - vars(nm.load(tmp_path / "model.npz")).keys()
    assert lost <= {"posterior_", "pair_proba_", "informed_"}


@pytest.mark.parametrize("path", sorted(SAVED.glob("v1/*.npz")), ids=lambda path: path.stem)
def test_an_upgraded_model_can_be_saved_again(path, tmp_path):
    old, X = nm.load(path), np.load(SAVED / "v1-expected.npz")["X"]
    old.save(tmp_path / "model.npz")
    assert read_archive(tmp_path / "model.npz")[0] == VERSION
    new = nm.load(tmp_path / "model.npz")
    use = "predict_proba" if path.stem == CLASSIFIER.name else "pairwise_distances"
    np.testing.assert_array_equal(getattr(new, use)(X), getattr(old, use)(X))


def test_the_classifiers_metric_checks_column_names(tmp_path):
    table = pd.read_csv(SAVED / "v1-commands" / "train.csv", index_col="name")
    frame = table.drop(columns=["kind", "grade"])
    fitted = nm.RobustMetricClassifier(random_state=0).fit(frame, table["kind"])
    fitted.save(tmp_path / "model.npz")
    for model in (fitted, nm.load(tmp_path / "model.npz"), nm.load(SAVED / "v1-commands/text.npz")):
        np.testing.assert_array_equal(model.metric_.transform(frame), model.transform(frame))
        with pytest.raises(ValueError, match="same order"):
            model.metric_.transform(frame[frame.columns[::-1]])
