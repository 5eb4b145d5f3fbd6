"""Stages and states that do less, or more, than they seem to."""

import json
from collections.abc import Iterator

from reconciler.api import names
from reconciler.api.runs import INITIALIZE, RUN, STOP, Run, Strategy
from reconciler.judge import progress
from reconciler.judge.blame import finding
from reconciler.judge.execution import approval_faults
from reconciler.judge.runs import RunJudge
from reconciler.model.findings import Finding
from reconciler.model.outline import Verdict
from reconciler.model.plan import RunPlan
from reconciler.model.words import count, some


def stage_findings(judge: RunJudge) -> Iterator[Finding]:
    for plan in judge.live():
        if not judge.is_given_up(plan.run):
            yield from _gates(plan, judge)
            yield from _state(plan, judge)
    for ref, run in judge.projection.export.runs.items():
        plan = judge.plans[ref]
        if ref not in judge.hub.runs and not plan.finished and run.state(judge.rules) == RUN:
            message = f"run {ref} is deleted in flight: its rollout ends where it is, and nothing is undone"
            yield finding(
                "run-deleted-in-flight", message, "keep it until it has finished, or stop it first", None, plan.key
            )


def _gates(plan: RunPlan, judge: RunJudge) -> Iterator[Finding]:
    run, strategy = plan.run, Strategy.key_for(plan.run.strategy)
    ahead = zip(plan.outline.stages if plan.outline else (), plan.status.stages_status or (), strict=False)
    asked: set[str] = set()
    for index, (stage, done) in enumerate(ahead):
        tasks = (*done.before_stage_task_status, *done.after_stage_task_status)
        approvals = {task.approval_request_name for task in tasks if task.approval_request_name}
        shared, asked = approvals & asked, asked | approvals
        if progress.outcome(done) is not None:
            continue
        where = judge.admission.at(strategy, "spec", "stages", index) if plan.verdict == Verdict.READY else None
        at = where or judge.admission.at(plan.key, "metadata", "name")
        if not stage.clusters and tasks and judge.rules.empty_stages_are_skipped:
            gates = " and ".join(dict.fromkeys((*stage.before, *stage.after)))
            message = (
                f"stage {stage.name} of run {run.ref} has no cluster, so the hub skips it together with its {gates}"
            )
            yield finding(
                "empty-stage-skips-gate",
                message,
                "put a cluster in it, or move the gate to the next stage",
                at,
                plan.key,
            )
            continue
        for name in sorted(shared):
            message = f"two stages of run {run.ref} are named {stage.name}, so approval {name} passes both"
            yield finding("approval-shared", message, "give each stage a name of its own", at, plan.key)
        for fault in approval_faults(run, stage.name, tasks, judge.hub):
            yield finding(fault.code, f"run {run.ref} will abort: {fault.message}", fault.hint, at, plan.key)


def _state(plan: RunPlan, judge: RunJudge) -> Iterator[Finding]:
    run, at = plan.run, judge.admission.at(plan.key, "spec", "state")
    state, on_hub = run.state(judge.rules), judge.projection.export.runs.get(run.ref)
    if not judge.rules.run_state and run.spec.state and not plan.on_hub:
        message = f"hub {judge.rules.tag} starts run {run.ref} as soon as it is created, whatever its state says"
        yield finding("state-ignored", message, "add the run only when it is to start", at, plan.key)
    if state == INITIALIZE:
        yield finding(
            "run-not-started", f"run {run.ref} only plans: nothing ships", "set `state: Run` to start it", at, plan.key
        )
    elif state == RUN and on_hub and on_hub.state(judge.rules) == STOP and not _git_stopped(on_hub, judge):
        message = f"run {run.ref} was stopped by hand, and applying git resumes it"
        yield finding("resumes-stopped-run", message, "set `state: Stop` in git to keep it stopped", at, plan.key)
    if plan.outline and plan.outline.emptied:
        emptied = sorted(set(plan.outline.emptied))
        message = (
            f"at its end run {run.ref} removes everything from {count(len(emptied), 'cluster')}: {some(emptied, 20)}"
        )
        hint = "they have left the placement; change its policy to keep them"
        yield finding("clusters-emptied", message, hint, judge.admission.at(plan.key, "metadata", "name"), plan.key)
    for wait in plan.waits:
        if wait.what == "stuck":
            message = f"run {run.ref} is waiting in stage {wait.stage} for {wait.text}"
            hint = "the hub never fails a run for this: mend the cluster, or stop the run and roll back"
            yield finding("run-stuck", message, hint, judge.admission.at(plan.key, "metadata", "name"), plan.key)


def _git_stopped(on_hub: Run, judge: RunJudge) -> bool:
    """Whether the Stop came from git, in which case setting Run again is deliberate."""
    before = judge.projection.change.before
    if before and (manifest := before.manifest(on_hub.key)):
        applied = manifest.body
    else:
        try:
            applied = json.loads(on_hub.metadata.annotations.get(names.LAST_APPLIED, "{}"))
        except ValueError:
            return False
    return isinstance(applied, dict) and isinstance(spec := applied.get("spec"), dict) and spec.get("state") == STOP
