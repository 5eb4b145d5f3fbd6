"""Why the scheduler has picked a cluster or has not, and where the cluster stands in a run."""

from collections.abc import Iterator
from dataclasses import dataclass

from reconciler.api.clusters import MemberCluster
from reconciler.api.meta import Ref
from reconciler.api.policy import PICK_FIXED, PICK_N, ClusterTerm, Policy
from reconciler.api.quantities import parse_quantity
from reconciler.api.runs import ClusterUpdatingStatus, Stage
from reconciler.api.snapshots import UNSCHEDULED, Binding, Decision, PolicySnapshot, Score
from reconciler.model.findings import HubFault
from reconciler.model.outline import StageOutline
from reconciler.model.plan import Plan, RunPlan
from reconciler.model.words import count
from reconciler.planner.scheduler.bindings import stored_rank
from reconciler.planner.scheduler.cluster_affinity import COMPARISONS, NO_AFFINITY, term_scores
from reconciler.planner.scheduler.decisions import FILTERED, current_decisions, outscored
from reconciler.planner.scheduler.fleet import Fleet
from reconciler.planner.scheduler.plugins import run_filters
from reconciler.planner.scheduler.topology_spread import SPREAD_REFUSAL


@dataclass(frozen=True)
class SchedulingDecision:
    picked: bool
    reason: str
    policy_type: str | None = None
    # PickN only: as the scheduler stored them, or else as it would give them now.
    score: Score | None = None
    binding_state: str | None = None
    # A sentence each: the tests that it fails, where its points come from, and what keeps it.
    details: tuple[str, ...] = ()


def scheduling_decision(plan: Plan, placement: Ref, cluster: str) -> SchedulingDecision:
    hub = plan.projected
    if placement not in hub.placements:
        return SchedulingDecision(False, f"there is no placement {placement}")
    snapshot = next(iter(hub.latest_policy_snapshots(placement)), None)
    if snapshot is None:
        return SchedulingDecision(
            False, f"placement {placement} has no policy snapshot, so the scheduler does not see it"
        )
    fleet, policy = Fleet(hub.clusters, hub.taken_at, plan.settings.rules), snapshot.policy
    bindings = hub.bindings.get(placement, ())
    decision = current_decisions(snapshot, bindings, fleet).get(cluster) or Decision(
        cluster, False, "it is not in the fleet"
    )
    own = [binding for binding in bindings if binding.spec.target_cluster == cluster and not binding.deleting]

    details: list[str] = []
    if cluster in fleet.clusters:
        refusal = _refusal(snapshot, cluster, fleet)
        if refusal is None and not decision.selected:
            decision = _as_recorded(snapshot, cluster) or decision
        details += _about_refusal(policy, decision, refusal, fleet)
        if policy.type == PICK_N and decision.cluster_score:
            details += _about_score(policy, decision, bindings, fleet)
    if not decision.selected and any(binding.spec.state == UNSCHEDULED for binding in own):
        details.append("it was picked before, and keeps what it has until a rollout removes its binding")
    return SchedulingDecision(
        decision.selected,
        _reason(policy, decision),
        policy.type,
        decision.cluster_score if policy.type == PICK_N else None,
        own[0].spec.state if own else None,
        tuple(details),
    )


def _refusal(snapshot: PolicySnapshot, cluster: str, fleet: Fleet) -> str | None:
    """What the filters would say today."""
    if snapshot.policy.type == PICK_FIXED:
        return fleet.ineligible.get(cluster)
    try:
        return run_filters(snapshot, fleet).refusal(cluster)
    except HubFault:
        return None


def _as_recorded(snapshot: PolicySnapshot, cluster: str) -> Decision | None:
    """A loss on points or spread, as the cycle saw it. What the other filters say is better worked out anew."""
    stored = (each for each in snapshot.status.decisions if each.cluster_name == cluster and not each.selected)
    return next((decision for decision in stored if decision.cluster_score or SPREAD_REFUSAL in decision.reason), None)


def _reason(policy: Policy, decision: Decision) -> str:
    if decision.cluster_score and decision == outscored(decision.cluster_name, decision.cluster_score):
        return "it does not score high enough"
    if not decision.selected:
        return decision.reason.removeprefix(FILTERED)
    if policy.type == PICK_FIXED:
        return "the policy names it"
    passed = "it passed the policy's filters"
    return f"{passed} and ranked among the best" if policy.type == PICK_N else passed


def _about_refusal(policy: Policy, decision: Decision, refusal: str | None, fleet: Fleet) -> Iterator[str]:
    cluster = fleet.clusters[decision.cluster_name]
    if refusal and decision.selected:
        yield f"it stays because a picked cluster is not judged again, but a new policy could drop it: {refusal}"
    if refusal == NO_AFFINITY:
        for number, term in enumerate(policy.required_terms, 1):
            yield from (f"required term {number} {unmet}" for unmet in _unmet(term, cluster, fleet))


def _unmet(term: ClusterTerm, cluster: MemberCluster, fleet: Fleet) -> Iterator[str]:
    def has(key: str) -> str:
        return f"the cluster has {key}={cluster.labels[key]}" if key in cluster.labels else f"the cluster has no {key}"

    if selector := term.label_selector:
        for key, value in sorted((selector.match_labels or {}).items()):
            if cluster.labels.get(key) != value:
                yield f"needs label {key}={value}, and {has(key)}"
        for requirement in selector.match_expressions or ():
            if not requirement.matches(cluster.labels):
                values = f" ({', '.join(requirement.values)})" if requirement.values else ""
                yield f"needs label {requirement.key} {requirement.operator}{values}, and {has(requirement.key)}"
    for test in term.property_expressions:
        reading = fleet.readings(test.name).values.get(cluster.name)
        bound, compare = parse_quantity("".join(test.values[:1])), COMPARISONS.get(test.operator)
        if not (reading and bound and compare and compare(reading.exact, bound.exact)):
            reported = reading.text if reading else "no such quantity"
            yield f"needs {test.name} {test.operator} {', '.join(test.values)}, and the cluster reports {reported}"


def _about_score(policy: Policy, decision: Decision, bindings: tuple[Binding, ...], fleet: Fleet) -> Iterator[str]:
    cluster = decision.cluster_name
    try:
        points = [term.get(cluster, 0) for term in term_scores(policy, frozenset([cluster]), fleet)]
    except HubFault:
        points = []
    for number, (preferred, given) in enumerate(zip(policy.preferences, points, strict=False), 1):
        sorter = preferred.preference.property_sorter
        reading = fleet.readings(sorter.name).values.get(cluster) if sorter else None
        basis = f" ({sorter.name} is {reading.text if reading else 'not reported'})" if sorter else ""
        yield f"preferred term {number}, of weight {preferred.weight}, gives it {given} now{basis}"
    active = [binding for binding in bindings if binding.is_selected]
    held = [binding.spec.target_cluster for binding in active]
    for constraint in policy.topology_spread_constraints or ():
        key = constraint.topology_key
        if (domain := fleet.clusters[cluster].labels.get(key)) is None:
            yield f"it has no label {key}, so spreading over {key} neither favours nor refuses it"
        else:
            inside = len(fleet.domains(key)[domain].intersection(held))
            yield f"{key}={domain} holds {inside} of the {count(len(held), 'picked cluster')}"
    if not decision.selected:
        if ranks := [rank for rank in map(stored_rank, active) if rank[0]]:
            (topology, affinity), weakest = min(ranks)
            yield f"the weakest pick, {weakest}, had affinity {affinity} and topology spread {topology}"
        yield "spread counts first, then affinity, then the name that sorts last; a picked cluster is never displaced"


@dataclass(frozen=True)
class StagePosition:
    stage: StageOutline
    # Both count from 1.
    stage_number: int
    position: int
    stage_count: int
    # The label by whose number the stage orders its clusters. Without one it orders them by name.
    sorted_by: str | None
    progress: ClusterUpdatingStatus


def stage_position(run: RunPlan, cluster: str) -> StagePosition | None:
    strategy = run.status.staged_update_strategy_snapshot
    if run.outline is None or strategy is None:
        return None
    stages = zip(run.outline.stages, strategy.stages, run.status.stages_status or (), strict=False)
    for number, (stage, written, progress) in enumerate(stages, 1):
        if cluster in stage.clusters:
            index = stage.clusters.index(cluster)
            count = len(run.outline.stages)
            return StagePosition(stage, number, index + 1, count, written.sorting_label_key, progress.clusters[index])
    return None


def stages_matching(plan: Plan, run: RunPlan, cluster: str) -> tuple[str, ...]:
    member = plan.projected.clusters.get(cluster)
    if member is None:
        return ()
    return tuple(
        stage.name
        for stage in _stages(plan, run)
        if stage.label_selector
        and not any(stage.label_selector.faults())
        and stage.label_selector.matches(member.labels)
    )


def _stages(plan: Plan, run: RunPlan) -> tuple[Stage, ...]:
    """The stages of the run's strategy, of which an initialized run keeps its own copy."""
    if run.status.staged_update_strategy_snapshot:
        return run.status.staged_update_strategy_snapshot.stages
    strategy = plan.projected.strategies.get(run.run.strategy)
    return strategy.spec.stages if strategy else ()
