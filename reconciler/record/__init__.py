"""The record of a plan: what the status files hold, and what happened between two of them."""

from reconciler.record.documents import Provenance
from reconciler.record.transitions import Transition

__all__ = ["Provenance", "Transition"]
