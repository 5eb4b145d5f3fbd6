"""The record of a plan: what the status files hold, and what happened between two of them."""

from reconciler.analysis.status.documents import Provenance
from reconciler.analysis.status.transitions import Transition

__all__ = ["Provenance", "Transition"]
