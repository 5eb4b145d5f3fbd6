"""What clusters will receive, against what they have now, and when."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from reconciler.analysis.review.diffs import object_diffs
from reconciler.analysis.review.report import Changes, DiffGroup, Shipment
from reconciler.api.meta import Ref
from reconciler.api.runs import INITIALIZE, STOP
from reconciler.model.outline import Verdict
from reconciler.model.plan import Plan, RunPlan
from reconciler.planner.members.rollouts import NOTHING, UNKNOWN, Deliveries, Outlook, Step, unlike
from reconciler.planner.overrides.rendering import RenderedResources
from reconciler.planner.overrides.works import render_bindings


def unreleased(plan: Plan, *, in_flight: bool = True) -> tuple[Shipment, ...]:
    """What git or the hub has and a cluster lacks. `in_flight` includes what the hub's runs are shipping already."""
    outlook = Outlook(plan)
    found: list[Shipment] = []
    for ref in plan.placements:
        if not outlook.is_settled(ref):
            steps = (s for s in outlook.steps(ref) if in_flight or not (s.run and s.run.verdict is Verdict.HOLDS))
            found += _shipments(plan, ref, steps)
    return tuple(found)


def shipped_by_run(plan: Plan, run: RunPlan) -> tuple[Shipment, ...]:
    """What one run changes on its clusters."""
    return tuple(_shipments(plan, run.run.placement, [Step("by-run", Outlook(plan).shipped(run), run)]))


def changed_by_merging(before: Plan, after: Plan, changes: Changes) -> tuple[Shipment, ...]:
    """For the clusters that receive something else, or in another way, than they would on the base."""
    old, new = Outlook(before), Outlook(after)
    concerned = {each.run.run.placement for each in changes.runs} | {each.key.ref for each in changes.placements}
    relabelled = {each.key.name for each in changes.objects if each.key.kind == "MemberCluster"}
    found: list[Shipment] = []
    for ref, placement in after.placements.items():
        if (
            ref in concerned
            or ref not in before.placements
            or placement.content.resources != before.placements[ref].content.resources
            or (overrides := new.overrides(ref)) != old.overrides(ref)
            or (overrides and not relabelled.isdisjoint(placement.clusters))
        ):
            steps = (replace(s, deliveries=unlike(s.deliveries, _on_base(s, ref, old, after))) for s in new.steps(ref))
            found += _shipments(after, ref, steps)
    return tuple(found)


def _on_base(step: Step, ref: Ref, old: Outlook, after: Plan) -> Deliveries:
    if step.run is None:
        was = old.plan.placements.get(ref)
        return old.wanted(ref) if was and was.placement.is_external == (step.when == "not-yet") else {}
    state = step.run.run.state(after.settings.rules)
    for run in old.runs.get(ref, ()):
        # Starting a run is what ships its content. Stopping one ships nothing new.
        if run.key == step.run.key and state in (STOP, run.run.state(old.plan.settings.rules)):
            return old.shipped(run)
    return {}


def _shipments(plan: Plan, ref: Ref, steps: Iterable[Step]) -> Iterator[Shipment]:
    steps = [step for step in steps if step.deliveries]
    if not steps or plan.export is None:
        return
    placement = plan.placements[ref]
    now = render_bindings(plan.export, ref, plan.admission.scopes, plan.settings.rules)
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
        diff = _diff(now.get(clusters[0], NOTHING), then[clusters[0]])
        if diff.objects or diff.unknown:
            by_diff.setdefault(diff, []).extend(clusters)
    groups = (replace(diff, clusters=tuple(sorted(clusters))) for diff, clusters in by_diff.items())
    return tuple(sorted(groups, key=lambda group: (not group.unknown, -len(group.clusters), group.clusters)))


def _diff(old: RenderedResources, new: RenderedResources) -> DiffGroup:
    if new.fault:
        why = "what they receive cannot be known" if new is UNKNOWN else "the hub cannot render it"
        return DiffGroup((), (), f"{why}: {new.fault.message}")
    if old.fault:
        unknown = f"what they have now is unknown, so all counts as added: {old.fault.message}"
        return DiffGroup((), object_diffs((), new.resources), unknown, bool(new.resources))
    return DiffGroup((), object_diffs(old.resources, new.resources), whole=not (old.resources and new.resources))


def _timing(step: Step, plan: Plan) -> str:
    if step.run is None:
        return "ships on merge, without stages" if step.when == "on-merge" else "does not ship until a run is added"
    pause = {INITIALIZE: ", once it is started", STOP: ", if it is resumed"}
    return f"ships by run {step.run.key.ref}{pause.get(step.run.run.state(plan.settings.rules), '')}"
