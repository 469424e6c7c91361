"""Learn a distance from labels or pairs that are partly wrong, and find the wrong ones.

Names are imported on first use, which keeps ``noisymetric --help`` quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from noisymetric.learners.catalog import SAVEABLE as _ESTIMATORS

if TYPE_CHECKING:
    from noisymetric.audit import audit_labels, audit_pairs, audit_triplets, audit_votes
    from noisymetric.decisions.frames import apply_decisions
    from noisymetric.io.table import read_table
    from noisymetric.learners.classic.dml_eig import DMLEig
    from noisymetric.learners.classic.itml import ITML
    from noisymetric.learners.classic.kernel_lfda import KernelLFDA
    from noisymetric.learners.classic.kissme import KISSME
    from noisymetric.learners.classic.lfda import LFDA
    from noisymetric.learners.classic.lmnn import LMNN
    from noisymetric.learners.classic.mfa import MFA
    from noisymetric.learners.classic.nca import NCA
    from noisymetric.learners.classic.pcca import PCCA
    from noisymetric.learners.classic.svmml import SVMML
    from noisymetric.learners.classic.xqda import XQDA
    from noisymetric.learners.matching.matcher import Matcher
    from noisymetric.learners.persistence import load
    from noisymetric.learners.robust.adapter import EmbeddingAdapter
    from noisymetric.learners.robust.classifier import RobustMetricClassifier
    from noisymetric.learners.robust.latent_kissme import LatentKISSME
    from noisymetric.learners.robust.re_kissme import ReKISSME
    from noisymetric.learners.robust.robust_nca import RobustNCA
    from noisymetric.learners.robust.triplet_metric import TripletMetric
    from noisymetric.learners.table_encoder import TableEncoder
    from noisymetric.supervision.triplets import triplets_from_grades

__all__ = [
    "ITML",
    "KISSME",
    "LFDA",
    "LMNN",
    "MFA",
    "NCA",
    "PCCA",
    "SVMML",
    "XQDA",
    "DMLEig",
    "EmbeddingAdapter",
    "KernelLFDA",
    "LatentKISSME",
    "Matcher",
    "ReKISSME",
    "RobustMetricClassifier",
    "RobustNCA",
    "TableEncoder",
    "TripletMetric",
    "apply_decisions",
    "audit_labels",
    "audit_pairs",
    "audit_triplets",
    "audit_votes",
    "load",
    "read_table",
    "triplets_from_grades",
]

_HOMES = {
    "apply_decisions": "decisions.frames",
    "load": "learners.persistence",
    "read_table": "io.table",
    "audit_labels": "audit",
    "audit_pairs": "audit",
    "audit_triplets": "audit",
    "audit_votes": "audit",
    "triplets_from_grades": "supervision.triplets",
    **{name: f"learners.{method.module}" for name, method in _ESTIMATORS.items()},
}
_SUBPACKAGES = ("audit", "datasets", "evaluation", "images", "noise", "report", "workflows")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_SUBPACKAGES])
