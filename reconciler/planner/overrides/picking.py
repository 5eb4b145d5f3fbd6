"""Picking: the override snapshots that the hub lists for a cluster."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from reconciler.api import names
from reconciler.api.hub import Hub
from reconciler.api.meta import Json, Key, Ref
from reconciler.api.overrides import Override, OverrideSnapshot
from reconciler.api.placements import NamespacedName
from reconciler.api.scalars import parse_integer
from reconciler.api.scopes import Scopes
from reconciler.api.snapshots import ResourceSnapshot
from reconciler.api.versions import HubRules
from reconciler.model.findings import HubFault
from reconciler.planner.overrides.envelopes import is_envelope, readable_entries
from reconciler.planner.overrides.targets import (
    Target,
    identify,
    is_object,
    namespace_of,
    rules_of,
    selected_by,
    targets_of,
)


class PickedOverrides(NamedTuple):
    """The names of the override snapshots that a binding or a run lists for one cluster."""

    cluster_scoped: tuple[str, ...] = ()
    namespaced: tuple[NamespacedName, ...] = ()

    def refs(self) -> tuple[Ref, ...]:
        """The snapshots, in the order in which they are applied."""
        cluster_scoped = (Ref("", name) for name in self.cluster_scoped)
        return (*cluster_scoped, *(Ref(ref.namespace, ref.name) for ref in self.namespaced))


def read_group(master: ResourceSnapshot, family: Iterable[ResourceSnapshot]) -> tuple[Json, ...]:
    """The resources of a master snapshot and of the parts that `family` has for it."""
    return tuple(resource for part in read_parts(master, family) for resource in part)


def read_parts(master: ResourceSnapshot, family: Iterable[ResourceSnapshot]) -> tuple[tuple[Json, ...], ...]:
    expected = parse_integer(master.metadata.annotations.get(names.NUMBER_OF_SNAPSHOTS, ""))
    another = "use another snapshot index"
    if expected is None or expected < 1:
        message = f"{master.key} has no usable annotation {names.NUMBER_OF_SNAPSHOTS}"
        raise HubFault("snapshot-count-invalid", message, another, master.key)
    parts = [part for part in family if expected > 1 and part.index == master.index and part.name != master.name]
    if 1 + len(parts) != expected:
        message = f"{master.key} is one of {expected} parts, but the hub finds {1 + len(parts)}"
        raise HubFault("snapshot-group-incomplete", message, f"export again, or {another}", master.key)
    parts.sort(key=lambda snapshot: parse_integer(snapshot.metadata.annotations.get(names.SNAPSHOT_SUBINDEX, "")) or 0)
    resources = tuple(snapshot.spec.selected_resources for snapshot in (master, *parts))
    if not all(is_object(resource) for part in resources for resource in part):
        message = f"{master.key} holds a resource without a kind"
        raise HubFault("snapshot-resource-unreadable", message, another, master.key)
    return resources


def placement_key_of(snapshot: OverrideSnapshot) -> str | None:
    """The key of the one placement that the override is for, if it names one."""
    placement = snapshot.spec.override_spec.placement
    if placement is None:
        return None
    return str(Ref(snapshot.metadata.namespace if placement.scope == "Namespaced" else "", placement.name))


def override_named_by(snapshot: Ref) -> Key:
    """The override of a snapshot, by the name OVERRIDE-INDEX, which is all that is left of a deleted one."""
    return Override.key_for(Ref(snapshot.namespace, snapshot.name.rpartition("-")[0]))


class _PickCache:
    """The picks among some candidates, shared by clusters that agree on the labels which their rules read."""

    def __init__(self, candidates: tuple[OverrideSnapshot, ...]):
        self.candidates = candidates
        self._rules = [(snapshot, rules_of(snapshot)) for snapshot in candidates]
        self._label_keys = tuple({key for _, rules in self._rules for rule in rules for key in rule.label_keys})
        self._picks: dict[tuple[str | None, ...], PickedOverrides] = {}

    def pick(self, labels: dict[str, str]) -> PickedOverrides:
        values = tuple(map(labels.get, self._label_keys))
        if values not in self._picks:
            picked = sorted(self._matching(labels))
            self._picks[values] = PickedOverrides(
                tuple(ref.name for ref in picked if not ref.namespace),
                tuple(NamespacedName(ref.name, ref.namespace) for ref in picked if ref.namespace),
            )
        return self._picks[values]

    def _matching(self, labels: dict[str, str]) -> Iterator[Ref]:
        for snapshot, rules in self._rules:
            if snapshot.spec.override_spec.policy is None:
                override = Override.key_for(snapshot.override)
                hint = "give it a policy with at least one rule, or remove it"
                raise HubFault("override-policy-missing", f"{override} has no policy", hint, override, ("spec",))
            if any(rule.matches(labels) for rule in rules):
                yield snapshot.ref


class OverridePicker:
    """The hub's latest override snapshots, indexed by what they select."""

    def __init__(self, hub: Hub, scopes: Scopes, rules: HubRules):
        self._clusters, self._scopes, self._rules = hub.clusters, scopes, rules
        self._by_target: dict[Target, list[OverrideSnapshot]] = {}
        self._cache = _PickCache(())
        latest = [snapshot for snapshot in hub.override_snapshots.values() if snapshot.is_latest]
        self.has_snapshots = bool(latest)
        for snapshot in latest:
            for target in selected_by(snapshot):
                self._by_target.setdefault(target, []).append(snapshot)

    def candidates(self, placement_key: str, resources: Sequence[Json]) -> tuple[OverrideSnapshot, ...]:
        """The snapshots for this placement that select one of these resources, in the hub's order.

        KubeFleet's `FetchAllMatchingOverridesForResourceSnapshot`.
        """
        selecting = self.selecting(resources)
        return tuple(snapshot for snapshot in selecting if placement_key_of(snapshot) in (None, placement_key))

    def selecting(self, resources: Sequence[Json]) -> tuple[OverrideSnapshot, ...]:
        """The snapshots that select one of these resources, whichever placement they name."""
        if not self._by_target:
            return ()
        targets = {target for resource in resources for target in self._targets(resource)}
        found = {snapshot.ref: snapshot for target in targets for snapshot in self._by_target.get(target, ())}
        return tuple(found[ref] for ref in sorted(found))

    def pick(self, candidates: tuple[OverrideSnapshot, ...], cluster_name: str) -> PickedOverrides:
        """The candidates with a rule for the cluster: `PickFromResourceMatchedOverridesForTargetCluster`."""
        if not candidates:
            return PickedOverrides()
        cluster = self._clusters.get(cluster_name)
        if cluster is None:
            message = f"overrides cannot be picked for cluster {cluster_name}, which has a binding but no MemberCluster"
            raise HubFault("override-cluster-missing", message, "wait until the scheduler has dropped the cluster")
        # Callers go through a placement's clusters with the same candidates.
        if self._cache.candidates is not candidates:
            self._cache = _PickCache(candidates)
        return self._cache.pick(cluster.metadata.labels)

    def _targets(self, resource: Json) -> Iterator[Target]:
        """All that a selector can name to reach the resource, or something in it if it is an envelope."""
        wrapper = identify(resource)
        if not (self._rules.overrides_reach_into_envelopes and is_envelope(resource, wrapper, self._rules)):
            yield from targets_of(wrapper, self._scopes)
            return
        if wrapper.namespace:
            yield namespace_of(wrapper)
        for entry in readable_entries(resource):
            reached = targets_of(entry, self._scopes, wrapped=True)
            # Of an entry, only its own name counts, and only if its scope is the envelope's.
            yield from (target for target in reached[-1:] if target.namespace == wrapper.namespace)
