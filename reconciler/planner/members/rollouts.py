"""The ways in which a plan's content reaches clusters."""

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal, NamedTuple

from reconciler.api.meta import Key, Ref
from reconciler.api.overrides import OverrideSnapshot
from reconciler.api.placements import Placement
from reconciler.api.runs import STOP
from reconciler.api.secrets import equal_but_for_masks
from reconciler.model.findings import HubFault
from reconciler.model.outline import Verdict
from reconciler.model.plan import ContentState, Plan, RunPlan
from reconciler.planner.overrides.picking import OverridePicker, PickedOverrides
from reconciler.planner.overrides.rendering import RenderedResources
from reconciler.planner.overrides.works import render_bindings, render_content, render_run

ByCluster = Mapping[str, RenderedResources]

NOTHING = RenderedResources((), None)
UNKNOWN = RenderedResources(
    (), HubFault("content-unknown", "git has none of the workloads, and the hub no snapshot of them")
)


@dataclass(frozen=True)
class Rollout:
    """What a placement's clusters receive in one go."""

    placement: Placement
    when: Literal["by-run", "not-yet", "on-merge"]
    rendered: ByCluster
    run: RunPlan | None = None

    @property
    def run_key(self) -> Key | None:
        return self.run.key if self.run else None


class PendingRollouts:
    """The rollouts that a plan holds for each placement, rendered when they are asked for."""

    def __init__(self, plan: Plan):
        self.plan, self._hub = plan, plan.projected
        self._scopes, self._rules = plan.admission.scopes, plan.settings.rules
        self._picker = OverridePicker(self._hub, self._scopes, self._rules)
        # The runs that will ship something, by placement.
        self.runs: dict[Ref, list[RunPlan]] = {}
        for run in plan.staying_runs.values():
            if run.verdict in (Verdict.READY, Verdict.HOLDS) and not run.run.is_notice:
                self.runs.setdefault(run.run.placement, []).append(run)

    def overrides(self, ref: Ref) -> tuple[OverrideSnapshot, ...]:
        return self._picker.candidates(str(ref), self.plan.placements[ref].content.resources)

    def wanted(self, ref: Ref) -> ByCluster:
        """The placement's content under today's overrides, for the clusters that it picks."""
        placement = self.plan.placements[ref]
        content, clusters = placement.content, placement.clusters
        if content.resources:
            return render_content(self._hub, ref, content.resources, clusters, self._scopes, self._rules, self._picker)
        if content.state is ContentState.CHANGED:
            return dict.fromkeys(clusters, NOTHING)
        ships_blind = not (placement.on_hub or placement.placement.is_external)
        return dict.fromkeys(clusters, UNKNOWN) if ships_blind else {}

    def by_run(self, run: RunPlan) -> Rollout:
        placement = self.plan.placements[run.run.placement]
        emptied = dict.fromkeys(run.outline.emptied if run.outline else (), NOTHING)
        shipped = render_run(self._hub, run.run, run.status, self._scopes, self._rules)
        is_known = run.snapshot_index and not any(not (each.resources or each.fault) for each in shipped.values())
        if not is_known and placement.content.state is ContentState.UNKNOWN:
            shipped = dict.fromkeys(shipped, UNKNOWN)
        return Rollout(placement.placement, "by-run", emptied | shipped, run)

    def rollouts(self, ref: Ref) -> list[Rollout]:
        placement, wanted = self.plan.placements[ref].placement, self.wanted(ref)
        if not placement.is_external:
            return [Rollout(placement, "on-merge", wanted)]
        rollouts = [self.by_run(run) for run in self.runs.get(ref, ())]
        for rollout in rollouts:
            wanted = _unlike(wanted, rollout.rendered)
        return [*rollouts, Rollout(placement, "not-yet", wanted)]

    def is_settled(self, ref: Ref) -> bool:
        """Whether names alone show that its clusters have the newest content, which spares rendering it."""
        placement, export = self.plan.placements[ref], self.plan.export
        if export is None:
            return True
        bindings = {each.spec.target_cluster: each.spec for each in export.bindings.get(ref, ()) if each.has_content}
        if ref in self.runs or placement.content.changed or bindings.keys() != set(placement.clusters):
            return False
        newest = {snapshot.name for snapshot in export.resource_snapshots.get(ref, ()) if snapshot.is_latest}
        overrides = self.overrides(ref)
        if any(snapshot is not export.override_snapshots.get(snapshot.ref) for snapshot in overrides):
            return False
        try:
            return all(
                spec.resource_snapshot_name in newest
                and self._hub.clusters.get(name) is export.clusters.get(name)
                and self._picker.pick(overrides, name)
                == PickedOverrides(spec.cluster_resource_override_snapshots, spec.resource_override_snapshots)
                for name, spec in bindings.items()
            )
        except HubFault:
            return False


def unsettled_rollouts(plan: Plan, *, in_flight: bool) -> Iterator[Rollout]:
    """The rollouts that may bring a cluster something new. `in_flight` includes those of the hub's runs."""
    pending = PendingRollouts(plan)
    for ref in plan.placements:
        for rollout in () if pending.is_settled(ref) else pending.rollouts(ref):
            if in_flight or not (rollout.run and rollout.run.verdict is Verdict.HOLDS):
                yield rollout


def changed_rollouts(before: Plan, after: Plan, concerned: Set[Ref], relabelled: Set[str]) -> Iterator[Rollout]:
    """The merge's rollouts, with only the clusters to which the base's bring something else."""
    old, new = PendingRollouts(before), PendingRollouts(after)
    for ref, placement in after.placements.items():
        if (
            ref in concerned
            or ref not in before.placements
            or placement.content.resources != before.placements[ref].content.resources
            or (overrides := new.overrides(ref)) != old.overrides(ref)
            or (overrides and not relabelled.isdisjoint(placement.clusters))
        ):
            for rollout in new.rollouts(ref):
                yield replace(rollout, rendered=_unlike(rollout.rendered, _on_base(rollout, old, after)))


def _on_base(rollout: Rollout, old: PendingRollouts, after: Plan) -> ByCluster:
    ref = rollout.placement.ref
    if rollout.run is None:
        was = old.plan.placements.get(ref)
        return old.wanted(ref) if was and was.placement.is_external == rollout.placement.is_external else {}
    state = rollout.run.run.state(after.settings.rules)
    for run in old.runs.get(ref, ()):
        # Starting a run is what ships its content. Stopping one ships nothing new.
        if run.key == rollout.run.key and state in (STOP, run.run.state(old.plan.settings.rules)):
            return old.by_run(run).rendered
    return {}


def _unlike(rendered: ByCluster, others: ByCluster) -> ByCluster:
    """The clusters whose resources are not those in `others`. Many clusters share each, so each is compared once."""
    same: dict[tuple[int, int], bool] = {}
    found = {}
    for cluster, resources in rendered.items():
        other = others.get(cluster)
        pair = id(resources), id(other)
        if pair not in same:
            same[pair] = other is not None and _alike(resources, other)
        if not same[pair]:
            found[cluster] = resources
    return found


def _alike(one: RenderedResources, other: RenderedResources) -> bool:
    if one.fault or other.fault:
        return str(one.fault) == str(other.fault)
    return one.resources == other.resources or equal_but_for_masks(one.resources, other.resources)


class MemberUpdate(NamedTuple):
    """Clusters that go from the same resources to the same resources."""

    old: RenderedResources
    new: RenderedResources
    clusters: list[str]


def member_updates(plan: Plan, rollouts: Iterable[Rollout]) -> Iterator[tuple[Rollout, Iterable[MemberUpdate]]]:
    """Each rollout, with what it does to its clusters as the export has them."""
    if plan.export is None:
        return
    shipping = (rollout for rollout in rollouts if rollout.rendered)
    for ref, family in groupby(shipping, lambda rollout: rollout.placement.ref):
        now = render_bindings(plan.export, ref, plan.admission.scopes, plan.settings.rules)
        for rollout in family:
            updates: dict[tuple[int, int], MemberUpdate] = {}
            for cluster, new in rollout.rendered.items():
                old = now.get(cluster, NOTHING)
                if (pair := (id(old), id(new))) not in updates:
                    updates[pair] = MemberUpdate(old, new, [])
                updates[pair].clusters.append(cluster)
            yield rollout, updates.values()
