"""One pass of `reconcile`: find the commits to read, plan, and record the result."""

from reconciler.operations.reconcile.options import Options
from reconciler.operations.reconcile.outcome import Outcome
from reconciler.operations.reconcile.passes import reconcile_once

__all__ = ["Options", "Outcome", "reconcile_once"]
