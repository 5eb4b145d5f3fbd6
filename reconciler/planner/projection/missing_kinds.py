"""Kinds that an export must have left out, which its other objects give away.

kubectl prints nothing for a kind that was not asked for, just as for one that has no objects.
"""

from collections.abc import Iterable, Iterator

from reconciler.api import names
from reconciler.api.clusters import MemberCluster
from reconciler.api.hub import Hub
from reconciler.api.meta import FleetObject, Key, Ref
from reconciler.api.overrides import Override, OverrideSnapshot
from reconciler.api.placements import Placement
from reconciler.api.runs import Run
from reconciler.api.selectors import is_label_value
from reconciler.api.snapshots import UNSCHEDULED, Binding, PolicySnapshot, ResourceSnapshot

# In place of a placement: every placement suffers.
EVERY = Ref("", "")


class MissingKinds(dict[Ref, dict[str, str]]):
    """For each placement, the kinds that are missing, each with the evidence."""

    def affect(self, placement: Ref) -> bool:
        """Whether the export lacks a kind without which the placement cannot be judged."""
        return EVERY in self or placement in self


def missing_kinds(hub: Hub) -> MissingKinds:
    missing = MissingKinds()
    for placement, kind, evidence in _Evidence(hub).all():
        if hub.listed_kinds is None or kind not in hub.listed_kinds:
            missing.setdefault(placement, {}).setdefault(kind, evidence)
    return missing


def add_missing_namespaces(missing: MissingKinds, hub: Hub, in_git: Iterable[Key]) -> None:
    """Adds the namespaced placements, if the export lacks the namespaces that clusters report."""
    if hub.facts.lacks_namespaces:
        for key in sorted({*in_git, *map(Placement.key_for, hub.placements)}):
            if key.kind == Placement.NAMESPACED_KIND:
                missing.setdefault(key.ref, {})["namespaces of clusters"] = f"{key} is scheduled by them"


class _Evidence:
    def __init__(self, hub: Hub):
        self.hub = hub
        tables: dict[type[FleetObject], Iterable[Ref]] = {
            Placement: hub.placements,
            PolicySnapshot: hub.policy_snapshots,
            ResourceSnapshot: hub.resource_snapshots,
            Binding: hub.bindings,
            Override: hub.overrides,
            OverrideSnapshot: hub.override_snapshots,
            Run: hub.runs,
        }
        self.present = {(type_, bool(ref.namespace)) for type_, table in tables.items() for ref in table}

    def all(self) -> Iterator[tuple[Ref, str, str]]:
        for placement, type_, like, evidence in (*self._of_placements(), *self._of_overrides(), *self._of_runs()):
            if (type_, bool(like.namespace)) not in self.present:
                yield placement, type_.key_for(like).kind, evidence
        if not self.hub.clusters:
            for ref, bindings in self.hub.bindings.items():
                if any(binding.spec.state != UNSCHEDULED for binding in bindings):
                    yield EVERY, MemberCluster.CLUSTER_KIND, f"{Placement.key_for(ref)} has bindings"

    def _of_placements(self) -> Iterator[tuple[Ref, type[FleetObject], Ref, str]]:
        hub = self.hub
        kinds = (Placement, PolicySnapshot, Binding, ResourceSnapshot)
        whole = {scope for scope in (False, True) if all((type_, scope) in self.present for type_ in kinds)}
        refs = hub.placements.keys() | hub.policy_snapshots.keys() | hub.bindings.keys()
        for ref in sorted(ref for ref in refs if bool(ref.namespace) not in whole):
            key, placement, bindings = Placement.key_for(ref), hub.placements.get(ref), hub.bindings.get(ref, ())
            snapshots = hub.policy_snapshots.get(ref, ())
            if snapshots:
                yield ref, Placement, ref, f"{snapshots[0].key} belongs to one"
            if placement and placement.deleting:
                continue
            conditions = placement.status.conditions if placement else ()
            if (placement and bindings) or any(held.reason.startswith("SchedulingPolicy") for held in conditions):
                yield ref, PolicySnapshot, ref, f"{key} has been scheduled"
            if any(each.selected for latest in snapshots if latest.is_latest for each in latest.status.decisions):
                yield ref, Binding, ref, f"{key} has picked clusters"
            if placement and any(binding.spec.resource_snapshot_name for binding in bindings):
                yield ref, ResourceSnapshot, ref, f"the bindings of {key} name one"

    def _of_overrides(self) -> Iterator[tuple[Ref, type[FleetObject], Ref, str]]:
        for ref, override in self.hub.overrides.items():
            if is_label_value(ref.name) and not override.deleting:
                yield EVERY, OverrideSnapshot, ref, f"the hub makes one for {override.key}"
        for ref, snapshot in self.hub.override_snapshots.items():
            yield EVERY, Override, ref, f"{snapshot.key} belongs to one"

    def _of_runs(self) -> Iterator[tuple[Ref, type[FleetObject], Ref, str]]:
        for ref, approval in self.hub.approvals.items():
            # One that was made by hand, ahead of its run, lacks the hub's label.
            if names.IS_LATEST_APPROVAL in approval.metadata.labels:
                yield EVERY, Run, ref, f"{approval.key} belongs to one"
        for ref, run in self.hub.runs.items():
            placement = self.hub.placements.get(run.placement)
            if run.status.resource_snapshot_index_used and placement and _made_before(placement, run):
                yield run.placement, ResourceSnapshot, ref, f"{run.key} uses one"


def _made_before(placement: Placement, run: Run) -> bool:
    """Whether the placement is older than the run. One that was made again has lost its older runs' snapshots."""
    made, used = placement.metadata.creation_timestamp, run.metadata.creation_timestamp
    return made is None or used is None or made <= used
