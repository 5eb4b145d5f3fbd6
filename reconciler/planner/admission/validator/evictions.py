"""Evictions and disruption budgets, by themselves and beside their placement."""

from collections.abc import Iterator

from reconciler.api.evictions import Budget, Eviction
from reconciler.api.placements import Placement
from reconciler.api.policy import PICK_ALL, PICK_FIXED
from reconciler.planner.admission.field_errors import Fault
from reconciler.planner.admission.validator.request import Request, immutable


def eviction_faults(request: Request[Eviction]) -> Iterator[Fault]:
    if request.old:
        old, new, hint = request.old.spec, request.new.spec, "an eviction happens once; add one with a new name"
        yield from immutable(("spec", "placementName"), old.placement_name, new.placement_name, hint)
        yield from immutable(("spec", "clusterName"), old.cluster_name, new.cluster_name, hint)


def budget_faults(request: Request[Budget]) -> Iterator[Fault]:
    if request.new.spec.max_unavailable is not None and request.new.spec.min_available is not None:
        message = "it has both maxUnavailable and minAvailable"
        yield Fault("refused-budget", ("spec", "maxUnavailable"), message, "keep one of the two")


def new_eviction_faults(placement: Placement) -> Iterator[Fault]:
    path = ("spec", "placementName")
    if placement.deleting:
        yield Fault("refused-eviction", path, f"placement {placement.name} is being deleted", "remove the eviction")
    elif placement.policy.type == PICK_FIXED:
        hint = "take the cluster out of the placement's clusterNames instead"
        yield Fault("refused-eviction", path, f"placement {placement.name} is PickFixed", hint)


def changed_budget_faults(budget: Budget, placement: Placement) -> Iterator[Fault]:
    if placement.policy.type != PICK_ALL:
        return
    because, hint = f"placement {placement.name} is PickAll", "use minAvailable with a number of clusters"
    if budget.spec.max_unavailable is not None:
        yield Fault("refused-budget", ("spec", "maxUnavailable"), f"{because}, which allows no maxUnavailable", hint)
    if isinstance(budget.spec.min_available, str):
        yield Fault("refused-budget", ("spec", "minAvailable"), f"{because}, which allows no percentage", hint)
