"""The plan for a terminal: each run's stages as a table, then the findings."""

from collections.abc import Sequence

from reconciler.api import names
from reconciler.api.condition_types import SUCCEEDED
from reconciler.api.meta import FALSE, TRUE, status_of
from reconciler.api.runs import StageUpdatingStatus
from reconciler.cli.views.console import Page, Part
from reconciler.cli.views.findings import SourceLine, print_findings
from reconciler.model.findings import Finding
from reconciler.model.outline import Verdict
from reconciler.model.plan import PlacementPlan, Plan, RunPlan
from reconciler.model.words import count, join_truncated, timestamp

_STYLES = {
    Verdict.READY: "green",
    Verdict.HOLDS: "green",
    Verdict.SUCCEEDED: "green",
    Verdict.RETRYING: "yellow",
    Verdict.FAILED: "yellow",
}
_MOST_ROWS = 20
_MOST_CLUSTERS = 8
_MOST_QUIET_RUNS = 3


def print_plan(page: Page, plan: Plan, findings: Sequence[Finding], source_line: SourceLine | None = None) -> None:
    troubled = {each.object for each in findings}
    quiet = [each for each in plan.runs.values() if each.verdict == Verdict.HOLDS and each.key not in troubled]
    print_runs(page, plan, quiet if len(quiet) > _MOST_QUIET_RUNS else ())
    print_placements(page, plan)
    _print_evictions(page, plan)
    if findings:
        page.line()
        print_findings(page, findings, source_line)
    print_footer(page, plan)


def print_runs(page: Page, plan: Plan, in_brief: Sequence[RunPlan] = ()) -> None:
    brief = {each.key for each in in_brief}
    for run in plan.runs.values():
        if (not run.finished or not run.on_hub) and run.key not in brief:
            page.line()
            print_run(page, run)
    if in_brief:
        page.line()
        page.line(("Runs that hold", "bold"), ("  `reconciler status` shows their stages", "dim"))
        waiting = [
            (
                str(each.run.ref),
                each.current_stage or "-",
                join_truncated([wait.text for wait in each.waits], 2, "; ") or "-",
            )
            for each in in_brief
        ]
        _table(page, ("Run", "Stage", "Waiting for"), waiting)
    if finished := [each for each in plan.runs.values() if each.finished and each.on_hub]:
        finished.sort(key=lambda each: str(each.run.metadata.creation_timestamp), reverse=True)
        page.line()
        page.line(("Finished runs", "bold"))
        rows = [(str(each.run.ref), each.run.spec.placement_name, _verdict(each)) for each in finished]
        _table(page, ("Run", "Placement", "Outcome"), rows)


def _table(page: Page, headers: Sequence[str], rows: Sequence[Sequence[Part]]) -> None:
    page.table(headers, rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        page.line((f"  and {len(rows) - _MOST_ROWS:,} more; `--output json` lists all", "dim"))


def _verdict(run: RunPlan) -> Part:
    return run.verdict + (f" ({run.cause})" if run.cause else ""), _STYLES.get(run.verdict, "bold red")


def print_run(page: Page, run: RunPlan) -> None:
    facts = [f"placement {run.run.spec.placement_name}"]
    if run.outline:
        facts.append(f"snapshot {run.outline.resource_index or 'unknown'}")
    if run.verdict != Verdict.UNKNOWN and not (run.in_git and run.on_hub):
        facts.append("not on the hub yet" if run.in_git else "not in git")
    page.line("Run ", (str(run.run.ref), "bold"), ": ", _verdict(run), (f"  {', '.join(facts)}", "dim"))
    if run.outline and run.status.deletion_stage_status:
        rows: list[Sequence[Part]] = [
            (
                stage.name,
                _progress(done, run),
                str(stage.concurrency),
                ", ".join(stage.before) or "-",
                ", ".join(stage.after) or "-",
                join_truncated(stage.clusters, _MOST_CLUSTERS) or "none",
            )
            for stage, done in zip(run.outline.stages, run.status.stages_status or (), strict=False)
        ]
        if emptied := run.outline.emptied:
            progress = _progress(run.status.deletion_stage_status, run)
            rows.append((("(delete)", "yellow"), progress, "all", "-", "-", join_truncated(emptied, _MOST_CLUSTERS)))
        page.table(("Stage", "Done", "At once", "Before", "After", "Clusters, in order"), rows)
    for wait in run.waits:
        since = f", since {timestamp(wait.since)}" if wait.since and not wait.until else ""
        page.line(("  Waiting", "yellow"), f" for {wait.text}{since}")
        if wait.command:
            page.line(f"    {wait.command}")


def _progress(stage: StageUpdatingStatus, run: RunPlan) -> Part:
    tally = f"{sum(each.succeeded for each in stage.clusters)}/{len(stage.clusters)}"
    outcome = status_of(stage.conditions, SUCCEEDED)
    if outcome in (TRUE, FALSE):
        return (f"{tally} done", "green") if outcome == TRUE else (f"{tally} failed", "red")
    is_current = stage.stage_name == run.current_stage and (stage.conditions or stage.stage_name == names.DELETE_STAGE)
    return (f"{tally} now", "bold") if is_current else tally


def print_placements(page: Page, plan: Plan) -> None:
    """Those that are new, short of clusters or have unreleased content come first."""
    if not plan.placements:
        return
    placements = sorted(
        plan.placements.values(), key=lambda each: each.on_hub and each.fully_scheduled and not each.content.changed
    )
    page.line()
    page.line(("Placements", "bold"))
    page.table(("Placement", "Policy", "Content", "Rollout", "Clusters"), map(_placement_row, placements[:_MOST_ROWS]))
    if len(placements) > _MOST_ROWS:
        page.line((f"  and {len(placements) - _MOST_ROWS:,} more; `--output json` lists all", "dim"))


def _placement_row(each: PlacementPlan) -> Sequence[Part]:
    policy = each.placement.policy.type + (f" #{each.policy_snapshot_index}" if each.policy_snapshot_index else "")
    named = join_truncated(each.clusters, 6 if len(each.clusters) <= 6 else 3)
    clusters = f"{len(each.clusters)}: {named}" if each.clusters else "none"
    name = str(each.placement.ref) if each.on_hub else f"{each.placement.ref} (new)"
    return name, policy, each.content.state, _rollout(each), clusters


def _rollout(placement: PlacementPlan) -> Part:
    """The first condition that is not True says how far the rollout has come."""
    if placement.complete:
        return "complete", "green"
    lagging = next((each for each in placement.status.conditions if each.status != TRUE), None)
    if lagging is None:
        return "no clusters"
    if lagging.reason == "RolloutControlledByExternalController":
        return "up to runs"
    return lagging.reason, "yellow" if lagging.status == FALSE else ""


def _print_evictions(page: Page, plan: Plan) -> None:
    rows = [
        (each.name, each.spec.placement_name, each.spec.cluster_name, each.status.conditions[-1].message)
        for each in plan.evictions.values()
        if each.status.conditions
    ]
    if rows:
        page.line()
        page.line(("Evictions", "bold"))
        _table(page, ("Eviction", "Placement", "Cluster", "Outcome"), rows)


def print_footer(page: Page, plan: Plan) -> None:
    page.line()
    if plan.removed:
        page.line(f"Left git, and will be deleted: {join_truncated(plan.removed)}")
    if plan.inputs.manifests.skipped:
        page.line(
            (f"Not read as manifests: {join_truncated([file for file, _ in plan.inputs.manifests.skipped], 5)}", "dim")
        )
    if plan.export:
        size = f"{count(len(plan.export.clusters), 'cluster')}, {count(len(plan.export.placements), 'placement')}"
        page.line((f"Export of {timestamp(plan.export.taken_at)}: {size}.", "dim"))
    for assumption in plan.assumptions:
        page.line((f"Assumed: {assumption}", "dim"))
