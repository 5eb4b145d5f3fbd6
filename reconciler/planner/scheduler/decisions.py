"""Cluster decisions in the hub's words, since it compares them as text, and the status that lists them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import islice

from msgspec.structs import replace

from reconciler.api import names
from reconciler.api.condition_types import SCHEDULED_CONDITION
from reconciler.api.meta import FALSE, TRUE, Condition, find
from reconciler.api.policy import PICK_FIXED, PICK_N
from reconciler.api.scalars import parse_integer
from reconciler.api.snapshots import Binding, Decision, PolicySnapshot, PolicySnapshotStatus, Score
from reconciler.model.findings import HubFault
from reconciler.planner.scheduler.fleet import Fleet
from reconciler.planner.scheduler.plugins import Ranking, run_filters

FILTERED = "ClusterUnschedulable, "
_MOST_DECISIONS, _MOST_UNSELECTED = 1000, 20
_FULL = "the placement has all the clusters it asks for"


def picked(cluster: str, score: Score | None) -> Decision:
    scores = f" {_scores(score)}" if score else ""
    reason = f'Successfully scheduled resources for placement in "{cluster}"{scores}: picked by scheduling policy'
    return Decision(cluster, True, reason, score)


def outscored(cluster: str, score: Score) -> Decision:
    return Decision(cluster, False, f'Cluster "{cluster}" does not score high enough {_scores(score)}', score)


@lru_cache(maxsize=1 << 14)
def filtered(cluster: str, why: str) -> Decision:
    return Decision(cluster, False, FILTERED + why)


def refusal_of_named(cluster: str, fleet: Fleet) -> Decision | None:
    """The decision against a cluster that PickFixed names, if it is unknown or not eligible."""
    if cluster not in fleet.names:
        return Decision(cluster, False, f'Specified cluster "{cluster}" is not found')
    why = fleet.ineligible.get(cluster)
    reason = f'Cluster "{cluster}" is not eligible for resource placement yet: {why}'
    return Decision(cluster, False, reason) if why else None


def held_by(binding: Binding) -> Decision:
    return binding.spec.cluster_decision or picked(binding.spec.target_cluster, None)


def _scores(score: Score) -> str:
    return f"(affinity score: {score.affinity_score}, topology spread score: {score.priority_score})"


def as_stored(held: Sequence[Decision], unselected: Iterable[Decision]) -> tuple[Decision, ...]:
    """The list of `newSchedulingDecisionsFromBindings`, which is capped.

    A refused cluster that holds a binding is listed once, yet uses a place for a refusal.
    """
    selected = held[:_MOST_DECISIONS]
    seen = {decision.cluster_name for decision in selected}
    places = min(_MOST_UNSELECTED, _MOST_DECISIONS - len(selected))
    return (*selected, *(decision for decision in islice(unselected, places) if decision.cluster_name not in seen))


def annotated_number(snapshot: PolicySnapshot, annotation: str) -> int:
    number = parse_integer(snapshot.metadata.annotations.get(annotation, ""))
    if number is None or number < 0:
        raise HubFault(
            "policy-snapshot-damaged",
            f"{snapshot.key} has no usable annotation {annotation}",
            "edit the placement's policy, so that the hub writes a new snapshot",
        )
    return number


def with_status(
    snapshot: PolicySnapshot, decisions: tuple[Decision, ...], found: int, fulfilled: bool, now: datetime
) -> PolicySnapshot:
    """The snapshot with this status: the same one if only the order of the decisions or the message would change."""
    old, generation = snapshot.status, annotated_number(snapshot, names.PLACEMENT_GENERATION)
    was = find(old.conditions, SCHEDULED_CONDITION)
    status = TRUE if fulfilled else FALSE
    condition = Condition(
        SCHEDULED_CONDITION,
        status,
        "SchedulingPolicyFulfilled" if fulfilled else "SchedulingPolicyUnfulfilled",
        f"the policy is {'met' if fulfilled else 'not met'}: found {found} cluster(s)",
        snapshot.metadata.generation,
        was.last_transition_time if was and was.status == status else now,
    )
    if (
        was is not None
        and (old.generation, replace(was, message=condition.message)) == (generation, condition)
        and (old.decisions == decisions or _by_cluster(old.decisions) == _by_cluster(decisions))
    ):
        return snapshot
    conditions = (*(condition for condition in old.conditions if condition is not was), condition)
    return replace(snapshot, status=PolicySnapshotStatus(generation, conditions, decisions))


def _by_cluster(decisions: tuple[Decision, ...]) -> tuple[int, dict[str, Decision]]:
    return len(decisions), {decision.cluster_name: decision for decision in decisions}


def current_decisions(snapshot: PolicySnapshot, bindings: Iterable[Binding], fleet: Fleet) -> dict[str, Decision]:
    """A decision for every cluster, given the bindings as they are.

    Nothing is picked or dropped: a cluster is selected if it holds a binding, whatever the filters would say today.
    """
    held = {binding.spec.target_cluster: held_by(binding) for binding in bindings if binding.is_selected}
    try:
        others = _by_name(snapshot, fleet) if snapshot.policy.type == PICK_FIXED else _by_rank(snapshot, held, fleet)
    except HubFault as fault:
        others = {name: Decision(name, False, f"scheduling aborts: {fault.message}") for name in fleet.clusters}
    return dict(sorted((others | held).items()))


def _by_name(snapshot: PolicySnapshot, fleet: Fleet) -> dict[str, Decision]:
    unnamed = {name: Decision(name, False, "the policy's clusterNames do not list it") for name in fleet.clusters}
    named = snapshot.policy.cluster_names or ()
    return unnamed | {name: refusal_of_named(name, fleet) or _waiting(name) for name in named}


def _by_rank(snapshot: PolicySnapshot, held: dict[str, Decision], fleet: Fleet) -> dict[str, Decision]:
    result = run_filters(snapshot, fleet)
    found = {
        name: filtered(name, why) if (why := result.refusal(name)) else _waiting(name)
        for name in fleet.clusters
        if name not in held
    }
    if snapshot.policy.type == PICK_N:
        ranking = Ranking(snapshot.policy, result.passed, held, fleet)
        satisfied = len(held) >= annotated_number(snapshot, names.NUMBER_OF_CLUSTERS)
        for name, why in ranking.refusals().items():
            full = Decision(name, False, f"{_FULL}, and one more here would have {why}")
            found[name] = full if satisfied else filtered(name, why)
        for rank in ranking.ranked():
            reason = f"it qualifies, but {_FULL}" if satisfied else found[rank.cluster].reason
            found[rank.cluster] = Decision(rank.cluster, False, reason, rank.score)
    return found


def _waiting(cluster: str) -> Decision:
    return Decision(cluster, False, "it qualifies, but the scheduler has not run since it began to")
