"""Runs whose state does less, or more, than it seems to."""

import json
from collections.abc import Iterator

from reconciler.api import names
from reconciler.api.runs import INITIALIZE, RUN, STOP, Run
from reconciler.model.codes import finding
from reconciler.model.findings import Finding
from reconciler.model.plan import RunPlan
from reconciler.planner.updaterun.controller import UpdateRuns


def state_findings(runs: UpdateRuns) -> Iterator[Finding]:
    for plan in runs.live():
        if not plan.given_up:
            yield from _state(plan, runs)
    for ref, run in runs.projection.export.runs.items():
        plan = runs.plans[ref]
        if ref not in runs.hub.runs and not plan.finished and run.state(runs.rules) == RUN:
            message = f"run {ref} is deleted in flight: its rollout ends where it is, and nothing is undone"
            yield finding(
                "run-deleted-in-flight", message, "keep it until it has finished, or stop it first", None, plan.key
            )


def _state(plan: RunPlan, runs: UpdateRuns) -> Iterator[Finding]:
    run, at = plan.run, runs.admission.at(plan.key, "spec", "state")
    state, on_hub = run.state(runs.rules), runs.projection.export.runs.get(run.ref)
    if not runs.rules.run_state and run.spec.state and not plan.on_hub:
        message = f"hub {runs.rules.tag} starts run {run.ref} as soon as it is created, whatever its state says"
        yield finding("state-ignored", message, "add the run only when it is to start", at, plan.key)
    if state == INITIALIZE:
        yield finding(
            "run-not-started", f"run {run.ref} only plans: nothing ships", "set `state: Run` to start it", at, plan.key
        )
    elif state == RUN and on_hub and on_hub.state(runs.rules) == STOP and not _git_stopped(on_hub, runs):
        message = f"run {run.ref} was stopped by hand, and applying git resumes it"
        yield finding("resumes-stopped-run", message, "set `state: Stop` in git to keep it stopped", at, plan.key)


def _git_stopped(on_hub: Run, runs: UpdateRuns) -> bool:
    """Whether the Stop came from git, in which case setting Run again is deliberate."""
    base = runs.projection.desired.base
    if base and (manifest := base.manifest(on_hub.key)):
        applied = manifest.body
    else:
        try:
            applied = json.loads(on_hub.metadata.annotations.get(names.LAST_APPLIED, "{}"))
        except ValueError:
            return False
    spec = applied.get("spec") if isinstance(applied, dict) else None
    return isinstance(spec, dict) and spec.get("state") == STOP
