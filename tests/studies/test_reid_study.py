from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from noisymetric import KISSME
from noisymetric.evaluation import cmc, mean_average_precision
from noisymetric.studies import reid_study
from noisymetric.studies.methods import ENTRIES
from noisymetric.studies.reid_data import PRESETS, People, load_people
from noisymetric.studies.reid_splits import Splitter, principal_scores
from noisymetric.studies.runner import JOURNAL, run_trials


def crowd(preset, n_people=20, shots=2, width=12):
    """Each camera shifts a few features far; people differ in all of them."""
    rng = np.random.default_rng(0)
    person, camera = np.divmod(np.arange(n_people * shots), shots)
    X = rng.normal(size=(n_people, width))[person] + 0.4 * rng.normal(size=(len(person), width))
    X[:, :3] += 4 * rng.normal(size=(shots, 3))[camera]
    subset = np.where(person < n_people // 2, "train", np.where(camera == 0, "query", "gallery"))
    return People(X, person, camera, subset, PRESETS[preset])


def study(people, folder, methods, kinds=("marks",), levels=(0,), repeats=1, components=12):
    entries = [ENTRIES[name] for name in methods]
    trials = reid_study.plan(people, entries, kinds, levels, repeats, 0, components)
    return run_trials(trials, folder, n_workers=1)


@pytest.mark.parametrize("width", [12, 200])
def test_the_pca_is_fitted_on_the_training_rows_alone(width):
    X, train = crowd("ward", shots=4, width=width).X, np.arange(40)
    assert_allclose(
        abs(principal_scores(X, train, 5)), abs(PCA(5).fit(X[train]).transform(X)), 1e-6
    )


@pytest.mark.parametrize("ratio", [1, 10])
def test_training_pairs(ratio):
    people = crowd("viper", 40)
    rng = np.random.default_rng(0)
    pairs, similar = reid_study.training_pairs(people.person, people.camera, ratio, rng)
    assert_array_equal(np.equal(*people.person[pairs].T), similar)
    assert (similar.sum(), (~similar).sum()) == (40, 40 * ratio)
    assert np.not_equal(*people.camera[pairs].T).all()


def test_cross_camera_features_keep_their_distances():
    people = crowd("viper", width=100)
    split = Splitter(people, 5, 0).split(0, reduce=False)
    assert_allclose(cdist(split.people.X, split.people.X), cdist(people.X, people.X), atol=1e-6)
    ((queries, gallery),) = split.searches
    assert set(people.camera[split.test[gallery]]) == {0}
    assert set(people.camera[split.test[queries]]) == {1}


def test_a_fixed_gallery_is_scored_by_the_same_camera_rule(tmp_path):
    people = crowd("market", shots=6)
    people = replace(people, camera=people.camera // 2)
    (row,) = study(people, tmp_path, ["kissme"], ["identities"]).itertuples()
    train, query, gallery = (people.subset == name for name in ("train", "query", "gallery"))
    model = KISSME().fit(people.X[train], people.person[train])
    D = model.pairwise_distances(people.X[query], people.X[gallery])
    case = D, people.person[query], people.person[gallery]
    cameras = {"query_cameras": people.camera[query], "gallery_cameras": people.camera[gallery]}
    assert_allclose(row.cmc, cmc(*case, **cameras), atol=1e-6)
    assert row.map == pytest.approx(100 * mean_average_precision(*case, **cameras))


def test_noise_hurts_learners_and_label_learners_share_their_trials(tmp_path):
    kinds = list(reid_study.DISSIMILAR_PER_SIMILAR)
    methods = ["euclidean", "xqda", "kissme", "svmml"]
    rows = study(crowd("ward", 40, 6), tmp_path, methods, kinds, (0, 49))
    rank1 = rows.assign(score=rows.cmc.str[0]).set_index(["method", "level", "noise"]).score
    for name in methods[1:]:
        assert (rank1[name][0] > rank1["euclidean"][0] + 0.15).all()
        assert (rank1[name][0] > rank1[name][49]).all()
    assert rank1["kissme"][49].nunique() == 3
    assert rows.query("method == 'xqda'").seconds.nunique() == 2


@pytest.mark.parametrize(("preset", "n_people", "n_test"), [("ilids", 119, 59), ("raid", 43, 21)])
def test_the_papers_presets(tmp_path, preset, n_people, n_test):
    made = crowd(preset, n_people, 4)
    np.savez(tmp_path / "a.npz", X=made.X, person=made.person, camera=made.camera + 1)
    people = load_people(tmp_path / "a.npz", preset, True, tmp_path)
    assert_array_equal(people.X, made.X[1::2] if preset == "raid" else made.X)
    _, _, searches = Splitter(people, 5, 0).divide(0)
    assert [len(gallery) for _, gallery in searches] == [n_test] * 10


def test_data_that_does_not_fit_the_protocol_is_refused(tmp_path):
    for people, message in [
        (crowd("ilids"), "There are 20 people"),
        (crowd("ward", shots=1), "second picture"),
        (replace(crowd("viper"), camera=np.zeros(40, int)), "exactly one picture"),
    ]:
        with pytest.raises(ValueError, match=message):
            study(people, tmp_path, ["euclidean"])
    np.savez(tmp_path / "a.npz", X=np.eye(4))
    with pytest.raises(ValueError, match="does not say who"):
        load_people(tmp_path / "a.npz", None, True, tmp_path)
    np.savez(tmp_path / "a.npz", X=np.eye(4), person=[0, 0, 1, 1])
    with pytest.raises(ValueError, match="needs cameras"):
        load_people(tmp_path / "a.npz", "viper", True, tmp_path)


@pytest.mark.parametrize("results", ["out", "results/reid-people"])
def test_the_figures_of_a_study_are_not_taken_for_people(tmp_path, results):
    written = [f"{results}/{name}" for name in ("cmc.png", "report.md", JOURNAL)]
    for name in ("ann/1.png", "bob/1.png", *written):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    with pytest.raises(ValueError, match="holds the results of a study"):
        load_people(tmp_path, None, True, tmp_path)


def test_lomo_and_xqda_match_the_published_viper_score(data_dir, tmp_path):
    people = load_people(data_dir / "reid" / "VIPeR.zip", None, True, tmp_path)
    rows = study(people, tmp_path, ["xqda"], repeats=10)
    assert rows.cmc.str[0].mean() >= 0.39
