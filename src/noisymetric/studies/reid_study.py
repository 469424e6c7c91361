"""The re-identification study (Zeng et al. 2019, sections 5.2-5.4)."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from noisymetric.core.arrays import Bools, Ints
from noisymetric.evaluation.knn import distance_function
from noisymetric.evaluation.matching_curve import curve_from_counts, ranking_blocks
from noisymetric.evaluation.ranking import average_precisions, first_hit_counts
from noisymetric.learners.base import Learner
from noisymetric.noise.simulate import flip_labels, flip_marks
from noisymetric.studies.methods import Entry
from noisymetric.studies.reid_data import People
from noisymetric.studies.reid_splits import ReidSplit, Splitter
from noisymetric.studies.runner import Source, Trial, fingerprint
from noisymetric.studies.workers import Outcome
from noisymetric.supervision.drawing import count_pairs, draw_pairs
from noisymetric.supervision.labels import check_labels

LEVELS = (0, 5, 10, 15, 20, 25, 30, 35, 40)
DISSIMILAR_PER_SIMILAR = {"marks": 1, "marks-1to10": 10, "identities": 0}
"""By kind of noise. With wrong identities no pairs are given: every method gets the labels."""
MAX_SIMILAR = 20_000


def training_pairs(
    person: Ints, camera: Ints | None, ratio: int, rng: np.random.Generator
) -> tuple[Ints, Bools]:
    """All similar pairs, up to `MAX_SIMILAR`, and ``ratio`` times as many dissimilar ones.

    With ``camera``, each dissimilar pair spans two cameras.
    """
    same, different = count_pairs(check_labels(person).codes)
    same = min(same, MAX_SIMILAR)
    spare = 1 if camera is None else 4
    pairs, similar = draw_pairs(person, same, min(spare * ratio * same, different), rng)
    usable = ~similar
    if camera is not None:
        usable &= camera[pairs[:, 0]] != camera[pairs[:, 1]]
    keep = similar | (usable & (np.cumsum(usable) <= ratio * same))
    return pairs[keep], similar[keep]


def score(model: Any, split: ReidSplit) -> Outcome:
    """The CMC curve over the split's searches and, for a fixed gallery, the mAP in percent."""
    people, test = split.people, split.test
    distances, person = distance_function(model, people.X[test]), people.person[test]
    counts, precisions = [], []
    for queries, gallery in split.searches:
        cameras = None
        if people.protocol.gallery == "fixed" and people.camera is not None:
            cameras = people.camera[test[queries]], people.camera[test[gallery]]
        select = partial(distances, queries, gallery)
        for block in ranking_blocks(select, (person[queries], person[gallery]), cameras):
            counts.append(first_hit_counts(*block))
            if cameras is not None:
                precisions.append(average_precisions(*block))
    scores: Outcome = {"cmc": curve_from_counts(sum(counts)).round(7).tolist()}
    return scores | ({"map": 100 * float(np.concatenate(precisions).mean())} if precisions else {})


def prepare(
    split: ReidSplit, ratio: int, level: int, seed: int, repeat: int
) -> Callable[[Entry], Outcome]:
    """Training on wrong marks at 1:``ratio``, or on wrong identities if it is 0, for any method."""
    people, train = split.people, split.train
    X, person = people.X[train], people.person[train]
    camera = None if people.camera is None else people.camera[train]
    rng = np.random.default_rng([seed, repeat, 1])
    model_seed = int(rng.integers(2**31))
    if ratio:
        across = camera if people.protocol.gallery == "cross-camera" else None
        pairs, similar = training_pairs(person, across, ratio, rng)
        similar = flip_marks(similar, level / 100, random_state=rng)
    else:
        labels = flip_labels(person, level / 100, random_state=rng)

    def trial(entry: Entry) -> Outcome:
        model = entry.build(model_seed)
        start = time.thread_time()
        if ratio:
            model.fit_pairs(X, pairs, similar)
        elif entry.learner == "xqda" and camera is not None and np.ptp(camera):
            model.fit(X, labels, views=camera)
        elif model is not None:
            model.fit(X, labels)
        seconds = time.thread_time() - start
        stopped = float(isinstance(model, Learner) and (not getattr(model, "converged_", True)))
        return score(model, split) | {"seconds": seconds, "unconverged": stopped}

    return trial


def plan(
    people: People,
    entries: Sequence[Entry],
    kinds: Sequence[str],
    levels: Sequence[int],
    repeats: int,
    seed: int,
    components: int,
) -> list[Trial]:
    """Every method on every split, kind and level of noise (in percent).

    A method that takes only labels gets the same wrong identities under every kind of noise, so
    its trials are equal, and run once.
    """
    protocol, splitter = people.protocol, Splitter(people, components, seed)
    data = fingerprint(people.X, people.person, people.camera, people.subset)
    trials = []
    for repeat in range(repeats):
        if repeat == 0 or protocol.gallery != "fixed":
            train, test, _ = splitter.divide(repeat)
            digest = fingerprint(data, train, test, protocol.gallery, components)
            sources = {
                reduce: Source(f"{digest} {reduce}", partial(splitter.split, repeat, reduce))
                for reduce in (True, False)
            }
        for kind, level, entry in product(kinds, levels, entries):
            cell = {"dataset": protocol.title, "noise": kind, "level": level, "repeat": repeat}
            source = sources[not (entry.wide and protocol.gallery == "cross-camera")]
            ratio = DISSIMILAR_PER_SIMILAR[kind] if entry.takes_pairs else 0
            setting = (ratio, level if entry.learner else 0, seed, repeat)
            trials.append(Trial(cell, entry, source, prepare, setting))
    return trials
