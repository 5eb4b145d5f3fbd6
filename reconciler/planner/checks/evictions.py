"""Evictions that the hub may judge in the middle of a rolling update, and then judges otherwise."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from reconciler.api.condition_types import AVAILABLE
from reconciler.api.evictions import Eviction
from reconciler.api.meta import TRUE, Condition, Key, Ref
from reconciler.api.snapshots import Binding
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
    blocked = _blocked(evictions, rollout.placement, projection, down) if down else ()
    # No budget protects a cluster while it fails.
    mended = {cluster for wave in rollout.waves for cluster in wave.repaired} - rollout.unready.keys()
    protected = _blocked(evictions, rollout.placement, projection, down - mended, mended) if mended else ()
    reached = {cluster for wave in rollout.waves for cluster in (*wave.added, *wave.updated)}
    for eviction in evictions:
        key, cluster = eviction.key, eviction.spec.cluster_name
        fault = projection.eviction_faults.get(key)
        if fault is None and key in blocked:
            outcome = f"is blocked for good if it arrives while {join_truncated(sorted(down), 3)} cannot serve"
        elif fault is None and key in protected:
            outcome = f"can be blocked for good once that has mended {join_truncated(sorted(mended), 3)}"
        elif fault and fault.code == "eviction-blocked" and cluster in reached:
            outcome = f"goes through, whatever the budget says, if it arrives while {cluster} is being updated"
        else:
            continue
        message = f"{rollout.by} has a rolling update to make, and {key} {outcome}"
        hint = "add the eviction in a later commit, when `reconciler status` shows no rolling update of the placement"
        yield finding("eviction-races-rollout", message, hint, projection.admission.at(key, "metadata", "name"), key)


def _blocked(
    evictions: list[Eviction], ref: Ref, projection: Projection, down: Collection[str], mended: Collection[str] = ()
) -> Collection[Key]:
    """The evictions that fail while some clusters are being updated, and others have become available."""

    def meanwhile(binding: Binding) -> Binding:
        cluster, generation = binding.spec.target_cluster, binding.metadata.generation
        if cluster in down:
            # Nothing is reported yet for its new spec.
            return replace(binding, metadata=replace(binding.metadata, generation=generation + 1))
        if cluster in mended:
            available = Condition(AVAILABLE, TRUE, observed_generation=generation)
            return replace(binding, status=replace(binding.status, conditions=(available,)))
        return binding

    hub = projection.hub.copy()
    hub.evictions.update((eviction.ref, eviction) for eviction in evictions)
    hub.bindings[ref] = tuple(map(meanwhile, projection.bindings_for_clusters.get(ref, ())))
    faults = apply_evictions(hub, projection.rules, projection.missing_kinds.affect)[1]
    return [key for key, fault in faults.items() if fault.code == "eviction-blocked"]
