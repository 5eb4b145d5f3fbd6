"""The evictions that the hub has yet to judge, taken one after another."""

from collections.abc import Callable

from msgspec.structs import replace

from reconciler.api.hub import Hub
from reconciler.api.meta import Key, Ref
from reconciler.api.snapshots import Binding
from reconciler.api.versions import HubRules
from reconciler.model.findings import HubFault
from reconciler.planner.projection.evictions import evict, is_finished

# For each placement, the evicted clusters and their evictions.
Evicted = dict[Ref, dict[str, Key]]


def apply_evictions(hub: Hub, rules: HubRules, has_gaps: Callable[[Ref], bool]) -> tuple[Evicted, dict[Key, HubFault]]:
    """Writes their status into `hub` and takes the evicted bindings out. The faults are by eviction."""
    evicted: Evicted = {}
    faults: dict[Key, HubFault] = {}
    for _, eviction in sorted(hub.evictions.items()):
        ref = Ref("", eviction.spec.placement_name)
        if is_finished(eviction) or has_gaps(ref):
            continue
        bindings = hub.bindings.get(ref, ())
        outcome = evict(eviction, hub.placements.get(ref), bindings, hub.budgets.get(ref), rules, hub.taken_at)
        hub.put(outcome.eviction)
        if outcome.fault:
            faults[eviction.key] = outcome.fault
        if outcome.deleted:
            evicted.setdefault(ref, {})[eviction.spec.cluster_name] = eviction.key
            # The next eviction finds this binding still there, and no longer available.
            hub.bindings[ref] = tuple(_deleting(each, hub) if each is outcome.deleted else each for each in bindings)
    for ref, clusters in evicted.items():
        hub.bindings[ref] = tuple(
            each for each in hub.bindings[ref] if not (each.deleting and each.spec.target_cluster in clusters)
        )
    return evicted, faults


def _deleting(binding: Binding, hub: Hub) -> Binding:
    metadata = replace(binding.metadata, generation=binding.metadata.generation + 1, deletion_timestamp=hub.taken_at)
    return replace(binding, metadata=metadata)
