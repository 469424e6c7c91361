"""Which of these labels, votes, pair marks or triplets are wrong?"""

from noisymetric.audit.labels import audit_labels
from noisymetric.audit.pairs import audit_pairs
from noisymetric.audit.result import Audit
from noisymetric.audit.triplets import audit_triplets
from noisymetric.audit.votes import audit_votes

__all__ = ["Audit", "audit_labels", "audit_pairs", "audit_triplets", "audit_votes"]
