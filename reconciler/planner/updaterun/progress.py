"""Where a run stands by its own status."""

from reconciler.api.condition_types import SUCCEEDED
from reconciler.api.meta import TRUE, status_of
from reconciler.api.runs import RunStatus, Stage, StageProgress
from reconciler.api.versions import HubRules


def outcome(stage: StageProgress) -> str | None:
    """The status of the stage's Succeeded condition, if it has one."""
    return status_of(stage.conditions, SUCCEEDED)


def current_index(status: RunStatus) -> int:
    """The index of the first stage that has not succeeded; one past the last for the delete stage."""
    stages = status.stages_status or ()
    return next((index for index, stage in enumerate(stages) if outcome(stage) != TRUE), len(stages))


def current_stage(status: RunStatus) -> StageProgress | None:
    stages, index = status.stages_status or (), current_index(status)
    return stages[index] if index < len(stages) else status.deletion_stage_status


def max_concurrency(stage: Stage, status: StageProgress, rules: HubRules) -> int:
    """How many of the stage's clusters may update at once: `calculateMaxConcurrencyValue`."""
    return stage.concurrency(len(status.clusters)) if rules.max_concurrency else 1
