"""The checks that the hub makes before each pass of an initialized run. The first that fails ends it for good."""

from collections.abc import Iterator

from reconciler.api.hub import Hub
from reconciler.api.meta import Json, to_wire
from reconciler.api.placements import ApplyStrategy
from reconciler.api.runs import Run, StageProgress, Strategy
from reconciler.api.versions import HubRules
from reconciler.model.findings import HubFault
from reconciler.model.outline import StageOutline, cluster_moves
from reconciler.planner.updaterun import progress
from reconciler.planner.updaterun.faults import REPLACE, ClusterFault, MemberFault, Reordered, damaged
from reconciler.planner.updaterun.footing import Footing
from reconciler.planner.updaterun.staging import stage_clusters

_LATER = "make this change when the run has finished, or give the run up with `state: Stop`"


def validate(run: Run, footing: Footing, hub: Hub, rules: HubRules) -> Iterator[HubFault]:
    """Every fault, in the hub's order."""
    yield from footing.placement_faults
    if footing.placement is None:
        return
    yield from _apply_strategy_faults(run, footing)
    yield from footing.policy_faults
    yield from _policy_faults(run, footing)
    yield from footing.binding_faults
    if footing.has_clusters:
        yield from _stage_faults(run, footing, hub, rules)
        yield from _delete_stage_faults(run, footing)


def _apply_strategy_faults(run: Run, footing: Footing) -> Iterator[HubFault]:
    def fields(strategy: ApplyStrategy | None) -> Json:
        return to_wire(strategy.as_stored()) if strategy else {}

    old, new = fields(run.status.applied_strategy), fields(footing.apply_strategy)
    if old != new and footing.placement:
        changed = [name for name in sorted(old.keys() | new.keys()) if old.get(name) != new.get(name)]
        changed.sort(key=lambda name: name not in old or name not in new)
        what = ", ".join(f"{name} from {old.get(name, 'unset')} to {new.get(name, 'unset')}" for name in changed)
        key = footing.placement.key
        message = f"the apply strategy of {key} changed: {what}"
        yield HubFault(
            "apply-strategy-changed", message, _LATER, key, ("spec", "strategy", "applyStrategy", changed[0])
        )


def _policy_faults(run: Run, footing: Footing) -> Iterator[HubFault]:
    if footing.policy is None or footing.placement is None:
        return
    key, status = footing.placement.key, run.status
    if footing.policy.index != status.policy_snapshot_index_used:
        indexes = f"from snapshot {status.policy_snapshot_index_used or 'none'} to {footing.policy.index}"
        yield HubFault("policy-changed", f"the policy of {key} changed, {indexes}", _LATER, key, ("spec", "policy"))
    if footing.wanted not in (None, status.policy_observed_cluster_count):
        message = f"{key} asks for {footing.wanted} clusters instead of {status.policy_observed_cluster_count}"
        yield HubFault("cluster-count-changed", message, _LATER, key, ("spec", "policy", "numberOfClusters"))


def _stage_faults(run: Run, footing: Footing, hub: Hub, rules: HubRules) -> Iterator[HubFault]:
    strategy, recorded = run.status.staged_update_strategy_snapshot, run.status.stages_status
    if strategy is None:
        yield damaged("status-strategy-missing", "has no copy of its strategy")
        return
    staging = stage_clusters(strategy, Strategy.key_for(run.strategy), footing.clusters, hub.clusters, rules)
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
    walk = progress.Walk(rules)
    for index, (stage, done, clusters) in enumerate(zip(strategy.stages, recorded, staging.clusters, strict=True)):
        if done.stage_name != stage.name:
            yield damaged("stage-name-changed", f"calls stage {stage.name} {done.stage_name!r}")
        elif done.cluster_names != clusters:
            yield from _membership_faults(index, recorded, staging.clusters, told)
        yield from walk.step(stage, done)


def _membership_faults(
    index: int, recorded: tuple[StageProgress, ...], now: list[tuple[str, ...]], told: set[str]
) -> Iterator[HubFault]:
    """One fault for each cluster that enters, leaves or moves within the stage, unless it has been told of."""
    was, stage = recorded[index].cluster_names, recorded[index].stage_name
    code = "stage-cluster-changed" if len(was) == len(now[index]) else "stage-size-changed"
    old = tuple(StageOutline(each.stage_name, each.cluster_names) for each in recorded)
    new = tuple(StageOutline(each.stage_name, clusters) for each, clusters in zip(recorded, now, strict=True))
    concerned = {*was, *now[index]}
    moves = [each for each in cluster_moves(old, new) if each.cluster in concerned]
    if not moves:
        yield HubFault(code, f"the clusters of stage {stage} changed", _LATER)
    for move in moves:
        if move.cluster not in told:
            told.add(move.cluster)
            fault_type = Reordered if move.within_stage else MemberFault
            yield fault_type(code, move.cluster, move.what, _LATER)


def _delete_stage_faults(run: Run, footing: Footing) -> Iterator[HubFault]:
    stage = run.status.deletion_stage_status
    if stage is None:
        yield damaged("status-delete-stage-missing", "has no delete stage")
        return
    for name in sorted({each.spec.target_cluster for each in footing.leaving} - set(stage.cluster_names)):
        what = "left the placement, and the run's delete stage has no place for that"
        yield MemberFault("new-cluster-to-delete", name, what, _LATER)
    yield from progress.delete_stage_faults(run.status, stage)
