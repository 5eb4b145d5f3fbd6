"""Where a cluster stands in a run."""

from dataclasses import dataclass

from reconciler.api.runs import ClusterUpdatingStatus, Stage
from reconciler.model.outline import StageOutline
from reconciler.model.plan import Plan, RunPlan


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
