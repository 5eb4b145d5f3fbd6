"""The hub at rest after a change: clusters first, then placements and overrides, then evictions."""

from collections.abc import Iterable

from msgspec.structs import replace

from reconciler.api import names
from reconciler.api.clusters import MemberCluster
from reconciler.api.hub import Hub
from reconciler.api.meta import Json, Key, Ref, current
from reconciler.api.overrides import OverrideSnapshot
from reconciler.api.placements import Placement
from reconciler.api.policy import PICK_ALL, PICK_N
from reconciler.api.snapshots import UNSCHEDULED, Binding, PolicySnapshot, ResourceSnapshot
from reconciler.model.findings import HubFault
from reconciler.model.plan import Content, ContentState
from reconciler.model.settings import Settings
from reconciler.project import evictions, snapshots
from reconciler.project.change import Change
from reconciler.project.clusters import cluster_changes
from reconciler.project.content.content import content_of
from reconciler.project.content.workloads import Workloads
from reconciler.project.gaps import EVERY, find_gaps
from reconciler.project.scheduler import Fleet, Scheduling, cycle_is_triggered, schedule
from reconciler.render.picking import read_group


def selected_clusters(bindings: Iterable[Binding]) -> set[str]:
    staying = (each.spec for each in bindings if each.metadata.deletion_timestamp is None)
    return {spec.target_cluster for spec in staying if spec.state != UNSCHEDULED}


class Projection:
    """`hub` is the result. The other attributes say how it came about, so that findings can name the cause."""

    def __init__(self, export: Hub, change: Change, settings: Settings):
        self.export, self.change, self.admission, self.settings = export, change, change.admission, settings
        self.rules = settings.rules
        self.hub = export.copy()
        self.gaps = find_gaps(export)
        self.workloads = Workloads(change, settings)
        self.cluster_changes = cluster_changes(export, change, self.rules)
        self.contents: dict[Ref, Content] = {}
        self.invalid_selections: dict[Ref, HubFault] = {}
        self.schedulings: dict[Ref, Scheduling] = {}
        # The placements whose picks depend on the properties of clusters that are new in git, with those clusters.
        self.uncertain: dict[Ref, tuple[str, ...]] = {}
        # For each placement, the evicted clusters and their evictions.
        self.evicted: dict[Ref, dict[str, Key]] = {}
        self.eviction_faults: dict[Key, HubFault] = {}
        self.changed_overrides: set[Ref] = set()
        self._clusters: dict[Ref, tuple[str, ...]] = {}

        self.fleet = self._apply_clusters()
        self._schedule_for_cluster_changes()
        self._apply_the_rest()
        self._snapshot_overrides()
        for placement in self.hub.placements.values():
            self._pass_over(placement)
        self._evict()

    def gaps_of(self, placement: Ref) -> dict[str, str]:
        return self.gaps.get(EVERY, {}) | self.gaps.get(placement, {})

    def policy_snapshot(self, placement: Ref) -> PolicySnapshot | None:
        return snapshots.newest(self.hub.policy_snapshots.get(placement, ()))

    def clusters_of(self, placement: Ref) -> tuple[str, ...]:
        """The clusters that it has picked in the end, in name order."""
        if placement not in self._clusters:
            self._clusters[placement] = tuple(sorted(selected_clusters(self.hub.bindings.get(placement, ()))))
        return self._clusters[placement]

    def newest_resources(self, placement: Ref) -> tuple[ResourceSnapshot | None, tuple[Json, ...]]:
        """The export's newest snapshot and what it holds. A run that needs a damaged one fails by itself."""
        family = self.export.resource_snapshots.get(placement, ())
        master = snapshots.newest_master(family)
        try:
            return master, read_group(master, family) if master else ()
        except HubFault:
            return master, ()

    def cut(self, placement: Placement) -> None:
        ref = placement.ref
        family = self.export.resource_snapshots.get(ref, ())
        self.hub.resource_snapshots[ref] = snapshots.cut_resource_snapshot(
            placement, family, self.contents[ref].resources, self.rules
        )

    def was_cut(self, placement: Ref) -> bool:
        return self.hub.resource_snapshots.get(placement) is not self.export.resource_snapshots.get(placement)

    def _apply_clusters(self) -> Fleet:
        for name, (_, new) in self.cluster_changes.items():
            if new:
                self.hub.clusters[name] = new
            else:
                del self.hub.clusters[name]
        return Fleet(self.hub.clusters, self.hub.taken_at, self.rules)

    def _schedule_for_cluster_changes(self) -> None:
        changes = self.cluster_changes.values()
        one_left = any(new is None for _, new in changes)
        if one_left or any(new and cycle_is_triggered(old, new, self.hub.taken_at, self.rules) for old, new in changes):
            for ref, placement in self.hub.placements.items():
                snapshot = self.policy_snapshot(ref)
                has_room = snapshot and (snapshot.policy.type == PICK_ALL or not snapshot.is_fully_scheduled)
                if (one_left or has_room) and not placement.deleting:
                    self._schedule(ref)

    def _apply_the_rest(self) -> None:
        for admitted in self.admission.fleet.values():
            if not isinstance(admitted.stored, MemberCluster):
                self.hub.put(admitted.stored)
        going = (each.key for each in self.hub.placements.values() if each.deleting)
        for key in (*self.change.removed, *going):
            gone = self.hub.get(key)
            if isinstance(gone, Placement):
                for table in (self.hub.policy_snapshots, self.hub.resource_snapshots, self.hub.bindings):
                    table.pop(key.ref, None)
            if gone:
                self.hub.drop(key)

    def _snapshot_overrides(self) -> None:
        if EVERY in self.gaps:
            return
        families: dict[Ref, list[OverrideSnapshot]] = {ref: [] for ref in self.hub.overrides}
        for snapshot in self.export.override_snapshots.values():
            families.setdefault(snapshot.override, []).append(snapshot)
        for ref, old in families.items():
            override = self.hub.overrides.get(ref)
            new = snapshots.override_snapshots(override, old) if override else ()
            if new is not old and (new or old):
                self.changed_overrides.add(ref)
                for snapshot in old:
                    self.hub.drop(snapshot.key)
                for snapshot in new:
                    self.hub.put(snapshot)

    def _pass_over(self, placement: Placement) -> None:
        """The placement controller's pass, and the scheduler's if that starts it."""
        ref = placement.ref
        newest, held = self.newest_resources(ref)
        self.contents[ref] = Content(ContentState.UNKNOWN, held)
        if self.gaps and self.gaps_of(ref):
            return
        try:
            content = content_of(placement, newest, held, self.workloads, self.admission.scopes)
        except HubFault as fault:
            self.invalid_selections[ref] = fault
            return
        self.contents[ref] = content
        old = self.hub.policy_snapshots.get(ref, ())
        new = self.hub.policy_snapshots[ref] = snapshots.policy_snapshots(placement, old, self.rules)
        if new is not old or _awaits_scheduler(snapshots.newest(new)):
            self._schedule(ref)
        left_to_runs = placement.is_external and self.rules.runs_cut_resource_snapshots
        if not left_to_runs and (newest is None or content.changed):
            self.cut(placement)

    def _schedule(self, ref: Ref) -> None:
        snapshot, bindings = self.policy_snapshot(ref), self.hub.bindings.get(ref, ())
        if snapshot is None or (self.gaps and self.gaps_of(ref)):
            return
        result = self.schedulings[ref] = schedule(snapshot, bindings, self.fleet)
        family = self.hub.policy_snapshots[ref]
        self.hub.policy_snapshots[ref] = tuple(result.snapshot if each is snapshot else each for each in family)
        if result.bindings is not bindings:
            self.hub.bindings[ref] = result.bindings
        if result.properties_read and (unknown := self._unknown_candidates(result)):
            self.uncertain[ref] = unknown

    def _unknown_candidates(self, result: Scheduling) -> tuple[str, ...]:
        """The new clusters whose properties could change the picks. Under a sorter any could: it scales by all."""
        policy = result.snapshot.policy
        sorts = policy.type == PICK_N and any(each.preference.property_sorter for each in policy.preferences)
        new = {name for name, change in self.cluster_changes.items() if change.old is None}
        if not sorts:
            terms = (term for term in policy.required_terms if term.property_selector)
            new &= {name for term in terms for name in self.fleet.matching(term.label_selector)}
            new -= selected_clusters(result.bindings) | self.fleet.untolerated(policy.tolerations or ()).keys()
        return tuple(sorted(new))

    def _evict(self) -> None:
        for _, eviction in sorted(self.hub.evictions.items()):
            ref = Ref("", eviction.spec.placement_name)
            if evictions.is_finished(eviction) or self.gaps_of(ref):
                continue
            bindings = self.hub.bindings.get(ref, ())
            placement, budget = self.hub.placements.get(ref), self.hub.budgets.get(ref)
            outcome = evictions.evict(eviction, placement, bindings, budget, self.rules, self.hub.taken_at)
            self.hub.put(outcome.eviction)
            if outcome.fault:
                self.eviction_faults[eviction.key] = outcome.fault
            if outcome.deleted:
                self.evicted.setdefault(ref, {})[eviction.spec.cluster_name] = eviction.key
                # The next eviction finds this binding still there, and no longer available.
                self.hub.bindings[ref] = tuple(self._deleting(b) if b is outcome.deleted else b for b in bindings)
        for ref, clusters in self.evicted.items():
            bindings = self.hub.bindings[ref]
            self.hub.bindings[ref] = tuple(
                b for b in bindings if not (b.deleting and b.spec.target_cluster in clusters)
            )
            self._schedule(ref)

    def _deleting(self, binding: Binding) -> Binding:
        generation = binding.metadata.generation + 1
        metadata = replace(binding.metadata, generation=generation, deletion_timestamp=self.hub.taken_at)
        return replace(binding, metadata=metadata)


def _awaits_scheduler(snapshot: PolicySnapshot | None) -> bool:
    """The export caught the hub between the placement's pass and the scheduler's."""
    return snapshot is not None and (
        current(snapshot.status.conditions, "Scheduled", snapshot.metadata.generation) is None
        or str(snapshot.status.generation) != snapshot.metadata.annotations.get(names.PLACEMENT_GENERATION)
    )
