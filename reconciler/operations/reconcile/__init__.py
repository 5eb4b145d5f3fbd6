"""One pass of `reconcile`: find the commits to read, plan, and record the result."""

from reconciler.operations.reconcile.options import Options
from reconciler.operations.reconcile.passes import reconcile_once
from reconciler.operations.reconcile.result import Outcome

__all__ = ["Options", "Outcome", "reconcile_once"]
