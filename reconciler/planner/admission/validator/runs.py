"""Strategies, runs and approval requests."""

from collections.abc import Iterator

from reconciler.api.runs import APPROVAL, TIMED_WAIT, Approval, Run, Strategy
from reconciler.api.versions import HubRules
from reconciler.planner.admission.field_errors import FieldError, quoted
from reconciler.planner.admission.kinds import ALPHA
from reconciler.planner.admission.schema_patches import run_states
from reconciler.planner.admission.validator.request import AdmissionRequest, immutable, validate_name_length

_NEW_RUN = "put the old value back, and add a run with a new name"


def validate_strategy(request: AdmissionRequest[Strategy]) -> Iterator[FieldError]:
    if request.version == ALPHA or not request.rules.stage_options:
        return
    for index, stage in enumerate(request.new.spec.stages):
        name = quoted(stage.name)
        for field, tasks in (
            ("beforeStageTasks", stage.before_stage_tasks),
            ("afterStageTasks", stage.after_stage_tasks),
        ):
            for position, task in enumerate(tasks or ()):
                path = ("spec", "stages", index, field, position)
                if task.type == APPROVAL and task.wait_time is not None:
                    hint = "remove waitTime; a wait is a TimedWait task of its own, after a stage"
                    message = f"an Approval of stage {name} has a waitTime"
                    yield FieldError("refused-task", (*path, "waitTime"), message, hint)
                elif task.type == TIMED_WAIT and field == "beforeStageTasks":
                    hint = "move the wait to the previous stage's afterStageTasks"
                    message = f"only an Approval can come before stage {name}"
                    yield FieldError("refused-task", (*path, "type"), message, hint)
                elif task.type == TIMED_WAIT and task.wait_time is None:
                    message = f"a TimedWait of stage {name} has no waitTime"
                    yield FieldError("refused-task", (*path, "waitTime"), message, "add one, such as waitTime: 10m")


def validate_run(request: AdmissionRequest[Run]) -> Iterator[FieldError]:
    rules, alpha = request.rules, request.version == ALPHA
    yield from validate_name_length(request.new.name, 63 if rules.short_run_names and not alpha else 127)
    if request.old is None:
        return
    old, new = request.old.spec, request.new.spec
    for field, was, now in (
        ("placementName", old.placement_name, new.placement_name),
        ("stagedRolloutStrategyName", old.staged_rollout_strategy_name, new.staged_rollout_strategy_name),
        ("resourceSnapshotIndex", old.resource_snapshot_index, new.resource_snapshot_index),
    ):
        yield from immutable(("spec", field), was, now, _NEW_RUN)
    if old.state and new.state and old.state != new.state and (hint := _barred(old.state, new.state, rules)):
        yield FieldError("refused-update", ("spec", "state"), f"state cannot go from {old.state} to {new.state}", hint)


def _barred(old: str, new: str, rules: HubRules) -> str | None:
    """What to do instead, if the hub refuses this change of state."""
    waiting, running, stopped, *abandoned = run_states(rules)
    if old in abandoned:
        return "add a run with a new name"
    if new == waiting:
        return f"set state: {old}, as on the hub; {stopped} pauses a run and {running} resumes it"
    if (old, new) == (waiting, stopped):
        return f"a run in {waiting} ships nothing: leave it there, or delete it"
    return None


def validate_approval(request: AdmissionRequest[Approval]) -> Iterator[FieldError]:
    if request.old:
        old, new, hint = request.old.spec, request.new.spec, "remove the request from git"
        yield from immutable(("spec", "parentStageRollout"), old.parent_stage_rollout, new.parent_stage_rollout, hint)
        yield from immutable(("spec", "targetStage"), old.target_stage, new.target_stage, hint)
    message = "the hub makes approval requests itself, and applying one approves nothing"
    hint = "remove it; `reconciler status` shows the command that approves"
    yield FieldError("hub-made-object", ("kind",), message, hint)
