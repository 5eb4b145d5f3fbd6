"""Where a run stands by its own status, and the ways in which that status can contradict itself."""

from collections.abc import Iterator

from reconciler.api.condition_types import PROGRESSING, SUCCEEDED
from reconciler.api.meta import FALSE, TRUE, find, status_of
from reconciler.api.runs import RunStatus, Stage, StageProgress
from reconciler.api.versions import HubRules
from reconciler.model.findings import HubFault
from reconciler.model.words import join_truncated
from reconciler.planner.updaterun.faults import damaged


def outcome(stage: StageProgress) -> str | None:
    return status_of(stage.conditions, SUCCEEDED)


def current_index(status: RunStatus) -> int:
    """The first stage that has not succeeded; one past the last for the delete stage."""
    stages = status.stages_status or ()
    return next((index for index, stage in enumerate(stages) if outcome(stage) != TRUE), len(stages))


def current_stage(status: RunStatus) -> StageProgress | None:
    stages, index = status.stages_status or (), current_index(status)
    return stages[index] if index < len(stages) else status.deletion_stage_status


def limit(stage: Stage, done: StageProgress, rules: HubRules) -> int:
    return stage.concurrency(len(done.clusters)) if rules.max_concurrency else 1


class Walk:
    """Takes the stages in order: finished ones first, then at most one that is active."""

    def __init__(self, rules: HubRules):
        self._rules = rules
        self._active: str | None = None
        self._previous_finished = True

    def step(self, stage: Stage, done: StageProgress) -> Iterator[HubFault]:
        name, result = done.stage_name, outcome(done)
        if result == TRUE:
            if self._active is not None:
                yield damaged("finished-after-active", f"has stage {name} finished while {self._active} is active")
            if open_clusters := [each.cluster_name for each in done.clusters if not each.succeeded]:
                yield damaged(
                    "finished-stage-incomplete", f"has stage {name} finished without {join_truncated(open_clusters)}"
                )
            if not self._previous_finished:
                yield damaged("finished-stage-gap", f"has stage {name} finished before the one ahead of it")
        elif result == FALSE:
            yield damaged("stage-failed", f"has stage {name} marked as failed")
        elif find(done.conditions, PROGRESSING):
            if self._active is not None:
                yield damaged("two-active-stages", f"has stages {self._active} and {name} both active")
            if not self._previous_finished:
                yield damaged("active-stage-gap", f"has stage {name} active before the one ahead of it has finished")
            self._active = name
            yield from self._concurrency_faults(stage, done)
        self._previous_finished = result == TRUE

    def _concurrency_faults(self, stage: Stage, done: StageProgress) -> Iterator[HubFault]:
        is_checked = self._rules.concurrency_is_validated or not self._rules.max_concurrency
        updating = sum(each.started and not each.succeeded for each in done.clusters)
        most = limit(stage, done, self._rules)
        if is_checked and updating > most:
            yield damaged("concurrency-exceeded", f"has {updating} clusters of stage {stage.name} updating, not {most}")


def delete_stage_faults(status: RunStatus, stage: StageProgress) -> Iterator[HubFault]:
    if current_stage(status) is not stage:
        if outcome(stage) in (TRUE, FALSE) or status_of(stage.conditions, PROGRESSING) == TRUE:
            yield damaged("delete-stage-early", "has the delete stage begun before the other stages have finished")
    elif outcome(stage) == FALSE:
        yield damaged("delete-stage-failed", "has the delete stage marked as failed")
