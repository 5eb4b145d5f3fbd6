"""The ways in which a plan's content reaches clusters."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from reconciler.api.meta import Ref
from reconciler.api.overrides import OverrideSnapshot
from reconciler.api.secrets import equal_but_for_masks
from reconciler.model.findings import HubFault
from reconciler.model.outline import Verdict
from reconciler.model.plan import ContentState, Plan, RunPlan
from reconciler.planner.overrides.picking import OverridePicker, PickedOverrides
from reconciler.planner.overrides.rendering import RenderedResources
from reconciler.planner.overrides.works import render_content, render_run

Deliveries = Mapping[str, RenderedResources]

NOTHING = RenderedResources((), None)
UNKNOWN = RenderedResources(
    (), HubFault("content-unknown", "git has none of the workloads, and the hub no snapshot of them")
)


@dataclass(frozen=True)
class Step:
    when: Literal["by-run", "not-yet", "on-merge"]
    deliveries: Deliveries
    run: RunPlan | None = None


class Outlook:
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

    def wanted(self, ref: Ref) -> Deliveries:
        """The placement's content under today's overrides, for the clusters that it picks."""
        placement = self.plan.placements.get(ref)
        if placement is None:
            return {}
        content, clusters = placement.content, placement.clusters
        if content.resources:
            return render_content(self._hub, ref, content.resources, clusters, self._scopes, self._rules, self._picker)
        if content.state is ContentState.CHANGED:
            return dict.fromkeys(clusters, NOTHING)
        ships_blind = not (placement.on_hub or placement.placement.is_external)
        return dict.fromkeys(clusters, UNKNOWN) if ships_blind else {}

    def shipped(self, run: RunPlan) -> Deliveries:
        emptied = dict.fromkeys(run.outline.emptied if run.outline else (), NOTHING)
        shipped = render_run(self._hub, run.run, run.status, self._scopes, self._rules)
        is_known = run.snapshot_index and not any(not (each.resources or each.fault) for each in shipped.values())
        if not is_known and self.plan.placements[run.run.placement].content.state is ContentState.UNKNOWN:
            shipped = dict.fromkeys(shipped, UNKNOWN)
        return emptied | shipped

    def steps(self, ref: Ref) -> list[Step]:
        wanted = self.wanted(ref)
        if not self.plan.placements[ref].placement.is_external:
            return [Step("on-merge", wanted)]
        steps = [Step("by-run", self.shipped(run), run) for run in self.runs.get(ref, ())]
        for step in steps:
            wanted = unlike(wanted, step.deliveries)
        return [*steps, Step("not-yet", wanted)]

    def is_settled(self, ref: Ref) -> bool:
        """Whether names alone show that its clusters have the newest content, which spares rendering it."""
        placement, export = self.plan.placements[ref], self.plan.export
        if export is None:
            return True
        bindings = {each.spec.target_cluster: each.spec for each in export.bindings.get(ref, ()) if each.has_content}
        if ref in self.runs or placement.content.changed or bindings.keys() != set(placement.clusters):
            return False
        newest = {each.name for each in export.resource_snapshots.get(ref, ()) if each.is_latest}
        overrides = self.overrides(ref)
        if any(each is not export.override_snapshots.get(each.ref) for each in overrides):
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


def unlike(deliveries: Deliveries, others: Deliveries) -> Deliveries:
    """The clusters whose delivery is not the one in `others`. Many clusters share each, so each is compared once."""
    same: dict[tuple[int, int], bool] = {}
    found = {}
    for cluster, delivery in deliveries.items():
        other = others.get(cluster)
        pair = id(delivery), id(other)
        if pair not in same:
            same[pair] = other is not None and _alike(delivery, other)
        if not same[pair]:
            found[cluster] = delivery
    return found


def _alike(one: RenderedResources, other: RenderedResources) -> bool:
    if one.fault or other.fault:
        return str(one.fault) == str(other.fault)
    return one.resources == other.resources or equal_but_for_masks(one.resources, other.resources)
