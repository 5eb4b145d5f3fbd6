"""The rules that a schema cannot state: the hub's CEL expressions and its webhooks."""

from collections.abc import Callable, Iterator
from typing import Any

from reconciler.api.clusters import MemberCluster
from reconciler.api.evictions import Budget, Eviction
from reconciler.api.meta import FleetObject
from reconciler.api.overrides import Override
from reconciler.api.placements import Placement
from reconciler.api.runs import Approval, Run, Strategy
from reconciler.planner.admission.field_errors import Fault
from reconciler.planner.admission.validator import clusters, evictions, overrides, placements, runs
from reconciler.planner.admission.validator.request import Request

_RULES: dict[type[FleetObject], Callable[[Request[Any]], Iterator[Fault]]] = {
    Placement: placements.placement_faults,
    Strategy: runs.strategy_faults,
    Run: runs.run_faults,
    Approval: runs.approval_faults,
    Override: overrides.override_faults,
    MemberCluster: clusters.cluster_faults,
    Eviction: evictions.eviction_faults,
    Budget: evictions.budget_faults,
}


def rule_faults(request: Request[Any]) -> Iterator[Fault]:
    """The faults that show in one object, and in its predecessor on the hub."""
    return _RULES[type(request.new)](request)
