"""The one list of estimators, for the command line, model files, benchmarks and shared tests.

Classes are imported on demand, so that reading the list does not cost an import of scikit-learn.
"""

import difflib
from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Method:
    """An estimator: its name for ``--method``, where its class lives, and what it can do."""

    name: str
    class_name: str
    module: str
    pairs: bool = False
    """It has ``fit_pairs``."""
    robust: bool = False
    """It models wrong labels or marks."""
    embeds: bool = True
    """It has ``transform``."""
    triplets: bool = False
    """It has ``fit_triplets``."""
    numbers: bool = False
    """It learns from numbers or tags, and not from classes."""

    def load_class(self) -> Any:
        return getattr(import_module(f"noisymetric.learners.{self.module}"), self.class_name)

    def build(self, random_state: Any = None, **params: Any) -> Any:
        """A new estimator, seeded if it draws at random."""
        estimator = self.load_class()(**params)
        if "random_state" in estimator.get_params(deep=False):
            estimator.set_params(random_state=random_state)
        return estimator


_LEARNERS = (
    Method("latent-kissme", "LatentKISSME", "robust.latent_kissme", robust=True),
    Method("robust-nca", "RobustNCA", "robust.robust_nca", robust=True),
    Method("re-kissme", "ReKISSME", "robust.re_kissme", pairs=True, robust=True),
    Method("kissme", "KISSME", "classic.kissme", pairs=True),
    Method("nca", "NCA", "classic.nca"),
    Method("lmnn", "LMNN", "classic.lmnn"),
    Method("itml", "ITML", "classic.itml", pairs=True),
    Method("dml-eig", "DMLEig", "classic.dml_eig", pairs=True),
    Method("xqda", "XQDA", "classic.xqda"),
    Method("lfda", "LFDA", "classic.lfda"),
    Method("klfda", "KernelLFDA", "classic.kernel_lfda"),
    Method("mfa", "MFA", "classic.mfa"),
    Method("pcca", "PCCA", "classic.pcca", pairs=True),
    Method("svmml", "SVMML", "classic.svmml", pairs=True, embeds=False),
    Method("gmens", "GMEns", "classic.gmens", pairs=True),
    Method("rca", "RCA", "classic.rca", pairs=True),
    Method("dca", "DCA", "classic.dca", pairs=True),
    Method("mmc", "MMC", "classic.mmc", pairs=True),
    Method("sdml", "SDML", "classic.sdml", pairs=True),
    Method("lsml", "LSML", "classic.lsml", pairs=True),
    Method("scml", "SCML", "classic.scml", triplets=True),
)

LEARNERS = {method.name: method for method in _LEARNERS}
CLASSIFIER = Method("classifier", "RobustMetricClassifier", "robust.classifier", robust=True)
ADAPTER = Method("adapter", "EmbeddingAdapter", "robust.adapter", True, True, triplets=True)
TRIPLETS = Method("triplets", "TripletMetric", "robust.triplet_metric", robust=True, triplets=True)
MATCHER = Method("matcher", "Matcher", "matching.matcher", pairs=True, robust=True, embeds=False)
MLKR = Method("mlkr", "MLKR", "classic.mlkr", numbers=True)
METHODS = LEARNERS | {method.name: method for method in (ADAPTER, TRIPLETS, MATCHER, MLKR)}
"""What ``--method`` takes. The last four have a job of their own, and no place in the studies."""
REGRESSOR = Method("regressor", "RobustRegressor", "robust.regressor", robust=True, numbers=True)
TAGGER = Method("tagger", "RobustTagger", "robust.tagger", robust=True, numbers=True)
_ENCODER = Method("encoder", "TableEncoder", "table_encoder")
SAVEABLE = {
    method.class_name: method
    for method in (*METHODS.values(), CLASSIFIER, REGRESSOR, TAGGER, _ENCODER)
}


def find_method(name: str) -> Method:
    """By its own name or that of its class, in any case."""
    spellings = {method.class_name.casefold(): method for method in METHODS.values()} | METHODS
    if name.casefold() not in spellings:
        close = difflib.get_close_matches(name.casefold(), METHODS, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(METHODS)}."
        raise ValueError(f"There is no method {name!r}. {hint}")
    return spellings[name.casefold()]
