"""What clusters will receive, against what they have now, and when."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from reconciler.api.meta import Ref
from reconciler.api.runs import INITIALIZE, STOP
from reconciler.api.secrets import equal_but_for_masks
from reconciler.model.outline import Verdict
from reconciler.model.plan import ContentState, PlacementPlan, Plan, RunPlan
from reconciler.render.deliveries import Delivery, delivered, for_content, for_run
from reconciler.review.diffs import object_diffs
from reconciler.review.report import DiffGroup, Shipment

_NOTHING = Delivery((), None)
Deliveries = Mapping[str, Delivery]


@dataclass(frozen=True)
class _Step:
    """One way in which content reaches clusters."""

    when: Literal["by-run", "not-yet", "on-merge"]
    run: RunPlan | None
    deliveries: Deliveries

    @property
    def identity(self) -> object:
        return self.when, self.run and self.run.key


def unreleased(plan: Plan) -> tuple[Shipment, ...]:
    """Everything that git or the hub has and a cluster lacks."""
    runs = _live_runs(plan)
    return tuple(
        shipment
        for placement in _unsettled(plan, runs)
        for shipment in _shipments(plan, placement, _steps(plan, placement, runs.get(placement.key.ref, [])))
    )


def upcoming(plan: Plan) -> tuple[Shipment, ...]:
    """The same without what the hub's own runs are shipping already."""
    runs = _live_runs(plan)
    found: list[Shipment] = []
    for placement in _unsettled(plan, runs):
        steps = _steps(plan, placement, runs.get(placement.key.ref, []))
        found += _shipments(plan, placement, (s for s in steps if not (s.run and s.run.verdict is Verdict.HOLDS)))
    return tuple(found)


def changed_by_merging(before: Plan, after: Plan, placements: Iterable[Ref]) -> tuple[Shipment, ...]:
    """For the clusters that receive something else, or in another way, than they would on the base."""
    old_runs, new_runs = _live_runs(before), _live_runs(after)
    found: list[Shipment] = []
    for ref in sorted(after.placements.keys() & set(placements)):
        old_steps = _steps(before, before.placements[ref], old_runs.get(ref, [])) if ref in before.placements else []
        old = {step.identity: step for step in old_steps}
        steps = []
        for step in _steps(after, after.placements[ref], new_runs.get(ref, [])):
            was = old.get(step.identity)
            # Starting a run is when its content ships.
            same_way = was and _state(was.run, before) == _state(step.run, after)
            steps.append(
                _Step(step.when, step.run, _unlike(step.deliveries, was.deliveries if was and same_way else {}))
            )
        found += _shipments(after, after.placements[ref], steps)
    return tuple(found)


def _live_runs(plan: Plan) -> dict[Ref, list[RunPlan]]:
    runs: dict[Ref, list[RunPlan]] = {}
    for run in plan.runs.values():
        if run.verdict in (Verdict.READY, Verdict.HOLDS):
            runs.setdefault(run.run.placement, []).append(run)
    return runs


def _unsettled(plan: Plan, runs: Mapping[Ref, list[RunPlan]]) -> Iterator[PlacementPlan]:
    """Spares the rendering where names alone show that clusters have, or are getting, the newest content."""
    hub = plan.projected
    for ref, placement in plan.placements.items():
        newest = {each.name for each in hub.resource_snapshots.get(ref, ()) if each.is_latest}
        bindings = [each.spec for each in hub.bindings.get(ref, ())]
        if (
            ref in runs
            or placement.content.state in (ContentState.CHANGED, ContentState.FIRST)
            or hub.override_snapshots
            or len(bindings) != len(placement.clusters)
            or any(
                each.resource_snapshot_name not in newest
                or each.cluster_resource_override_snapshots
                or each.resource_override_snapshots
                for each in bindings
            )
        ):
            yield placement


def _steps(plan: Plan, placement: PlacementPlan, runs: list[RunPlan]) -> list[_Step]:
    if plan.export is None:
        return []
    hub, ref, scopes, rules = plan.projected, placement.key.ref, plan.admission.scopes, plan.settings.rules
    resources = placement.content.resources
    wanted = for_content(hub, ref, resources, placement.clusters, scopes, rules) if resources else {}
    if placement.content.state is ContentState.CHANGED and not resources:
        wanted = dict.fromkeys(placement.clusters, _NOTHING)
    if not placement.placement.is_external:
        return [_Step("on-merge", None, wanted)]
    steps = []
    for run in runs:
        shipped = for_run(hub, run.run, run.status, scopes, rules)
        emptied = dict.fromkeys(run.outline.emptied if run.outline else (), _NOTHING)
        steps.append(_Step("by-run", run, {**emptied, **shipped}))
        wanted = _unlike(wanted, shipped)
    return [*steps, _Step("not-yet", None, wanted)]


def _unlike(deliveries: Deliveries, others: Deliveries) -> dict[str, Delivery]:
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


def _alike(one: Delivery, other: Delivery) -> bool:
    if one.fault or other.fault:
        return str(one.fault) == str(other.fault)
    return one.resources == other.resources or equal_but_for_masks(one.resources, other.resources)


def _shipments(plan: Plan, placement: PlacementPlan, steps: Iterable[_Step]) -> Iterator[Shipment]:
    steps = [step for step in steps if step.deliveries]
    if not steps or plan.export is None:
        return
    now = delivered(plan.export, placement.key.ref, plan.admission.scopes, plan.settings.rules)
    for step in steps:
        if groups := _groups(now, step.deliveries):
            timing = _timing(step, plan) + ", to be compared and not applied" * placement.placement.reports_diff
            yield Shipment(placement.key, step.when, timing, groups, step.run.key if step.run else None)


def _groups(now: Deliveries, then: Deliveries) -> tuple[DiffGroup, ...]:
    by_inputs: dict[tuple[int, int], list[str]] = {}
    for cluster in then:
        by_inputs.setdefault((id(now.get(cluster)), id(then[cluster])), []).append(cluster)
    by_diff: dict[DiffGroup, list[str]] = {}
    for clusters in by_inputs.values():
        diff = _diff(now.get(clusters[0], _NOTHING), then[clusters[0]])
        if diff.objects or diff.unknown:
            by_diff.setdefault(diff, []).extend(clusters)
    groups = (replace(diff, clusters=tuple(sorted(clusters))) for diff, clusters in by_diff.items())
    return tuple(sorted(groups, key=lambda group: (not group.unknown, -len(group.clusters), group.clusters)))


def _diff(old: Delivery, new: Delivery) -> DiffGroup:
    if new.fault:
        return DiffGroup((), (), f"the hub cannot render it: {new.fault.message}")
    if old.fault:
        unknown = f"what they have now is unknown, so all counts as added: {old.fault.message}"
        return DiffGroup((), object_diffs((), new.resources), unknown, bool(new.resources))
    return DiffGroup((), object_diffs(old.resources, new.resources), whole=not (old.resources and new.resources))


def _state(run: RunPlan | None, plan: Plan) -> str | None:
    return run.run.spec.state if run and plan.settings.rules.run_state else None


def _timing(step: _Step, plan: Plan) -> str:
    if step.run is None:
        return "ships on merge, without stages" if step.when == "on-merge" else "does not ship until a run is added"
    pause = {INITIALIZE: ", once it is started", STOP: ", if it is resumed"}.get(_state(step.run, plan) or "", "")
    return f"ships by run {step.run.key.ref}{pause}"
