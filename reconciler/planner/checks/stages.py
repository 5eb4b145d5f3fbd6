"""Stages that skip a gate, empty clusters or are stuck."""

from collections.abc import Iterator

from reconciler.api.runs import RUN, Strategy
from reconciler.model.codes import finding
from reconciler.model.findings import Finding
from reconciler.model.harm import Harm
from reconciler.model.outline import Verdict
from reconciler.model.plan import RunPlan
from reconciler.model.words import count, join_truncated
from reconciler.planner.updaterun.controller import UpdateRuns
from reconciler.planner.updaterun.execution import approval_faults


def stage_findings(runs: UpdateRuns) -> Iterator[Finding]:
    for plan in runs.live():
        if not plan.given_up:
            yield from _gates(plan, runs)
            yield from _emptied_and_stuck(plan, runs)


def _gates(plan: RunPlan, runs: UpdateRuns) -> Iterator[Finding]:
    run, strategy = plan.run, Strategy.key_for(plan.run.strategy)
    ahead = zip(plan.outline.stages if plan.outline else (), plan.status.stages_status or (), strict=False)
    asked: set[str] = set()
    for index, (stage, done) in enumerate(ahead):
        tasks = done.tasks
        approvals = {task.approval_request_name for task in tasks if task.approval_request_name}
        shared = approvals & asked
        asked |= approvals
        if done.outcome is not None:
            continue
        where = runs.admission.at(strategy, "spec", "stages", index) if plan.verdict == Verdict.READY else None
        at = where or runs.admission.at(plan.key, "metadata", "name")
        if tasks and stage.is_skipped(runs.rules):
            gates = " and ".join(dict.fromkeys(map(str, (*stage.before, *stage.after))))
            message = (
                f"stage {stage.name} of run {run.ref} has no cluster, so the hub skips it together with its {gates}"
            )
            hint = _mend("put a cluster in it, or move the gate to the next stage", plan)
            yield finding("empty-stage-skips-gate", message, hint, at, plan.key, harms=_ungated(plan, index, runs))
            continue
        for name in sorted(shared):
            message = f"two stages of run {run.ref} are named {stage.name}, so approval {name} passes both"
            hint = _mend("give each stage a name of its own", plan)
            yield finding("approval-shared", message, hint, at, plan.key, harms=_ungated(plan, index, runs))
        for fault in approval_faults(run, stage.name, tasks, runs.hub):
            yield finding(fault.code, f"run {run.ref} will abort: {fault.message}", fault.hint, at, plan.key)


def _mend(how: str, plan: RunPlan) -> str:
    """The hint. A run that the hub has initialized keeps its stages, and so has to be replaced."""
    return how if plan.verdict == Verdict.READY else f"give the run up, {how}, and add a new run"


def _ungated(plan: RunPlan, index: int, runs: UpdateRuns) -> Iterator[Harm]:
    """The harm of passing a stage's gate unasked. There is none if no cluster lies behind it."""
    if plan.outline and (plan.outline.emptied or any(stage.clusters for stage in plan.outline.stages[index:])):
        stage = plan.outline.stages[index].name
        yield Harm("ungated", plan.key, stage)
        if plan.run.state(runs.rules) == RUN:
            yield Harm("started-ungated", plan.key, stage)


def _emptied_and_stuck(plan: RunPlan, runs: UpdateRuns) -> Iterator[Finding]:
    run = plan.run
    if plan.outline and plan.outline.emptied:
        emptied = sorted(set(plan.outline.emptied))
        clusters = f"{count(len(emptied), 'cluster')}: {join_truncated(emptied, 20)}"
        message = f"at its end run {run.ref} removes everything from {clusters}"
        hint = "they have left the placement; to keep them, give the run up and change the policy"
        yield finding("clusters-emptied", message, hint, runs.admission.at(plan.key, "metadata", "name"), plan.key)
    for wait in plan.waits:
        if wait.what == "stuck":
            message = f"run {run.ref} is waiting in stage {wait.stage} for {wait.text}"
            hint = "the hub never fails a run for this: mend the cluster, or stop the run and roll back"
            yield finding("run-stuck", message, hint, runs.admission.at(plan.key, "metadata", "name"), plan.key)
