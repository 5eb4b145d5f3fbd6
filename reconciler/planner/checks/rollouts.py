"""Rolling updates that do not get through, and changes that go round their limits or round a run's stages."""

from collections.abc import Iterator

from reconciler.api.condition_types import ROLLOUT_STARTED
from reconciler.api.meta import FALSE, Key, key_of, status_of
from reconciler.api.overrides import Override
from reconciler.api.placements import Placement
from reconciler.model.codes import finding
from reconciler.model.findings import Finding, Severity
from reconciler.model.members import Health, Members, Obstacle, Refusal, Rollout, Stall
from reconciler.model.rolling import why_stalled
from reconciler.model.words import count, join_truncated
from reconciler.planner.members.rolling import limits_of
from reconciler.planner.members.today import defaulted
from reconciler.planner.overrides.picking import placement_key_of
from reconciler.planner.projection import snapshots
from reconciler.planner.updaterun.controller import UpdateRuns

_LIMITS = ("spec", "strategy", "rollingUpdate")
_APPLY = ("spec", "strategy", "applyStrategy")


def rollout_findings(runs: UpdateRuns, members: Members) -> Iterator[Finding]:
    for rollout in members.rollouts.values():
        # A run's waits tell of its own. A fault has its own finding, and so has a controller that sleeps.
        if rollout.stall and rollout.limits and rollout.stall.obstacle not in (Obstacle.FAULT, Obstacle.ASLEEP):
            yield _stall(rollout, rollout.stall, runs, members)
    for ref, new in runs.hub.placements.items():
        old = runs.projection.export.placements.get(ref)
        if old and not old.is_external and new.is_external:
            yield from _unstaged(old, new, runs)
        elif old and not new.is_external and defaulted(old.apply_strategy) != defaulted(new.apply_strategy):
            yield from _apply_strategy(old, new, runs)
        if new.reports_diff and old and runs.projection.contents[ref].changed:
            yield _only_compared(new, runs)


def _stall(rollout: Rollout, stall: Stall, runs: UpdateRuns, members: Members) -> Finding:
    key = rollout.by
    path, hint = {
        Obstacle.NO_ROOM: ((*_LIMITS, "maxSurge"), "raise maxSurge, so that it adds a cluster before it removes one"),
        Obstacle.NONE_UNAVAILABLE: ((*_LIMITS, "maxUnavailable"), "raise maxUnavailable to 1 or more"),
        Obstacle.SHORT: (("spec", "policy"), "ask for no more clusters than it can pick, or raise maxUnavailable"),
    }.get(stall.obstacle) or ((*_LIMITS, "maxUnavailable"), f"{_remedy(rollout, members)}, or raise maxUnavailable")
    # So does any export that is taken while a wave starts up.
    is_passing = set(stall.unready.values()) == {Health.NOT_AVAILABLE} and not rollout.waves
    is_note = is_passing and stall.obstacle is Obstacle.UNREADY and _is_as_exported(key, runs)
    waiting = f"{count(len(stall.waiting), 'cluster')} ({join_truncated(stall.waiting, 4)})"
    how = f"halts after {count(len(rollout.waves), 'wave')}" if rollout.waves else "does not start"
    message = f"the rolling update of {key} {how}, and never reaches {waiting}: {why_stalled(rollout)}"
    at = runs.locator.edit_in(key, *path)
    return finding("rollout-stalls", message, hint, at, key, Severity.NOTE if is_note else None)


def _remedy(rollout: Rollout, members: Members) -> str:
    """For the first of the clusters that hold it up."""
    for cluster, health in list(rollout.unready.items())[:1]:
        if health is Health.SILENT:
            return f"reconnect the member agent of {cluster}"
        for failure in members.failures_on(cluster) if health is Health.NOT_APPLIED else ():
            if failure.work.placement == rollout.placement:
                if failure.why is Refusal.DRIFTED:
                    return f"undo the edit of {failure.object} on {cluster}, or set `whenToApply: Always`"
                if failure.why is Refusal.NOT_TAKEN_OVER:
                    return f"delete {failure.object} on {cluster}, or set `whenToTakeOver: Always`"
                return f"mend what keeps {failure.object} from applying on {cluster}"
    return "ship a version that works, which failed clusters get outside the limits"


def _is_as_exported(placement: Key, runs: UpdateRuns) -> bool:
    projection = runs.projection
    return not (
        projection.was_cut(placement.ref) or placement.ref in projection.schedulings or projection.changed_overrides
    )


def _unstaged(old: Placement, new: Placement, runs: UpdateRuns) -> Iterator[Finding]:
    """What may reach the hub while the placement still rolls out by itself."""
    projection, ref = runs.projection, new.ref
    content = projection.contents[ref]
    changed = list(content.changed)
    if old.spec.resource_selectors != new.spec.resource_selectors:
        # What the selectors bring or drop arrives with the switch.
        held = set(map(key_of, snapshots.resources_in(projection.exported_master(ref), projection.export)))
        edited = held.intersection(map(key_of, content.resources)) | projection.desired.removed
        changed = [key for key in changed if key in edited]
    both = (*projection.export.override_snapshots.values(), *runs.hub.override_snapshots.values())
    overrides = {each.override for each in both if placement_key_of(each) == str(ref)} & projection.changed_overrides
    changed += map(Override.key_for, sorted(overrides))
    if changed and projection.export.filled(ref):
        what = join_truncated(changed, 3)
        message = f"the change to {what} may reach the hub before {new.key} is External, and then ships without stages"
        hint = "merge the switch to External by itself, and the rest when the hub has it"
        yield finding(
            "ships-without-stages", message, hint, runs.admission.at(new.key, "spec", "strategy", "type"), new.key
        )


def _apply_strategy(old: Placement, new: Placement, runs: UpdateRuns) -> Iterator[Finding]:
    filled = len(runs.projection.export.filled(new.ref))
    limit = limits_of(new, len(runs.projection.clusters_of(new.ref))).max_unavailable
    bindings = runs.projection.export.bindings.get(new.ref, ())
    is_behind = any(
        each.has_content and status_of(each.status.conditions, ROLLOUT_STARTED) == FALSE for each in bindings
    )
    if (filled > limit or is_behind) and not new.reports_diff:
        what = f"{new.key} starts to apply on" if old.reports_diff else f"the new apply strategy of {new.key} reaches"
        message = f"{what} {count(filled, 'cluster')} at once, outside maxUnavailable ({limit})"
        if is_behind:
            message += "; the updates that wait ship with it, unless a member applies it before the hub looks"
        hint = "to go cluster by cluster, first merge `type: External`; then change the apply strategy, and add a run"
        at, severity = runs.locator.edit_in(new.key, *_APPLY), None if old.reports_diff else Severity.NOTE
        yield finding("apply-strategy-at-once", message, hint, at, new.key, severity)


def _only_compared(placement: Placement, runs: UpdateRuns) -> Finding:
    key, changed = placement.key, runs.projection.contents[placement.ref].changed
    message = f"{key} only reports differences, so no cluster applies the change to {join_truncated(changed, 3)}"
    hint = "to apply it, set the apply strategy's type to ClientSideApply"
    return finding("only-compared", message, hint, runs.admission.at(key, *_APPLY, "type"), key)
