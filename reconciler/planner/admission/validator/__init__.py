"""The rules that a schema cannot state: the hub's CEL expressions and its webhooks."""

from collections.abc import Callable, Iterator
from typing import Any

from reconciler.api.clusters import MemberCluster
from reconciler.api.evictions import Budget, Eviction
from reconciler.api.meta import FleetObject
from reconciler.api.overrides import Override
from reconciler.api.placements import Placement
from reconciler.api.runs import Approval, Run, Strategy
from reconciler.planner.admission.field_errors import FieldError
from reconciler.planner.admission.validator import clusters, overrides, placements, runs
from reconciler.planner.admission.validator.request import AdmissionRequest

_VALIDATORS: dict[type[FleetObject], Callable[[AdmissionRequest[Any]], Iterator[FieldError]]] = {
    Placement: placements.validate_placement,
    Strategy: runs.validate_strategy,
    Run: runs.validate_run,
    Approval: runs.validate_approval,
    Override: overrides.validate_override,
    MemberCluster: clusters.validate_member_cluster,
    Eviction: placements.validate_eviction,
    Budget: placements.validate_budget,
}


def validate_object(request: AdmissionRequest[Any]) -> Iterator[FieldError]:
    """The errors that show in one object, and in its predecessor on the hub."""
    return _VALIDATORS[type(request.new)](request)
