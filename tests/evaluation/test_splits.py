import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from noisymetric.evaluation import single_shot, split_people
from noisymetric.evaluation.splits import random_folds, viper_split

people = st.lists(st.sampled_from("abcdefg"), max_size=30).map(lambda p: np.array([*p, "y", "z"]))


@given(people, st.integers(0, 99))
def test_nobody_is_on_both_sides(person, seed):
    train, test = split_people(person, random_state=seed)
    assert sorted([*train, *test]) == list(range(len(person)))
    assert not set(person[train]) & set(person[test])
    assert len(set(person[test])) == len(set(person)) // 2


@given(people, st.integers(0, 99))
def test_a_single_shot_gallery_has_everyone_once(person, seed):
    queries, gallery = single_shot(person, random_state=seed)
    assert sorted(person[gallery]) == sorted(set(person))
    assert sorted([*queries, *gallery]) == list(range(len(person)))


def test_every_fold_trains_on_two_classes_even_if_one_is_rare():
    codes = np.array([1, 1] + [0] * 18)
    for seed in range(40):
        folds = random_folds(codes, 5, np.random.default_rng(seed))
        assert sorted(np.concatenate([test for _, test in folds])) == list(range(20))
        assert all(codes[train].any() for train, _ in folds)


def test_the_viper_splits_are_the_authors(data_dir):
    with np.load(data_dir / "reid" / "viper_lomo.npz") as viper:
        for index, order in enumerate(viper["splits"]):
            assert_array_equal(viper_split(viper["person"], index)[0][:316], np.sort(order[:316]))
