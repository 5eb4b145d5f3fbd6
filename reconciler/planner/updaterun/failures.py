"""Runs that have already failed on the hub. One is worth a warning until its placement has a newer run."""

from collections.abc import Iterator

from reconciler.api.condition_types import INITIALIZED, SUCCEEDED
from reconciler.api.meta import find
from reconciler.model.codes import finding
from reconciler.model.findings import Finding, Severity
from reconciler.model.outline import Verdict
from reconciler.model.plan import age
from reconciler.planner.updaterun.hub_messages import without_preamble
from reconciler.planner.updaterun.runs import RunJudge


def failure_findings(judge: RunJudge) -> Iterator[Finding]:
    newest = {plan.run.placement: plan for plan in sorted(judge.plans.values(), key=age)}
    for plan in newest.values():
        if plan.finished and plan.verdict != Verdict.SUCCEEDED and not judge.is_leaving(plan.run):
            ended = find(plan.status.conditions, SUCCEEDED if plan.verdict == Verdict.FAILED else INITIALIZED)
            why = without_preamble(ended.message) if ended else ""
            message = f"run {plan.run.ref} has failed on the hub: {why}"
            hint = "a failed run never recovers: mend the cause, then add a run of a new name"
            at = judge.admission.at(plan.key, "metadata", "name")
            yield finding(plan.cause or "run-failed", message, hint, at, plan.key, Severity.WARNING)
