import numpy as np
import pytest

from noisymetric.core.folds import deal_folds

CLASSES = np.repeat([0, 1, 2], [200, 70, 30])


def deal(**options):
    return deal_folds(300, 5, np.random.default_rng(0), **options)


def test_each_class_is_spread_over_equal_folds():
    fold = deal(classes=CLASSES)
    assert np.bincount(5 * CLASSES + fold).tolist() == [40] * 5 + [14] * 5 + [6] * 5


@pytest.mark.parametrize("classes", [None, CLASSES])
def test_groups_stay_whole_in_folds_of_about_equal_size(classes):
    groups = np.sort(np.r_[np.zeros(40, int), np.random.default_rng(0).integers(1, 150, 260)])
    fold = deal(classes=classes, groups=7 * groups)
    assert len(set(zip(groups, fold, strict=True))) == len(set(groups))
    assert np.ptp(np.bincount(fold)) <= 1


@pytest.mark.parametrize("classes", [None, CLASSES])
def test_groups_of_one_change_nothing(classes):
    assert (deal(classes=classes, groups=np.arange(300)) == deal(classes=classes)).all()
