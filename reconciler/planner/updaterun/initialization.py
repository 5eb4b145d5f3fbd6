"""What the hub writes into a new run, or why it fails it."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from reconciler.api import names
from reconciler.api.condition_types import INITIALIZED
from reconciler.api.meta import FALSE, TRUE, Condition
from reconciler.api.placements import Placement
from reconciler.api.runs import (
    APPROVAL,
    ClusterUpdatingStatus,
    Run,
    RunStatus,
    Stage,
    StageTaskStatus,
    StageUpdatingStatus,
    Strategy,
)
from reconciler.api.scalars import SECOND, parse_duration, parse_integer
from reconciler.api.snapshots import ResourceSnapshot
from reconciler.api.versions import HubRules
from reconciler.model.findings import HubFault
from reconciler.model.plan import ContentState
from reconciler.model.settings import Settings
from reconciler.model.words import join_truncated
from reconciler.planner.overrides.picking import OverridePicker, read_group
from reconciler.planner.projection import snapshots
from reconciler.planner.projection.projection import Projection
from reconciler.planner.updaterun.scheduled_placement import STALE_BINDING, ScheduledPlacement
from reconciler.planner.updaterun.staging import frozen_copy, stage_clusters

_INDEX = ("spec", "resourceSnapshotIndex")


@dataclass
class Initialization:
    status: RunStatus
    # In the hub's order.
    faults: list[HubFault]
    retries: bool = False


def cuts_at_once(newest: ResourceSnapshot, settings: Settings) -> bool:
    """Whether a run gets changed content now. A delay that began before the export is taken to have run out."""
    delay = parse_duration(settings.resource_changes_collection_duration) or 0
    return newest.change_detected is not None or delay <= 0 or not settings.rules.snapshot_delays


def initialize(
    run: Run, scheduled: ScheduledPlacement, projection: Projection, picker: OverridePicker
) -> tuple[Initialization, Projection]:
    """What the hub's `initialize` makes of a new run, and the projection with the snapshot that it cuts, if any."""
    result = plan_stages(run, scheduled, projection)
    if scheduled.placement:
        if not result.faults and _cuts_snapshot(run, projection):
            projection = projection.with_new_snapshot(scheduled.placement)
        try:
            master = _resource_snapshot(run, scheduled.placement, projection)
            if master and not result.faults:
                result.status = with_overrides(run, result.status, master, projection, picker)
                if projection.rules.snapshot_index_is_optional and _index_is_known(run, master, projection):
                    result.status = replace(result.status, resource_snapshot_index_used=master.index)
        except HubFault as fault:
            result.faults.append(fault)
    if not result.faults and (unstorable := list(_unstorable_waits(run, result.status))):
        return Initialization(RunStatus(), unstorable, retries=True), projection
    if not result.faults:
        done = Condition(INITIALIZED, TRUE, "UpdateRunInitializedSuccessfully", f"{run.name} will initialize", 1)
        result.status = replace(result.status, conditions=(done,))
    elif result.faults[0].code == STALE_BINDING and projection.rules.stale_binding_is_retried:
        result.status, result.retries = RunStatus(), True
    else:
        failed = Condition(INITIALIZED, FALSE, "UpdateRunInitializedFailed", f"{run.name} cannot initialize", 1)
        result.status = replace(result.status, conditions=(failed,), deletion_stage_status=None)
    return result, projection


def plan_stages(run: Run, scheduled: ScheduledPlacement, projection: Projection) -> Initialization:
    """The initialization up to `generateStagesByStrategy`, without the resource snapshot and the overrides."""
    rules, hub = projection.rules, projection.hub
    faults = [*scheduled.placement_faults, *scheduled.policy_faults, *scheduled.binding_faults]
    status = RunStatus(
        policy_snapshot_index_used=scheduled.policy.index if scheduled.policy else "",
        policy_observed_cluster_count=len(scheduled.selected) if scheduled.wanted is None else scheduled.wanted,
        applied_strategy=scheduled.apply_strategy,
    )
    strategy = hub.strategies.get(run.strategy)
    if strategy is None:
        message = f"{Strategy.key_for(run.strategy)} does not exist"
        hint = "correct the name, or add the strategy; both must be of one scope, and the export must have strategies"
        fault = HubFault("strategy-not-found", message, hint, path=("spec", "stagedRolloutStrategyName"))
        return Initialization(status, [*faults, fault])
    spec = frozen_copy(strategy.spec, rules)
    clusters = scheduled.clusters if scheduled.has_clusters else ()
    staging = stage_clusters(spec, strategy.key, clusters, hub.clusters, rules)
    leaving = sorted(binding.spec.target_cluster for binding in scheduled.leaving)
    status = replace(
        status,
        staged_update_strategy_snapshot=spec,
        stages_status=tuple(
            _stage_status(run, *staged, rules) for staged in zip(spec.stages, staging.clusters, strict=True)
        ),
        deletion_stage_status=StageUpdatingStatus(names.DELETE_STAGE, tuple(map(ClusterUpdatingStatus, leaving))),
    )
    return Initialization(status, faults + staging.faults)


def _unstorable_waits(run: Run, status: RunStatus) -> Iterator[HubFault]:
    """A fault for each wait under a second: the hub writes `0.5s` as `500ms`, which its own schema refuses."""
    strategy = status.staged_update_strategy_snapshot
    for index, stage in enumerate(strategy.stages if strategy else ()):
        for position, task in enumerate(stage.after_stage_tasks or ()):
            if 0 < task.wait_nanoseconds < SECOND:
                message = f"stage {stage.name} waits less than a second, so the hub can never store the run's status"
                path = ("spec", "stages", index, "afterStageTasks", position, "waitTime")
                yield HubFault("wait-time-too-short", message, "wait 1s or more", Strategy.key_for(run.strategy), path)


def _stage_status(run: Run, stage: Stage, clusters: tuple[str, ...], rules: HubRules) -> StageUpdatingStatus:
    def task_status(type_: str, when: str) -> StageTaskStatus:
        name = f"{run.name}-{when}-{stage.name}" if rules.before_stage_tasks else f"{run.name}-{stage.name}"
        return StageTaskStatus(type_, name if type_ == APPROVAL else "")

    before = stage.before_stage_tasks if rules.before_stage_tasks else None
    return StageUpdatingStatus(
        stage.name,
        tuple(map(ClusterUpdatingStatus, clusters)),
        tuple(task_status(task.type, "before") for task in before or ()),
        tuple(task_status(task.type, "after") for task in stage.after_stage_tasks or ()),
    )


def _cuts_snapshot(run: Run, projection: Projection) -> bool:
    """Whether the run, having no index, makes the hub snapshot its placement's content."""
    ref, rules = run.placement, projection.rules
    if run.spec.resource_snapshot_index or not rules.snapshot_index_is_optional or projection.was_cut(ref):
        return False
    if ref in projection.invalid_selections and rules.runs_cut_resource_snapshots:
        return False
    newest = projection.exported_master(ref)
    return newest is None or (bool(projection.contents[ref].changed) and cuts_at_once(newest, projection.settings))


def _resource_snapshot(run: Run, placement: Placement, projection: Projection) -> ResourceSnapshot | None:
    """The master snapshot that the run ships, as in `getResourceSnapshotObjs`. Raises HubFault."""
    ref, index = placement.ref, run.spec.resource_snapshot_index or ""
    if index or not projection.rules.snapshot_index_is_optional:
        return _resource_snapshot_by_index(index, placement, projection)
    if ref in projection.invalid_selections and projection.rules.runs_cut_resource_snapshots:
        raise projection.invalid_selections[ref]
    return snapshots.newest_master(projection.hub.resource_snapshots.get(ref, ()))


def _resource_snapshot_by_index(index: str, placement: Placement, projection: Projection) -> ResourceSnapshot:
    family = projection.hub.resource_snapshots.get(placement.ref, ())
    known = [snapshot.index for snapshot in sorted(family, key=snapshots.number, reverse=True) if snapshot.is_master]
    hint = f"use one of {join_truncated(known)}" if known else "it has no resource snapshot yet"
    if projection.rules.snapshot_index_is_optional:
        hint += "; a run without an index takes the latest content"
    number = parse_integer(index)
    if number is None or number < 0:
        raise HubFault("snapshot-index-invalid", f"snapshot index {index!r} is no whole number", hint, path=_INDEX)
    group = [snapshot for snapshot in family if snapshot.index == index]
    if not group:
        raise HubFault("snapshot-not-found", f"{placement.key} has no resource snapshot {index!r}", hint, path=_INDEX)
    master = next((snapshot for snapshot in group if snapshot.is_master), None)
    if master is None:
        message = f"resource snapshot {index} of {placement.key} has lost its master"
        raise HubFault("master-snapshot-missing", message, hint, path=_INDEX)
    return master


def _index_is_known(run: Run, master: ResourceSnapshot, projection: Projection) -> bool:
    """Whether we can tell the run's index. Without git's workloads we cannot, if it is free to cut a snapshot."""
    return (
        bool(run.spec.resource_snapshot_index)
        or projection.was_cut(run.placement)
        or projection.contents[run.placement].state != ContentState.UNKNOWN
        or not (projection.rules.runs_cut_resource_snapshots and cuts_at_once(master, projection.settings))
    )


def with_overrides(
    run: Run, status: RunStatus, master: ResourceSnapshot, projection: Projection, picker: OverridePicker
) -> RunStatus:
    """The status with each cluster's override snapshots, as in `recordOverrideSnapshots`. Raises HubFault."""
    if not picker.has_snapshots:
        return status
    # A bug of the hub: it drops the run's namespace here, both to find the snapshot's parts and to match overrides.
    family = projection.hub.resource_snapshots.get(run.placement._replace(namespace=""), ())
    resources = read_group(master, family)
    candidates = picker.candidates(run.spec.placement_name, resources)
    if not candidates:
        return status
    stages = (
        replace(
            stage,
            clusters=tuple(ClusterUpdatingStatus(name, *picker.pick(candidates, name)) for name in stage.cluster_names),
        )
        for stage in status.stages_status or ()
    )
    return replace(status, stages_status=tuple(stages))
