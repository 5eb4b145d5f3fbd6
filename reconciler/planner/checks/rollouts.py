"""Changes that the hub accepts and that members never get, cannot apply, or get by losing an object first."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

from reconciler.api.meta import Key, Ref
from reconciler.api.placements import Placement
from reconciler.model.codes import finding
from reconciler.model.findings import Finding, Severity
from reconciler.model.members import DATA_KINDS, Health, Members, Obstacle, Refusal, Rollout, StaleWorks, gravest_first
from reconciler.model.words import count, join_truncated
from reconciler.planner.updaterun.controller import UpdateRuns

Topic = TypeVar("Topic")
# The objects and the clusters that one finding is about.
Extent = tuple[set[Key], set[str]]

_NEW_SNAPSHOT = "edit any placed object, even by an annotation, so that the placement gets a new snapshot"


def rollout_findings(runs: UpdateRuns, members: Members) -> Iterator[Finding]:
    yield from _failures(runs, members)
    yield from _recreations(runs, members)
    yield from (_stale(stale, runs) for stale in members.stale)
    for rollout in members.rollouts.values():
        yield from _stall(rollout, runs)


def _failures(runs: UpdateRuns, members: Members) -> Iterator[Finding]:
    """Those of which the members' API servers are not the judges."""
    found: dict[tuple[Ref, str, str, str], Extent] = {}
    for failure, clusters in members.failures.items():
        if failure.missing:
            code = "member-lacks-namespace" if failure.why is Refusal.NO_NAMESPACE else "member-lacks-crd"
            why, hint = f"{failure.missing} is not there", f"place {failure.missing} on them, or do not pick them"
        elif failure.why is Refusal.OWNED:
            code, why = "object-has-owner", f"the owner is {failure.rival or 'something else'}"
            hint = "let one placement or envelope carry each object to a cluster"
        elif failure.why is Refusal.NOT_TAKEN_OVER:
            code, why = "object-has-owner", "whenToTakeOver forbids taking over what is there"
            hint = "set `whenToTakeOver: Always`, or delete the object on the member"
        else:
            continue
        objects, where = found.setdefault((failure.work.placement, code, why, hint), (set(), set()))
        objects.add(failure.object)
        where.update(clusters)
    for (ref, code, why, hint), what, on in _worded(found):
        key = Placement.key_for(ref)
        message = f"{key} fails to apply {what} on {on}: {why}"
        yield finding(code, message, hint, runs.locator.edit_in(key, "spec"), key)


def _recreations(runs: UpdateRuns, members: Members) -> Iterator[Finding]:
    """Of objects without data that move to another Work. The others are harm."""
    found: dict[tuple[Key, str], Extent] = {}
    for loss, clusters in members.losses.items():
        if loss.remade_by not in (None, loss.work) and not loss.taken_by and loss.object.kind not in DATA_KINDS:
            objects, where = found.setdefault((loss.cause, f"{loss.work} to {loss.remade_by}"), (set(), set()))
            objects.add(loss.object)
            where.update(clusters)
    for (cause, move), what, on in _worded(found):
        message = f"moving {what} from {move} deletes and recreates it on {on}"
        hint = "a member deletes what leaves a Work before another can have it; if that gap hurts, keep it where it is"
        yield finding("object-recreated", message, hint, runs.admission.at(cause), cause)


def _worded(found: Mapping[Topic, Extent]) -> Iterator[tuple[Topic, str, str]]:
    for topic, (objects, clusters) in found.items():
        yield topic, join_truncated(sorted(objects, key=gravest_first), 3), join_truncated(sorted(clusters))


def _stale(stale: StaleWorks, runs: UpdateRuns) -> Finding:
    key = stale.run or Placement.key_for(stale.placement)
    who = f"run {stale.run.ref}" if stale.run else key
    message = (
        f"{who} leaves {join_truncated(stale.objects, 3)} as it is on {join_truncated(stale.clusters)}, though "
        "overrides now give another result there: the hub rewrites a Work only when a snapshot's name changes"
    )
    return finding("work-not-rewritten", message, _NEW_SNAPSHOT, runs.admission.at(key), key)


def _stall(rollout: Rollout, runs: UpdateRuns) -> Iterator[Finding]:
    """A run's waits tell of its own, and a fault has its own finding."""
    stall, limits, key = rollout.stall, rollout.limits, rollout.by
    if stall is None or limits is None or stall.obstacle is Obstacle.FAULT:
        return
    waiting = f"{count(len(stall.waiting), 'cluster')} ({join_truncated(stall.waiting, 4)})"
    if stall.obstacle is Obstacle.ASLEEP:
        message = f"nothing starts the rollout of the overrides of {key} to {waiting}, until some later change"
        hint = f"name the placement in each override's spec.placement. After a relabel, {_NEW_SNAPSHOT}"
        yield finding("rollout-not-triggered", message, hint, runs.admission.at(key), key)
        return
    unready = join_truncated(
        [f"{cluster} is {health.replace('-', ' ')}" for cluster, health in stall.unready.items()], 3
    )
    why, hint = {
        Obstacle.NO_ROOM: ("maxUnavailable and maxSurge are both 0", "raise one of them"),
        Obstacle.NONE_UNAVAILABLE: ("maxUnavailable is 0, and an update counts as unavailable", "raise it"),
        Obstacle.SHORT: (
            f"it has {limits.picked} of {limits.target} clusters, which uses up maxUnavailable",
            "ask for no more clusters than it can pick, or raise maxUnavailable",
        ),
    }.get(stall.obstacle, (f"{unready}, which uses up maxUnavailable", "mend those clusters, or raise maxUnavailable"))
    # So does any export that is taken while a wave starts up.
    is_passing = set(stall.unready.values()) == {Health.NOT_AVAILABLE} and not rollout.waves
    severity = (
        Severity.NOTE if is_passing and stall.obstacle is Obstacle.UNREADY and _is_as_exported(key, runs) else None
    )
    at = runs.locator.edit_in(key, "spec", "strategy")
    yield finding(
        "rollout-stalls", f"the rolling update of {key} never reaches {waiting}: {why}", hint, at, key, severity
    )


def _is_as_exported(placement: Key, runs: UpdateRuns) -> bool:
    projection = runs.projection
    return not (
        projection.was_cut(placement.ref) or placement.ref in projection.schedulings or projection.changed_overrides
    )
