"""The report of one `reconcile` pass."""

from collections import Counter

from reconciler.analysis.status.transitions import Transition
from reconciler.api.meta import Json
from reconciler.cli.views.console import Page
from reconciler.cli.views.findings import finding_json, identity, print_findings
from reconciler.model.outline import Verdict
from reconciler.model.words import count, timestamp
from reconciler.operations.reconcile.result import PassResult

_MOST_TRANSITIONS = 30


def headline(result: PassResult) -> str:
    branch = result.branch or "the detached HEAD"
    if result.commit:
        return f"{'Pushed' if result.pushed else 'Committed'} {result.commit[:8]} to {branch}: {result.subject}"
    if result.files:
        return f"Would commit {count(len(result.files), 'file')} to {branch}: {result.subject}"
    return f"Nothing new; pushed the earlier commits of {branch}." if result.pushed else "Nothing new; no commit."


def verdict_counts(result: PassResult) -> dict[str, int]:
    counts = Counter(run.verdict for run in result.summary.runs)
    return {verdict.value: counts[verdict] for verdict in Verdict if counts[verdict]}


def print_pass(page: Page, result: PassResult) -> None:
    page.line((headline(result), "bold"))
    shown = list(result.transitions)
    if len(shown) > _MOST_TRANSITIONS:
        # The last news of many objects says more than all the news of the first.
        shown = list({transition.object: transition for transition in shown}.values())[:_MOST_TRANSITIONS]
    for transition in shown:
        page.line(f"  {transition}")
    if rest := len(result.transitions) - len(shown):
        page.line(f"  and {rest:,} more")
    runs = ", ".join(f"{number:,} {verdict}" for verdict, number in verdict_counts(result).items())
    page.line(f"Runs: {runs or 'none'}")
    print_findings(page, result.findings)


def pass_document(result: PassResult) -> Json:
    taken_at = result.summary.export_taken_at
    return {
        "formatVersion": 1,
        "changed": bool(result.files),
        "dryRun": result.dry_run,
        "commit": result.commit,
        "subject": result.subject or None,
        "branch": result.branch,
        "pushed": result.pushed,
        "source": result.source,
        "exportTakenAt": timestamp(taken_at) if taken_at else None,
        "files": list(result.files),
        "transitions": [transition_json(transition) for transition in result.transitions],
        "runs": [
            {**identity(run.key), "verdict": run.verdict, "cause": run.cause, "currentStage": run.current_stage}
            for run in result.summary.runs
        ],
        "findings": [finding_json(finding) for finding in result.findings],
    }


def transition_json(transition: Transition) -> Json:
    at = timestamp(transition.at) if transition.at else None
    fields = {"event": transition.event, "text": transition.text, "stage": transition.stage, "at": at}
    named = identity(transition.object) if transition.object else {}
    return {**named, **{name: value for name, value in fields.items() if value}}
