"""`explain` for a terminal."""

from collections.abc import Callable

from reconciler.analysis.explain import Explanation
from reconciler.analysis.explain.overrides import UsedOverride
from reconciler.analysis.explain.scheduling import Choice
from reconciler.analysis.explain.staging import Turn
from reconciler.api.secrets import mask_pointer
from reconciler.cli.views.console import Page
from reconciler.cli.views.findings import print_findings
from reconciler.model.findings import Position
from reconciler.model.words import join_truncated


def print_explanation(page: Page, explanation: Explanation, source_line: Callable[[Position], str | None]) -> None:
    run = explanation.run
    verdict = run.verdict.value + (f": {run.cause}" if run.cause else "")
    page.line("Cluster ", (explanation.cluster, "bold"), " in run ", (str(run.run.ref), "bold"), f" ({verdict})")
    _heading(page, "Scheduling")
    _choice(page, explanation.choice, str(run.run.placement))
    _heading(page, "Stage")
    if explanation.turn:
        _turn(page, explanation.turn)
    else:
        page.line(f"  None: {explanation.why_no_turn}.")
    _matching_stages(page, explanation)
    if explanation.turn:
        _heading(page, "Overrides")
        _overrides(page, explanation)
    for caveat in explanation.caveats:
        page.line()
        page.line(("note", "bold cyan"), f": {caveat}")
    if explanation.findings:
        page.line()
        print_findings(page, explanation.findings, source_line)


def _heading(page: Page, text: str) -> None:
    page.line()
    page.line((text, "bold"))


def _choice(page: Page, choice: Choice, placement: str) -> None:
    answer = ("Picked", "green") if choice.picked else ("Not picked", "yellow")
    policy = f" ({choice.policy_type})" if choice.policy_type else ""
    page.line("  ", answer, f" by placement {placement}{policy}: {choice.reason}.")
    if score := choice.score:
        page.line(f"  Scores: affinity {score.affinity_score or 0}, topology spread {score.priority_score or 0}.")
    for detail in choice.details:
        page.line(f"  - {detail}")


def _turn(page: Page, turn: Turn) -> None:
    stage = turn.stage
    order = f"by label {turn.sorted_by}" if turn.sorted_by else "by name"
    page.line(
        "  ",
        (stage.name, "bold"),
        f" (stage {turn.stage_number} of {turn.stage_count}), position {turn.position} of {len(stage.clusters)} ",
        f"{order}, {stage.concurrency} at a time: {turn.state}.",
    )
    for when, gates in (("before", stage.before), ("after", stage.after)):
        if gates:
            page.line(f"  - {when} the stage: {', '.join(gates)}")


def _matching_stages(page: Page, explanation: Explanation) -> None:
    """Only where the labels say something that the run does not."""
    matching, turn = explanation.matching_stages, explanation.turn
    if matching != (turn.stage.name,) if turn else explanation.choice.picked:
        stages = f"stage{'s' * (len(matching) > 1)} {join_truncated(matching)}" if matching else "no stage"
        page.line(f"  - its labels match {stages}")


def _overrides(page: Page, explanation: Explanation) -> None:
    if not explanation.used:
        page.line("  None reaches it.")
    for number, used in enumerate(explanation.used, 1):
        _used(page, number, used)
    for missed in explanation.missed:
        page.line(f"  Not applied: {missed.override}", _where(missed.at), f": {missed.reason}.")


def _used(page: Page, number: int, used: UsedOverride) -> None:
    age = "" if used.is_latest else ", no longer its latest"
    page.line(f"  {number}. ", (str(used.override), "bold"), _where(used.at), f", snapshot {used.snapshot}{age}")
    if used.resources:
        page.line(f"     on {join_truncated(used.resources)}")
    for rule in used.rules:
        for step in (
            ["Delete"] if rule.deletes else [f"{patch.op} {mask_pointer(patch.path)}" for patch in rule.patches]
        ):
            page.line(f"     rule {rule.index + 1}: {step}")
    if used.resources and not used.rules:
        page.line("     none of its rules matches the cluster's labels any more")


def _where(at: Position | None) -> tuple[str, str]:
    return f" ({at._replace(column=0)})" if at else "", "dim"
