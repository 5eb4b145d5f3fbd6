"""The checks that the hub makes before each pass of an initialized run. The first that fails ends it for good."""

from collections.abc import Iterator

from reconciler.api.condition_types import PROGRESSING
from reconciler.api.hub import Hub
from reconciler.api.meta import FALSE, TRUE, Json, find, status_of, to_wire
from reconciler.api.placements import ApplyStrategy
from reconciler.api.runs import Run, Stage, StageUpdatingStatus, Strategy
from reconciler.api.versions import HubRules
from reconciler.model.findings import HubFault
from reconciler.model.outline import StageOutline, cluster_moves
from reconciler.model.words import join_truncated
from reconciler.planner.updaterun.faults import REPLACE, ClusterFault, damaged, member_fault
from reconciler.planner.updaterun.scheduled_placement import ScheduledPlacement
from reconciler.planner.updaterun.staging import max_concurrency, stage_clusters

_LATER = "make this change when the run has finished, or give the run up with `state: Stop`"


def validate(run: Run, scheduled: ScheduledPlacement, hub: Hub, rules: HubRules) -> Iterator[HubFault]:
    """Every fault that the hub's `validate` can find, in its order."""
    yield from scheduled.placement_faults
    if scheduled.placement is None:
        return
    yield from _apply_strategy_faults(run, scheduled)
    yield from scheduled.policy_faults
    yield from _policy_faults(run, scheduled)
    yield from scheduled.binding_faults
    if scheduled.has_clusters:
        yield from _stage_faults(run, scheduled, hub, rules)
        yield from _delete_stage_faults(run, scheduled)


def _apply_strategy_faults(run: Run, scheduled: ScheduledPlacement) -> Iterator[HubFault]:
    def fields(strategy: ApplyStrategy | None) -> Json:
        return to_wire(strategy.as_stored()) if strategy else {}

    old, new = fields(run.status.applied_strategy), fields(scheduled.apply_strategy)
    if old != new and scheduled.placement:
        changed = [name for name in sorted(old.keys() | new.keys()) if old.get(name) != new.get(name)]
        changed.sort(key=lambda name: name not in old or name not in new)
        what = ", ".join(f"{name} from {old.get(name, 'unset')} to {new.get(name, 'unset')}" for name in changed)
        key = scheduled.placement.key
        message = f"the apply strategy of {key} changed: {what}"
        yield HubFault(
            "apply-strategy-changed", message, _LATER, key, ("spec", "strategy", "applyStrategy", changed[0])
        )


def _policy_faults(run: Run, scheduled: ScheduledPlacement) -> Iterator[HubFault]:
    if scheduled.policy is None or scheduled.placement is None:
        return
    key, status = scheduled.placement.key, run.status
    if scheduled.policy.index != status.policy_snapshot_index_used:
        indexes = f"from snapshot {status.policy_snapshot_index_used or 'none'} to {scheduled.policy.index}"
        yield HubFault("policy-changed", f"the policy of {key} changed, {indexes}", _LATER, key, ("spec", "policy"))
    if scheduled.wanted not in (None, status.policy_observed_cluster_count):
        message = f"{key} asks for {scheduled.wanted} clusters instead of {status.policy_observed_cluster_count}"
        yield HubFault("cluster-count-changed", message, _LATER, key, ("spec", "policy", "numberOfClusters"))


def _stage_faults(run: Run, scheduled: ScheduledPlacement, hub: Hub, rules: HubRules) -> Iterator[HubFault]:
    strategy, recorded = run.status.staged_update_strategy_snapshot, run.status.stages_status
    if strategy is None:
        yield damaged("status-strategy-missing", "has no copy of its strategy")
        return
    staging = stage_clusters(strategy, Strategy.key_for(run.strategy), scheduled.clusters, hub.clusters, rules)
    for fault in staging.faults:
        # The run has its own copy of the strategy, so editing the one in git mends nothing.
        fault.culprit, fault.path = None, ()
        fault.hint = _LATER if isinstance(fault, ClusterFault) else REPLACE
        yield fault
    if recorded is None:
        yield damaged("status-stages-missing", "has no list of stages")
        return
    if len(recorded) != len(strategy.stages):
        yield damaged("stage-count-changed", f"lists {len(recorded)} of {len(strategy.stages)} stages")
        return
    told = {fault.cluster for fault in staging.faults if isinstance(fault, ClusterFault)}
    for index, (stage, status, clusters) in enumerate(zip(strategy.stages, recorded, staging.clusters, strict=True)):
        if status.stage_name != stage.name:
            yield damaged("stage-name-changed", f"calls stage {stage.name} {status.stage_name!r}")
        elif status.cluster_names != clusters:
            yield from _membership_faults(index, recorded, staging.clusters, told)
        yield from _order_faults(stage, status, recorded[:index], rules)


def _membership_faults(
    index: int, recorded: tuple[StageUpdatingStatus, ...], now: list[tuple[str, ...]], told: set[str]
) -> Iterator[HubFault]:
    """One fault for each cluster that enters, leaves or moves within the stage, unless it has been told of."""
    was, name = recorded[index].cluster_names, recorded[index].stage_name
    code = "stage-cluster-changed" if len(was) == len(now[index]) else "stage-size-changed"
    old = tuple(StageOutline(stage.stage_name, stage.cluster_names) for stage in recorded)
    new = tuple(StageOutline(stage.stage_name, clusters) for stage, clusters in zip(recorded, now, strict=True))
    concerned = {*was, *now[index]}
    moves = [move for move in cluster_moves(old, new) if move.cluster in concerned]
    if not moves:
        yield HubFault(code, f"the clusters of stage {name} changed", _LATER)
    for move in moves:
        if move.cluster not in told:
            told.add(move.cluster)
            yield member_fault(code, move.cluster, move.what, _LATER, reordered=move.within_stage)


def _order_faults(
    stage: Stage, status: StageUpdatingStatus, earlier: tuple[StageUpdatingStatus, ...], rules: HubRules
) -> Iterator[HubFault]:
    """The faults of `validateClusterUpdatingStatus`: finished stages come first, then at most one that is active."""
    name, result = status.stage_name, status.outcome
    active = next((ahead.stage_name for ahead in reversed(earlier) if _is_active(ahead)), None)
    follows_gap = bool(earlier) and earlier[-1].outcome != TRUE
    if result == TRUE:
        if active is not None:
            yield damaged("finished-after-active", f"has stage {name} finished while {active} is active")
        if unfinished := [cluster.cluster_name for cluster in status.clusters if not cluster.succeeded]:
            what = f"has stage {name} finished without {join_truncated(unfinished)}"
            yield damaged("finished-stage-incomplete", what)
        if follows_gap:
            yield damaged("finished-stage-gap", f"has stage {name} finished before the one ahead of it")
    elif result == FALSE:
        yield damaged("stage-failed", f"has stage {name} marked as failed")
    elif _is_active(status):
        if active is not None:
            yield damaged("two-active-stages", f"has stages {active} and {name} both active")
        if follows_gap:
            yield damaged("active-stage-gap", f"has stage {name} active before the one ahead of it has finished")
        updating = sum(cluster.started and not cluster.succeeded for cluster in status.clusters)
        most = max_concurrency(stage, status, rules)
        if updating > most and (rules.concurrency_is_validated or not rules.max_concurrency):
            yield damaged("concurrency-exceeded", f"has {updating} clusters of stage {stage.name} updating, not {most}")


def _is_active(stage: StageUpdatingStatus) -> bool:
    return stage.outcome not in (TRUE, FALSE) and find(stage.conditions, PROGRESSING) is not None


def _delete_stage_faults(run: Run, scheduled: ScheduledPlacement) -> Iterator[HubFault]:
    """The faults of `validateDeleteStageStatus`."""
    stage = run.status.deletion_stage_status
    if stage is None:
        yield damaged("status-delete-stage-missing", "has no delete stage")
        return
    for name in sorted({binding.spec.target_cluster for binding in scheduled.leaving} - set(stage.cluster_names)):
        what = "left the placement, and the run's delete stage has no place for that"
        yield member_fault("new-cluster-to-delete", name, what, _LATER)
    if run.status.current_stage is not stage:
        if stage.outcome in (TRUE, FALSE) or status_of(stage.conditions, PROGRESSING) == TRUE:
            yield damaged("delete-stage-early", "has the delete stage begun before the other stages have finished")
    elif stage.outcome == FALSE:
        yield damaged("delete-stage-failed", "has the delete stage marked as failed")
