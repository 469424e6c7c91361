"""The parts that a model file may hold besides estimators. Each is a frozen dataclass.

Tags and field names are the file format, and never change; class names and modules may. A field
that is added later needs a default that gives older files their old answers.
"""

from noisymetric.columns.categories import CategoryCoder
from noisymetric.columns.column import Column
from noisymetric.columns.dates import DateCoder
from noisymetric.columns.ngrams import NgramCoder
from noisymetric.columns.numbers import BooleanCoder, NumberCoder, VectorCoder
from noisymetric.columns.pretrained import PretrainedCoder
from noisymetric.core.sparse import Projection
from noisymetric.engine.values.numbers import Cues, NumberModel
from noisymetric.engine.values.tags import TagModel
from noisymetric.learners.learned_space import LearnedSpace
from noisymetric.learners.matching.binding import Remembered
from noisymetric.learners.matching.evidence import Scale
from noisymetric.learners.matching.fields import TextField
from noisymetric.learners.matching.training import MatchWeights
from noisymetric.noise.numbers import Scale as NumberScale
from noisymetric.noise.numbers import Scatter
from noisymetric.noise.ratings import NearMisses
from noisymetric.noise.transition import Transition
from noisymetric.predict.bell import Bell
from noisymetric.predict.ensemble import Ensemble, Member, Usual
from noisymetric.predict.regressors import Blend, FittedKernels, FittedLinear
from noisymetric.predict.scorers.forest import FittedForest
from noisymetric.predict.scorers.gaussian import FittedGaussian
from noisymetric.predict.scorers.ridge import FittedRidge
from noisymetric.predict.scorers.vote import FittedVote
from noisymetric.predict.spaces import (
    RankSpace,
    SphereSpace,
    StandardSpace,
    StepSpace,
)

PARTS: dict[str, type] = {
    "ensemble": Ensemble,
    "member": Member,
    "usual": Usual,
    "bell": Bell,
    "gaussian-scorer": FittedGaussian,
    "ridge-scorer": FittedRidge,
    "forest-scorer": FittedForest,
    "vote-scorer": FittedVote,
    "standard-space": StandardSpace,
    "rank-space": RankSpace,
    "step-space": StepSpace,
    "sphere-space": SphereSpace,
    "learned-space": LearnedSpace,
    "blend": Blend,
    "linear-regressor": FittedLinear,
    "kernel-regressor": FittedKernels,
    "number-model": NumberModel,
    "number-scale": NumberScale,
    "number-scatter": Scatter,
    "number-cues": Cues,
    "tag-model": TagModel,
    "projection": Projection,
    "transition": Transition,
    "near-misses": NearMisses,
    "column": Column,
    "number-coder": NumberCoder,
    "boolean-coder": BooleanCoder,
    "vector-coder": VectorCoder,
    "category-coder": CategoryCoder,
    "date-coder": DateCoder,
    "ngram-coder": NgramCoder,
    "pretrained-coder": PretrainedCoder,
    "text-field": TextField,
    "similarity-scale": Scale,
    "match-weights": MatchWeights,
    "reviewed-pairs": Remembered,
}
