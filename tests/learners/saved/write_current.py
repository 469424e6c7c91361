"""Write a small model of each kind in the current format, and the results that it gives.

Run it with PYTHONPATH=tests, and only while that format is unreleased:
the files of a release are never regenerated.
"""

from pathlib import Path

import numpy as np
import scipy.sparse
from reference.records import marks, products
from reference.tables import mixed_table

from noisymetric import audit_pairs
from noisymetric.columns.column import Column
from noisymetric.columns.pretrained import PretrainedCoder
from noisymetric.core.archive import VERSION
from noisymetric.io.table import read_table
from noisymetric.learners.catalog import (
    ADAPTER,
    CLASSIFIER,
    LEARNERS,
    MLKR,
    REGRESSOR,
    TAGGER,
    TRIPLETS,
)
from noisymetric.learners.persistence import load
from noisymetric.noise import flip_labels

HERE = Path(__file__).parent


def write_table_model():
    """A column of each kind. The picture model is only named, so the answers go without it."""
    folder, (table, y) = HERE / f"v{VERSION}-table", mixed_table(24)
    folder.mkdir(exist_ok=True)
    table.to_csv(folder / "table.csv", index=False)
    table = read_table(folder / "table.csv")
    model = CLASSIFIER.build(0).fit(table, y)
    nothing = np.empty(0)
    coder = PretrainedCoder("picture", "facebook/dinov2-small", "main")
    model.encoder_.columns_.append(
        Column(["photo"], "picture", coder, nothing, nothing, 1.0, False)
    )
    model.save(folder / "model.npz")
    np.save(folder / "proba.npy", model.predict_proba(table))


def write_matcher():
    """Its first mark is reviewed, as what it is not."""
    folder, (records, _, entity) = HERE / f"v{VERSION}-matcher-reviewed", products(20)
    folder.mkdir(exist_ok=True)
    records = records.assign(zip=2000 + entity, sold=20200101 + entity)
    records.to_csv(folder / "records.csv", index=False)
    pairs, given, truth = marks(records, entity)
    reviewed = [not truth[0]] + [None] * (len(pairs) - 1)
    model = audit_pairs(records, pairs, given, reviewed=reviewed, random_state=0).model
    model.save(folder / "model.npz")
    model.match(records, threshold=0.01).to_csv(folder / "matches.csv", index=False)


def write_model_that_knows_strays():
    """The last ten rows are strays."""
    folder, rng, y = HERE / f"v{VERSION}-strays", np.random.default_rng(0), np.arange(120) % 3
    folder.mkdir(exist_ok=True)
    X = rng.normal(size=(120, 4)) + 5 * np.eye(4)[y]
    X[-10:] = 30 * rng.normal(size=(10, 4))
    CLASSIFIER.build(0).fit(X[:60], y[:60]).save(folder / "model.npz")
    np.savez(folder / "batch.npz", X=X[60:], y=y[60:])


def write_models_of_values():
    """The numbers are heaped at 0, and have a step that takes trees."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 3))
    numbers = (X[:, 2] > -1) * (20 + 3 * X[:, 0] + 5 * (X[:, 0] * X[:, 1] > 0) + rng.random(150))
    for method, y in (REGRESSOR, numbers), (TAGGER, rng.random((150, 3)) < X + X**2):
        (folder := HERE / f"v{VERSION}-{method.name}").mkdir(exist_ok=True)
        (model := method.build(0).fit(X[10:], y[10:])).save(folder / "model.npz")
        use = getattr(model, "predict_proba", None) or model.predict_interval
        np.savez(folder / "answers.npz", X=X[:10], answers=use(X[:10]), E=model.transform(X[:10]))


def main():
    rng = np.random.default_rng(0)
    y = np.arange(42) % 3
    X = rng.normal(size=(42, 4)) + 3 * np.eye(4)[y]
    X, X_new, y = X[:36], X[36:], flip_labels(y[:36], 0.15, random_state=0)
    models = {
        method.name: method.build(0)
        for method in (*LEARNERS.values(), ADAPTER, TRIPLETS, MLKR, CLASSIFIER)
    }
    models |= {f"{name}-rbf": LEARNERS[name].build(0, kernel="rbf") for name in ("mfa", "pcca")}
    models["classifier-ratings"] = CLASSIFIER.build(0, order=[1, 0, 2])
    folder, expected = HERE / f"v{VERSION}", {"X": X_new}
    folder.mkdir(exist_ok=True)
    for name, model in models.items():
        model.fit(X, y).save(folder / f"{name}.npz")
        use = getattr(model, "predict_proba", model.pairwise_distances)
        expected[name] = use(X_new)
        if hasattr(model, "noise_matrix_"):
            expected[f"{name}-noise"] = model.noise_matrix_
    # Sparse rows of any length: the file holds a projection and the sphere.
    stretched = np.pad(X * rng.lognormal(0, 2, (36, 1)), ((0, 0), (0, 600)))
    model = CLASSIFIER.build(0).fit(scipy.sparse.csr_array(stretched), y)
    model.save(folder / "classifier-sparse.npz")
    expected["classifier-sparse"] = model.predict_proba(np.pad(X_new, ((0, 0), (0, 600))))
    # A yes-or-no column: the file holds a forest and steps.
    model = CLASSIFIER.build(0).fit(np.column_stack([X[:, :3], X[:, 3] > 0]), y)
    model.save(folder / "classifier-table.npz")
    expected["classifier-table"] = model.predict_proba(X_new)
    # An upgraded model holds the vote, which is no longer trained.
    load(HERE / "v1" / "classifier.npz").save(folder / "classifier-upgraded.npz")
    expected["classifier-upgraded"] = load(HERE / "v1" / "classifier.npz").predict_proba(X_new)
    np.savez(HERE / f"v{VERSION}-expected.npz", **expected)


if __name__ == "__main__":
    main()
    write_table_model()
    write_matcher()
    write_model_that_knows_strays()
    write_models_of_values()
