"""Which of these labels, votes or pair marks are wrong?"""

from noisymetric.audit.labels import audit_labels
from noisymetric.audit.pairs import audit_pairs
from noisymetric.audit.result import Audit
from noisymetric.audit.votes import audit_votes

__all__ = ["Audit", "audit_labels", "audit_pairs", "audit_votes"]
