"""Which of these labels or pair marks are wrong?"""

from noisymetric.audit.audits import Audit, audit_labels, audit_pairs

__all__ = ["Audit", "audit_labels", "audit_pairs"]
