"""The report of one `reconcile` pass."""

from collections import Counter
from typing import TYPE_CHECKING

from reconciler.analysis.status.transitions import Transition
from reconciler.api.meta import Json
from reconciler.cli.views.console import Page
from reconciler.cli.views.findings import finding_json, identity, print_findings
from reconciler.model.outline import Verdict
from reconciler.model.words import count, timestamp

if TYPE_CHECKING:
    from reconciler.operations.reconcile.result import PassResult

_MOST_TRANSITIONS = 30


def headline(outcome: "PassResult") -> str:
    branch = outcome.branch or "the detached HEAD"
    if outcome.commit:
        return f"{'Pushed' if outcome.pushed else 'Committed'} {outcome.commit[:8]} to {branch}: {outcome.subject}"
    if outcome.files:
        return f"Would commit {count(len(outcome.files), 'file')} to {branch}: {outcome.subject}"
    return f"Nothing new; pushed the earlier commits of {branch}." if outcome.pushed else "Nothing new; no commit."


def verdict_counts(outcome: "PassResult") -> dict[str, int]:
    counts = Counter(run.verdict for run in outcome.summary.runs)
    return {verdict.value: counts[verdict] for verdict in Verdict if counts[verdict]}


def print_outcome(page: Page, outcome: "PassResult") -> None:
    page.line((headline(outcome), "bold"))
    shown = list(outcome.transitions)
    if len(shown) > _MOST_TRANSITIONS:
        # The last news of many objects says more than all the news of the first.
        shown = list({each.object: each for each in shown}.values())[:_MOST_TRANSITIONS]
    for transition in shown:
        page.line(f"  {transition}")
    if rest := len(outcome.transitions) - len(shown):
        page.line(f"  and {rest:,} more")
    runs = ", ".join(f"{number:,} {verdict}" for verdict, number in verdict_counts(outcome).items())
    page.line(f"Runs: {runs or 'none'}")
    print_findings(page, outcome.findings)


def outcome_document(outcome: "PassResult") -> Json:
    taken_at = outcome.summary.export_taken_at
    return {
        "formatVersion": 1,
        "changed": bool(outcome.files),
        "dryRun": outcome.dry_run,
        "commit": outcome.commit,
        "subject": outcome.subject or None,
        "branch": outcome.branch,
        "pushed": outcome.pushed,
        "source": outcome.source,
        "exportTakenAt": timestamp(taken_at) if taken_at else None,
        "files": list(outcome.files),
        "transitions": [transition_json(each) for each in outcome.transitions],
        "runs": [
            {**identity(run.key), "verdict": run.verdict, "cause": run.cause, "currentStage": run.current_stage}
            for run in outcome.summary.runs
        ],
        "findings": [finding_json(each) for each in outcome.findings],
    }


def transition_json(transition: Transition) -> Json:
    at = timestamp(transition.at) if transition.at else None
    fields = {"event": transition.event, "text": transition.text, "stage": transition.stage, "at": at}
    named = identity(transition.object) if transition.object else {}
    return {**named, **{name: value for name, value in fields.items() if value}}
