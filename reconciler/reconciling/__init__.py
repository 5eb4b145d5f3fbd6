"""One pass of `reconcile`: find the commits to read, plan, and record the result."""

from reconciler.reconciling.options import Options
from reconciler.reconciling.outcome import Outcome
from reconciler.reconciling.passes import reconcile_once

__all__ = ["Options", "Outcome", "reconcile_once"]
