"""Signs that a view of the hub is torn, or that it caught a controller between two writes."""

from collections.abc import Iterator

from reconciler.api import names
from reconciler.api.condition_types import INITIALIZED, SCHEDULED_CONDITION, SUCCEEDED
from reconciler.api.hub import Hub
from reconciler.api.meta import TRUE, Ref, is_current, status_of
from reconciler.api.placements import Placement
from reconciler.api.runs import Run
from reconciler.api.snapshots import UNSCHEDULED


def inconsistencies(hub: Hub) -> set[str]:
    """What does not fit together in a hub. The same words in two readings mean the same state."""
    found = {*_of_overrides(hub)}
    for placement in hub.placements.values():
        if not placement.deleting:
            subject = f"{placement.key} at generation {placement.metadata.generation}"
            found.update(f"{subject} {text}" for text in _of_placement(hub, placement))
    for run in hub.runs.values():
        conditions = run.status.conditions
        if status_of(conditions, INITIALIZED) == TRUE and status_of(conditions, SUCCEEDED) is None:
            found.update(f"{run.key} {text}" for text in _of_run(hub, run))
    return found


def _of_overrides(hub: Hub) -> Iterator[str]:
    latest = {
        snapshot.override: snapshot.spec.override_spec
        for snapshot in hub.override_snapshots.values()
        if snapshot.is_latest
    }
    for ref in hub.overrides.keys() | latest.keys():
        override = hub.overrides.get(ref)
        if override is None or latest.get(ref) != override.spec:
            yield f"override {ref} at generation {override and override.metadata.generation} differs from its snapshot"


def _active_clusters(hub: Hub, placement: Ref) -> set[str]:
    bindings = hub.bindings.get(placement, ())
    return {
        binding.spec.target_cluster
        for binding in bindings
        if binding.spec.state != UNSCHEDULED and not binding.deleting
    }


def _of_placement(hub: Hub, placement: Placement) -> Iterator[str]:
    policies = hub.latest_policy_snapshots(placement.ref)
    active = _active_clusters(hub, placement.ref)
    if len(policies) != 1:
        yield f"has {len(policies)} latest policy snapshots"
    elif policies[0].status.generation != placement.metadata.generation or not any(
        is_current(policies[0].status.conditions, SCHEDULED_CONDITION, policies[0].metadata.generation, status)
        for status in ("True", "False")
    ):
        yield "is not scheduled yet"
    else:
        selected = {decision.cluster_name for decision in policies[0].status.decisions if decision.selected}
        yield from (f"has a binding or a decision for {name}, but not both" for name in selected ^ active)
    yield from (f"is bound to {name}, which is no cluster" for name in active - hub.clusters.keys())

    contents = hub.resource_snapshots.get(placement.ref, ())
    masters = [snapshot for snapshot in contents if snapshot.is_master and snapshot.is_latest]
    if contents and len(masters) != 1:
        yield f"has {len(masters)} latest resource snapshots"
    for master in masters:
        parts = sum(snapshot.index == master.index for snapshot in contents)
        if str(parts) != master.metadata.annotations.get(names.NUMBER_OF_SNAPSHOTS):
            yield f"has {parts} parts of {master.name}"
    bound = {binding.spec.resource_snapshot_name for binding in hub.bindings.get(placement.ref, ())}
    yield from (f"lacks {name}" for name in bound - {"", *(snapshot.name for snapshot in contents)})


def _of_run(hub: Hub, run: Run) -> Iterator[str]:
    status = run.status
    latest = [snapshot.index for snapshot in hub.latest_policy_snapshots(run.placement)]
    if run.placement not in hub.placements:
        yield "has no placement"
    elif latest != [status.policy_snapshot_index_used]:
        yield f"uses policy snapshot {status.policy_snapshot_index_used}, and the latest is {latest}"
    staged = {name for stage in status.stages_status or () for name in stage.cluster_names}
    yield from (f"and its bindings differ on {name}" for name in staged ^ _active_clusters(hub, run.placement))
    index = run.snapshot_index(status)
    if index and all(snapshot.index != index for snapshot in hub.resource_snapshots.get(run.placement, ())):
        yield f"lacks resource snapshot {index}"
