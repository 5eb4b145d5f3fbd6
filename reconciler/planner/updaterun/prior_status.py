"""A run compared with the status that was last recorded, and with what git asked for."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from reconciler.api.meta import Ref
from reconciler.api.runs import INITIALIZE
from reconciler.model.codes import finding
from reconciler.model.findings import Finding, HubFault
from reconciler.model.outline import Verdict, differences, outline_of
from reconciler.model.plan import RunPlan
from reconciler.model.prior_state import RecordedRun
from reconciler.model.words import join_truncated
from reconciler.planner.projection import snapshots
from reconciler.planner.updaterun.controller import UpdateRuns
from reconciler.planner.updaterun.initialization import plan_stages, with_overrides

_INITIALIZED = (Verdict.HOLDS, Verdict.ABORTS, Verdict.SUCCEEDED, Verdict.FAILED)


def with_record(runs: UpdateRuns, recorded: Mapping[Ref, RecordedRun]) -> dict[Ref, RunPlan]:
    """The plans with their differences from the record and from git.

    A difference stays in the record, or the next pass would commit again only to drop it.
    """
    return {ref: _compared(plan, recorded.get(ref), runs) for ref, plan in runs.plans.items()}


def _compared(plan: RunPlan, record: RecordedRun | None, runs: UpdateRuns) -> RunPlan:
    if record and record.uid and plan.on_hub and record.uid != plan.run.metadata.uid:
        record = None
    if plan.verdict not in _INITIALIZED:
        if record is None:
            return plan
        changes = differences(record.outline, plan.outline) if record.outline and plan.outline else ()
        finished = plan.finished or (record.finished and not plan.on_hub)
        return replace(
            plan, plan_changes=changes or record.plan_changes, unreviewed=record.unreviewed, finished=finished
        )
    # Starting a run is reviewed like adding one, and git may have moved on since it initialized.
    starts = plan.verdict == Verdict.HOLDS and plan.started_from == INITIALIZE
    if record and record.verdict in _INITIALIZED and not starts:
        return replace(plan, unreviewed=record.unreviewed)
    if plan.verdict == Verdict.HOLDS and plan.in_git:
        return replace(plan, unreviewed=tuple(_differences_from_git(plan, runs)))
    if record and record.outline and plan.outline:
        # Git may have moved on since this run ended, so the plan that was recorded for it stands in.
        return replace(plan, unreviewed=differences(record.outline, plan.outline))
    return plan


def _differences_from_git(plan: RunPlan, runs: UpdateRuns) -> Iterator[str]:
    run, projection = plan.run, runs.projection
    index = plan.snapshot_index
    family = runs.hub.resource_snapshots.get(run.placement, ())
    master = snapshots.newest_master(snapshot for snapshot in family if snapshot.index == index)
    asked = plan_stages(run, runs.scheduled(run.placement), projection)
    if master and plan.outline and not asked.faults:
        try:
            wanted = outline_of(run, with_overrides(run, asked.status, master, projection, runs.picker), runs.rules)
        except HubFault:
            wanted = None
        if wanted:
            yield from differences(replace(wanted, emptied=plan.outline.emptied), plan.outline)
    # A run in Initialize may be there only to make the hub notice new content. Starting it is checked by itself.
    if not run.spec.resource_snapshot_index and run.state(runs.rules) != INITIALIZE:
        newest = projection.exported_master(run.placement)
        if changed := [str(key) for key in projection.contents[run.placement].changed]:
            yield f"ships snapshot {index}, and git has changed {join_truncated(changed, 3)}"
        elif newest and newest.index != index:
            yield f"ships snapshot {index} instead of {newest.index}"


def record_findings(plan: RunPlan, runs: UpdateRuns) -> Iterator[Finding]:
    name, at = plan.run.ref, partial(runs.admission.at, plan.key, "metadata", "name")
    if plan.finished and not plan.on_hub:
        message = f"run {name} has finished and is gone from the hub: the applier will create it, and it will run again"
        hint = "remove it from git; to roll out again, give it a new name"
        yield finding("run-recreated", message, hint, at(), plan.key)
    elif plan.plan_changes and not plan.finished:
        changes = join_truncated(plan.plan_changes, 6, "; ")
        message = f"the plan of run {name} has changed since it was recorded: {changes}"
        yield finding("plan-changed", message, "review the new plan before the run reaches the hub", at(), plan.key)
    if plan.unreviewed and not plan.finished and not plan.given_up:
        message = f"run {name} on the hub is not what git asks for: {join_truncated(plan.unreviewed, 6, '; ')}"
        hint = "a run keeps what it was initialized with: add a new one for the rest"
        yield finding("not-as-reviewed", message, hint, at(), plan.key)
