"""The one function behind every command. It does no I/O and reads no clock."""

from collections.abc import Collection, Iterator

from reconciler.api.export_command import kubectl_get
from reconciler.api.hub import Hub
from reconciler.api.meta import Key
from reconciler.api.placements import Placement
from reconciler.api.runs import Run, RunStatus
from reconciler.model.change import Change, with_namespace_contents
from reconciler.model.codes import finding, graded
from reconciler.model.earlier import Earlier
from reconciler.model.findings import Finding, in_order
from reconciler.model.manifests import Admission, Manifests
from reconciler.model.outline import Verdict
from reconciler.model.plan import Plan, RunPlan
from reconciler.model.settings import Settings
from reconciler.planner.admission import admit, identities
from reconciler.planner.checks import advice
from reconciler.planner.checks.assumptions import NEWEST_RULES, assumptions
from reconciler.planner.checks.placements import placement_findings
from reconciler.planner.placement.placements import plan_placement
from reconciler.planner.projection.inventory import next_inventory
from reconciler.planner.projection.projection import Projection
from reconciler.planner.updaterun.earlier_record import record_findings, with_record
from reconciler.planner.updaterun.failures import failure_findings
from reconciler.planner.updaterun.runs import RunJudge

NO_EXPORT = "export-missing"


def plan(
    manifests: Manifests,
    removed: Collection[Key],
    hub: Hub | None,
    earlier: Earlier,
    settings: Settings,
    *,
    before: Admission | None = None,
) -> Plan:
    """What the hub will do with the manifests.

    Besides `removed`, an object has left git if the earlier status or `before`, the base branch, has it and the
    manifests do not. While a manifest cannot be read, nothing has.
    """
    known = {*removed, *earlier.inventory, *((*before.fleet, *before.workloads) if before else ())}
    gone: frozenset[Key] = frozenset()
    if known and settings.prune and not manifests.unreadable:
        present = identities(manifests, settings)
        gone = with_namespace_contents(known - present, hub, present)
    admission = admit(manifests, hub, settings, gone, before)
    if hub is None:
        return _without_export(manifests, admission, earlier, settings)

    change = Change(admission, gone if admission.complete else frozenset(), earlier.inventory, before)
    projection = Projection(hub, change, settings)
    judge = RunJudge(projection)
    runs = with_record(judge, earlier.runs)
    return Plan(
        runs=runs,
        placements={ref: plan_placement(each, projection) for ref, each in sorted(projection.hub.placements.items())},
        evictions=dict(sorted(projection.hub.evictions.items())),
        findings=in_order(graded(_findings(judge, runs.values()), settings.severities)),
        assumptions=tuple(assumptions(projection)),
        removed=tuple(sorted(projection.change.removed)),
        skipped=manifests.skipped,
        inventory=next_inventory(projection),
        settings=settings,
        admission=admission,
        export=hub,
        projected=projection.hub,
    )


def _findings(judge: RunJudge, runs: Collection[RunPlan]) -> Iterator[Finding]:
    yield from judge.admission.findings
    yield from judge.findings
    yield from failure_findings(judge)
    unfinished = {each.key: Placement.key_for(each.run.placement) for each in runs if not each.finished}
    explained = {(each.code, unfinished[each.object]) for each in judge.findings if each.object in unfinished}
    yield from placement_findings(judge.projection, explained)
    yield from advice(judge)
    for run in runs:
        yield from record_findings(run, judge)


def _without_export(manifests: Manifests, admission: Admission, earlier: Earlier, settings: Settings) -> Plan:
    stored = [each.stored for _, each in sorted(admission.fleet.items())]
    runs = {
        run.ref: RunPlan(run, Verdict.UNKNOWN, None, None, RunStatus(), None, in_git=True, on_hub=False, finished=False)
        for run in stored
        if isinstance(run, Run)
    }
    message = "there is no export of the hub, so nothing can be said of what it will do"
    missing = finding(NO_EXPORT, message, f"run `reconciler export`, or: {kubectl_get(settings.rules)}", None, None)
    return Plan(
        runs=dict(sorted(runs.items())),
        placements={},
        evictions={},
        findings=in_order(graded((*admission.findings, missing), settings.severities)),
        assumptions=() if settings.hub_version else (NEWEST_RULES,),
        removed=(),
        skipped=manifests.skipped,
        inventory=earlier.inventory,
        settings=settings,
        admission=admission,
        export=None,
        projected=Hub.of(stored),
    )
