"""The hub at rest after a change: clusters first, then placements and overrides, then evictions."""

from copy import copy
from dataclasses import replace

from reconciler.api.clusters import MemberCluster
from reconciler.api.hub import Hub
from reconciler.api.meta import Json, Key, Ref
from reconciler.api.overrides import OverrideSnapshot
from reconciler.api.placements import Placement
from reconciler.api.policy import PICK_ALL, PICK_N
from reconciler.api.snapshots import PolicySnapshot, ResourceSnapshot, selected_clusters
from reconciler.model.desired_state import Change
from reconciler.model.findings import HubFault
from reconciler.model.plan import Content, ContentState
from reconciler.model.settings import Settings
from reconciler.planner.overrides.picking import read_group
from reconciler.planner.projection import snapshots
from reconciler.planner.projection.clusters import cluster_changes
from reconciler.planner.projection.evicting import Evicted, apply_evictions
from reconciler.planner.projection.missing_kinds import EVERY, add_namespace_gaps, find_gaps
from reconciler.planner.scheduler.eligibility import cycle_is_triggered
from reconciler.planner.scheduler.fleet import Fleet
from reconciler.planner.scheduler.framework import Scheduling, schedule
from reconciler.planner.selection.content import content_of
from reconciler.planner.selection.workloads import Workloads


class Projection:
    """`hub` is the result. The other attributes say how it came about, so that findings can name the cause."""

    def __init__(self, export: Hub, change: Change, settings: Settings):
        self.export, self.change, self.admission, self.settings = export, change, change.admission, settings
        self.rules = settings.rules
        self.hub = export.copy()
        self.gaps = find_gaps(export)
        if self.rules.namespace_affinity:
            add_namespace_gaps(self.gaps, export, self.admission.fleet)
        self.workloads = Workloads(change, settings)
        self.cluster_changes = cluster_changes(export, change, self.rules)
        self.new_clusters = [name for name, each in self.cluster_changes.items() if each.old is None]
        self.contents: dict[Ref, Content] = {}
        self.invalid_selections: dict[Ref, HubFault] = {}
        self.schedulings: dict[Ref, Scheduling] = {}
        # The placements whose picks depend on the properties of clusters that are new in git, with those clusters.
        self.uncertain: dict[Ref, tuple[str, ...]] = {}
        self.evicted: Evicted = {}
        self.eviction_faults: dict[Key, HubFault] = {}
        self.changed_overrides: set[Ref] = set()
        self._clusters: dict[Ref, tuple[str, ...]] = {}

        self.fleet = self._apply_clusters()
        self._schedule_for_cluster_changes()
        self._apply_other_objects()
        self._drop_deleted()
        self._snapshot_overrides()
        for placement in self.hub.placements.values():
            self._pass_over(placement)
        self._evict()

    def has_gaps(self, placement: Ref) -> bool:
        """Whether the export lacks a kind without which the placement cannot be judged."""
        return EVERY in self.gaps or placement in self.gaps

    def policy_snapshot(self, placement: Ref) -> PolicySnapshot | None:
        return snapshots.newest(self.hub.policy_snapshots.get(placement, ()))

    def clusters_of(self, placement: Ref) -> tuple[str, ...]:
        """The clusters that it has picked in the end, in name order."""
        if placement not in self._clusters:
            self._clusters[placement] = tuple(sorted(selected_clusters(self.hub.bindings.get(placement, ()))))
        return self._clusters[placement]

    def exported_master(self, placement: Ref) -> ResourceSnapshot | None:
        """The newest resource snapshot before the change."""
        return snapshots.newest_master(self.export.resource_snapshots.get(placement, ()))

    def resources_in(self, master: ResourceSnapshot | None) -> tuple[Json, ...]:
        """Of an exported snapshot. A damaged one counts as empty: a run that needs it fails by itself."""
        if master is None:
            return ()
        try:
            return read_group(master, self.export.resource_snapshots[master.placement])
        except HubFault:
            return ()

    def with_new_snapshot(self, placement: Placement) -> "Projection":
        """A copy in which the placement's content is its newest resource snapshot."""
        later = copy(self)
        later.hub = replace(self.hub, resource_snapshots=dict(self.hub.resource_snapshots))
        later._cut(placement)
        return later

    def _cut(self, placement: Placement) -> None:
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
        triggers = (cycle_is_triggered(old, new, self.hub.taken_at, self.rules) for old, new in changes if new)
        if not one_left and not any(triggers):
            return
        for ref, placement in self.hub.placements.items():
            snapshot = self.policy_snapshot(ref)
            has_room = snapshot and (snapshot.policy.type == PICK_ALL or not snapshot.is_fully_scheduled)
            if (one_left or has_room) and not placement.deleting:
                self._schedule(ref)

    def _apply_other_objects(self) -> None:
        for admitted in self.admission.fleet.values():
            if not isinstance(admitted.stored, MemberCluster):
                self.hub.put(admitted.stored)

    def _drop_deleted(self) -> None:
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
        newest = self.exported_master(ref)
        held = self.resources_in(newest)
        self.contents[ref] = Content(ContentState.UNKNOWN, held)
        if self.has_gaps(ref):
            return
        try:
            content = content_of(placement, newest, held, self.workloads, self.admission.scopes)
        except HubFault as fault:
            self.invalid_selections[ref] = fault
            return
        self.contents[ref] = content
        old = self.hub.policy_snapshots.get(ref, ())
        new = self.hub.policy_snapshots[ref] = snapshots.policy_snapshots(placement, old, self.rules)
        latest = snapshots.newest(new)
        if new is not old or (latest and latest.awaits_scheduler):
            self._schedule(ref)
        left_to_runs = placement.is_external and self.rules.runs_cut_resource_snapshots
        if not left_to_runs and (newest is None or content.changed):
            self._cut(placement)

    def _schedule(self, ref: Ref) -> None:
        snapshot, bindings = self.policy_snapshot(ref), self.hub.bindings.get(ref, ())
        if snapshot is None or self.has_gaps(ref):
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
        new = set(self.new_clusters)
        if not sorts:
            terms = (term for term in policy.required_terms if term.property_selector)
            new &= {name for term in terms for name in self.fleet.matching(term.label_selector)}
            new -= selected_clusters(result.bindings) | self.fleet.untolerated(policy.tolerations or ()).keys()
        return tuple(sorted(new))

    def _evict(self) -> None:
        self.evicted, self.eviction_faults = apply_evictions(self.hub, self.rules, self.has_gaps)
        for ref in self.evicted:
            self._schedule(ref)
