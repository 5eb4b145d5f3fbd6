"""Evictions that the hub may judge in the middle of a rolling update, and then judges otherwise."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from reconciler.api.evictions import Eviction
from reconciler.api.meta import Key, Ref
from reconciler.model.codes import finding
from reconciler.model.findings import Finding
from reconciler.model.members import Members, Rollout
from reconciler.model.words import join_truncated
from reconciler.planner.projection.evictions import apply_evictions, is_finished
from reconciler.planner.projection.projection import Projection


def eviction_findings(projection: Projection, members: Members) -> Iterator[Finding]:
    pending: dict[Ref, list[Eviction]] = {}
    for admitted in projection.admission.fleet.values():
        if isinstance(eviction := admitted.stored, Eviction) and not is_finished(eviction):
            pending.setdefault(Ref("", eviction.spec.placement_name), []).append(eviction)
    for ref, evictions in pending.items():
        placement = projection.hub.placements.get(ref)
        if placement and (rollout := members.rollouts.get(placement.key)):
            yield from _races(evictions, rollout, projection)


def _races(evictions: list[Eviction], rollout: Rollout, projection: Projection) -> Iterator[Finding]:
    evicted = projection.evicted.get(rollout.placement, {})
    waves = ({*wave.updated, *wave.removed} - {*wave.repaired} - evicted.keys() for wave in rollout.waves)
    down = max(waves, key=len, default=set()) | rollout.unready.keys() - evicted.keys()
    blocked = _blocked_without(down, evictions, rollout.placement, projection)
    reached = {cluster for wave in rollout.waves for cluster in (*wave.added, *wave.updated)}
    for eviction in evictions:
        key, cluster = eviction.key, eviction.spec.cluster_name
        fault = projection.eviction_faults.get(key)
        if fault is None and key in blocked:
            outcome = f"is blocked for good if it arrives while {join_truncated(sorted(down), 3)} cannot serve"
        elif fault and fault.code == "eviction-blocked" and cluster in reached:
            outcome = f"goes through, whatever the budget says, if it arrives while {cluster} is being updated"
        else:
            continue
        message = f"{rollout.by} has a rolling update to make, and {key} {outcome}"
        hint = "add the eviction in a later commit, when `reconciler status` shows no rolling update of the placement"
        yield finding("eviction-races-rollout", message, hint, projection.admission.at(key, "metadata", "name"), key)


def _blocked_without(down: set[str], evictions: list[Eviction], ref: Ref, projection: Projection) -> Collection[Key]:
    """The evictions that fail while these clusters' bindings have a new spec, for which nothing is reported yet."""
    hub = projection.hub.copy()
    hub.evictions.update((eviction.ref, eviction) for eviction in evictions)
    hub.bindings[ref] = tuple(
        replace(binding, metadata=replace(binding.metadata, generation=binding.metadata.generation + 1))
        if binding.spec.target_cluster in down
        else binding
        for binding in projection.bindings_for_clusters.get(ref, ())
    )
    faults = apply_evictions(hub, projection.rules, projection.missing_kinds.affect)[1]
    return [key for key, fault in faults.items() if down and fault.code == "eviction-blocked"]
