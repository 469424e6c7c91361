"""What the estimators that model wrong class labels expose."""

from typing import Any, ClassVar

from noisymetric.core.arrays import Floats, Ints
from noisymetric.noise.labels import wrong_share
from noisymetric.noise.transition import Posterior, Transition


class LabelNoiseMixin:
    """Keeps the posterior labels and the noise in compact form, and expands them on access."""

    _not_saved: ClassVar[tuple[str, ...]] = ("posterior_",)
    classes_: Any

    def _set_noise(self, posterior: Posterior, transition: Transition, given: Ints) -> None:
        self.posterior_ = posterior
        self.transition_ = transition.to_state()
        self.noise_rate_ = wrong_share(posterior, given)

    @property
    def label_proba_(self) -> Floats:
        """(n, c): P(true class | features, given label) of the training rows."""
        if hasattr(self, "transition_") and not hasattr(self, "posterior_"):
            raise AttributeError("label_proba_ describes training rows, so a model file omits it.")
        return self.posterior_.dense(len(self.classes_))

    @property
    def noise_matrix_(self) -> Floats:
        """(c, c): ``[true, given]`` is P(given | true), so rows sum to one."""
        return Transition.from_state(self.transition_).matrix
