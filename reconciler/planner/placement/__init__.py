"""Each placement after the change, with the status that the hub computes for it."""

from functools import partial

from reconciler.api.placements import Placement, PlacementStatus
from reconciler.model.plan import PlacementPlan
from reconciler.planner.placement.status import placement_status, with_invalid_selectors
from reconciler.planner.projection.projection import Projection


def plan_placement(placement: Placement, projection: Projection) -> PlacementPlan:
    ref = placement.ref
    policy = projection.policy_snapshot(ref)
    return PlacementPlan(
        placement,
        in_git=projection.admission.manifest(placement.key) is not None,
        on_hub=ref in projection.export.placements,
        policy_snapshot_index=policy.index if policy else None,
        fully_scheduled=policy is not None and policy.is_fully_scheduled,
        clusters=projection.clusters_of(ref),
        content=projection.contents[ref],
        compute_status=partial(_status, placement, projection),
    )


def _status(placement: Placement, projection: Projection) -> PlacementStatus:
    ref, rules = placement.ref, projection.rules
    resources = projection.contents[ref].resources
    fault = projection.invalid_selections.get(ref)
    if fault is None:
        return placement_status(placement, projection.hub, resources, rules)
    previous = projection.export.placements.get(ref)
    status = placement_status(previous, projection.export, resources, rules) if previous else PlacementStatus()
    return with_invalid_selectors(placement, status, fault.message)
