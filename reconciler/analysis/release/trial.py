"""Plans a step before it is written, so that `release` never writes what `plan` would object to."""

from dataclasses import replace

from reconciler.analysis.release.steps import AGAIN, Step, run_manifest
from reconciler.api.meta import Json, Key, Ref, key_of, to_wire
from reconciler.api.runs import STOP
from reconciler.model.findings import Finding, Position, Severity
from reconciler.model.manifests import Manifest, Spot
from reconciler.model.plan import Plan, RunPlan
from reconciler.planner import planning
from reconciler.planner.updaterun.execution import binding_difference

_RACES = ("run-races-change", "run-races-strategy")


def stopped(run: RunPlan, plan: Plan) -> Json:
    """The run's manifest with `state: Stop`, made from the hub's copy if git has none."""
    if manifest := plan.admission.manifest(run.key):
        return {**manifest.body, "spec": {**manifest.body["spec"], "state": STOP}}
    return run_manifest(run.run.ref, {**to_wire(run.run.spec), "state": STOP})


def manifests_of(step: Step, plan: Plan) -> list[Json]:
    """The new run, then the runs that it stops."""
    return [step.manifest, *(stopped(each, plan) for each in step.stops)] if step.manifest else []


def tried(step: Step, plan: Plan, accept_warnings: bool) -> tuple[Step, tuple[Finding, ...]]:
    """The step, or another that says why not, with the errors and warnings that it would bring."""
    if step.manifest is None:
        return step, ()
    manifests = plan.inputs.manifests
    outgoing = [plan.admission.manifest(each.key) for each in (*step.stops, step.replaces) if each]
    kept = (each for each in manifests.documents if not any(each is other for other in outgoing))
    added = (Manifest(body, "", lambda _: Spot(Position(""))) for body in manifests_of(step, plan))
    manifests = replace(manifests, documents=(*kept, *added))
    after = planning.plan(
        replace(plan.inputs, manifests=manifests, base=plan.admission, removed=frozenset(plan.removed))
    )

    known = {(each.code, each.object, each.message) for each in plan.findings}
    key = key_of(step.manifest)
    # A rollback ships a snapshot that exists, whatever is wrong with the placement's content in git.
    placement = None if step.what == "rollback" else plan.placements[_placement_of(step.manifest)].key
    grave = tuple(
        replace(each, at=each.at if each.at and each.at.file else None)
        for each in after.findings
        if each.severity != Severity.NOTE
        and ((each.code, each.object, each.message) not in known or _taints_the_step(each, placement, after))
    )
    if races := [each for each in grave if each.code in _RACES]:
        follows = (f"Merge that by itself. When the hub has it, {AGAIN}.",)
        return Step("wait", f"The hub does not have all of git yet: {races[0].message}.", follows), ()
    run = after.runs.get(key.ref)
    if run and step.what == "run" and run.run.spec.resource_snapshot_index and _changes_nothing(run, after):
        summary = f"Every cluster has snapshot {step.index} with today's overrides."
        return Step("nothing", summary, assumes=step.assumes), ()
    if any(each.severity == Severity.ERROR for each in grave):
        return Step("blocked", f"Run {key.ref} would fail, so it was not written."), grave
    if grave and not accept_warnings:
        follows = ("Mend them, or pass --accept-warnings.",)
        return Step("blocked", f"Run {key.ref} would raise warnings, so it was not written.", follows), grave
    return step, grave


def _placement_of(run: Json) -> Ref:
    return key_of(run).ref._replace(name=run["spec"]["placementName"])


def _taints_the_step(finding: Finding, placement: Key | None, plan: Plan) -> bool:
    """An error that was there before still counts if it leaves the placement, or the inputs as a whole, in doubt."""
    is_general = finding.code.startswith("export-") or not plan.admission.complete
    return finding.severity == Severity.ERROR and (finding.object == placement if finding.object else is_general)


def _changes_nothing(run: RunPlan, plan: Plan) -> bool:
    staged = {each.cluster_name: each for each in run.status.staged_clusters()}
    return bool(staged) and all(
        (cluster := staged.get(each.spec.target_cluster)) and not binding_difference(run.run, run.status, cluster, each)
        for each in plan.projected.bindings.get(run.run.placement, ())
    )
