"""The snapshots from which the hub writes Works."""

from reconciler.api.hub import Hub
from reconciler.api.meta import Json, Ref
from reconciler.api.overrides import OverrideSnapshot
from reconciler.api.placements import Placement
from reconciler.api.runs import Run, RunStatus
from reconciler.api.scalars import parse_integer
from reconciler.api.snapshots import ResourceSnapshot
from reconciler.model.findings import HubFault
from reconciler.planner.overrides.picking import override_named_by, read_parts


def shipped_by(hub: Hub, run: Run, status: RunStatus) -> tuple[Json, ...]:
    """The resources of the run's snapshot, before overrides. Raises HubFault."""
    written = run.snapshot_index(status)
    index = str(parse_integer(written))
    family = hub.resource_snapshots.get(run.placement, ())
    master = next((snapshot for snapshot in family if snapshot.is_master and snapshot.index == index), None)
    return _resources(master, written or "(none)", run.placement, hub)


def _resources(master: ResourceSnapshot | None, called: str, placement: Ref, hub: Hub) -> tuple[Json, ...]:
    return tuple(resource for part in parts_of(master, called, placement, hub) for resource in part)


def parts_of(master: ResourceSnapshot | None, called: str, placement: Ref, hub: Hub) -> tuple[tuple[Json, ...], ...]:
    if master is None:
        key = Placement.key_for(placement)
        hint = "start a run with a snapshot that exists; a higher revisionHistoryLimit keeps more of them"
        raise HubFault("resource-snapshot-gone", f"resource snapshot {called} of {key} is not on the hub", hint, key)
    return read_parts(master, hub.resource_snapshots[placement])


def override_snapshot(hub: Hub, ref: Ref) -> OverrideSnapshot:
    if ref not in hub.override_snapshots:
        message = f"{OverrideSnapshot.key_for(ref)} is listed for the cluster but is not on the hub"
        hint = "keep the override until the run has finished, or start a new run"
        raise HubFault("override-snapshot-gone", message, hint, override_named_by(ref))
    return hub.override_snapshots[ref]
