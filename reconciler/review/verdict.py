"""The first line: the gravest thing first, and never "fine" about what is unknown."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from reconciler.api.hub import TYPES
from reconciler.api.runs import INITIALIZE, RUN, STOP
from reconciler.model.findings import Finding, Severity
from reconciler.model.outline import Verdict
from reconciler.model.plan import Plan, RunPlan
from reconciler.model.words import count, some
from reconciler.review.changes import FAULTY, staying_runs
from reconciler.review.report import Changes, Report, RunChange, Shipment, is_in_flight
from reconciler.review.stages import pace_of

_MOST_CLAUSES = 3
_STATE_VERBS = {RUN: "starts", STOP: "stops"}
# What a reviewer must know to weigh the rest, by the code of the finding that tells more.
_CAVEATS = {
    "export-stale": "the export is stale",
    "export-edited": "this change edits the export that it is judged by",
    "settings-changed": "this change edits reconciler.yaml",
}


def verdict_of(report: Report) -> str:
    plan, changes = report.plan, report.changes
    errors = [finding for finding in report.findings if finding.severity is Severity.ERROR]
    conflicts = [finding.at.file for finding in errors if finding.code == "merge-conflict" and finding.at]
    if conflicts:
        return f"Cannot tell what merging does: it conflicts with the base in {some(conflicts, 2)}"
    runs = (
        list(staying_runs(plan).values()) if changes is None else [c.run for c in changes.runs if c.what != "deleted"]
    )
    faults = [*_faults(report, runs, errors)]
    effects = [*_effects(report, runs)]
    clauses = [*faults, *effects][:_MOST_CLAUSES] or [_quiet(report)]
    if len(faults) + len(effects) > len(clauses):
        clauses.append("and more")
    # "Merging" is said once.
    first = next((index for index, clause in enumerate(clauses) if clause.startswith("Merging ")), len(clauses))
    clauses[first + 1 :] = [re.sub("^Merging ", "it ", clause) for clause in clauses[first + 1 :]]
    return "; ".join([*clauses, *_caveats(report)]) + _tally(report.findings)


def _names(runs: Sequence[RunPlan]) -> str:
    return some([str(run.key.ref) for run in runs], 2)


def _faults(report: Report, runs: list[RunPlan], errors: list[Finding]) -> Iterator[str]:
    plan, changes = report.plan, report.changes
    if plan.export is None:
        yield f"Cannot tell what {'the hub will do' if changes is None else 'merging does'}: there is no usable export"
        return
    blamed = {finding.object for finding in report.findings}
    if changes is not None:
        # Also those that the base has broken and that the change touches without mending them.
        runs = list({run.key: run for run in (*runs, *(r for r in plan.runs.values() if r.key in blamed))}.values())
    aborted = [run for run in runs if run.verdict is Verdict.ABORTS]
    by_merging = [each.run for each in changes.runs if each.what == "aborted"] if changes else []
    if by_merging:
        yield f"Merging aborts {_names(by_merging)}{_now_in(by_merging)}"
    if doomed := [run for run in aborted if all(run is not other for other in by_merging)]:
        yield f"{_names(doomed)} will {'abort' if changes is None else 'still abort'}{_now_in(doomed)}"
    for verdict, phrase in (
        (Verdict.CANNOT_INITIALIZE, "cannot initialize"),
        (Verdict.RETRYING, "will be put off by the hub"),
        (Verdict.UNKNOWN, "cannot be judged"),
    ):
        if found := [run for run in runs if run.verdict is verdict and not run.finished]:
            yield f"{_names(found)} {phrase}" + (f": {found[0].cause}" if len(found) == 1 and found[0].cause else "")
    explained = {(run.key, run.cause) for run in runs}
    if refused := [finding for finding in errors if finding.code.startswith("refused-")]:
        subjects = list(dict.fromkeys(str(f.object or (f.at.file if f.at else "a manifest")) for f in refused))
        yield f"The hub would refuse {some(subjects, 2)}"
    elif errors and not any((finding.object, finding.code) in explained for finding in errors):
        first = errors[0]
        subject = f" in {first.object.ref}" if first.object else ""
        yield f"{'Not safe to apply' if changes is None else 'Not safe to merge'}: {first.code}{subject}"
    failed = (Verdict.FAILED, Verdict.CANNOT_INITIALIZE)
    if found := [run for run in runs if run.finished and run.verdict in failed and run.key in blamed]:
        yield f"{_names(found)} failed on the hub"


def _now_in(runs: list[RunPlan]) -> str:
    return f", now in stage {runs[0].current_stage}" if len(runs) == 1 and runs[0].current_stage else ""


def _effects(report: Report, runs: list[RunPlan]) -> Iterator[str]:
    changes = report.changes
    yield from _losses(changes) if changes is not None else _removals(report.plan)
    added = runs if changes is None else [each.run for each in changes.runs if each.what == "added"]
    if new := [run for run in added if run.verdict is Verdict.READY]:
        yield _new_runs(new, report.plan)
    # Where a run is there and faulty, adding one is not the advice.
    stalled = {run.run.placement for run in runs if run.verdict in FAULTY and not run.finished}
    yield from _shipping([s for s in report.shipments if s.when != "not-yet" or s.placement.ref not in stalled])
    if changes is not None:
        yield from _edits(changes)
    elif flying := [run for run in runs if is_in_flight(run) and run.verdict is Verdict.HOLDS]:
        waits = flying[0].waits if len(flying) == 1 else ()
        yield f"{_names(flying)} is waiting for {waits[0].text}" if waits else f"{count(len(flying), 'run')} in flight"


def _removals(plan: Plan) -> Iterator[str]:
    if plan.removed:
        yield f"The applier will delete {some([str(key) for key in plan.removed], 2)}"


def _losses(changes: Changes) -> Iterator[str]:
    emptied = {cluster for each in changes.placements for cluster in each.emptied}
    if deleted := [str(each.key.ref) for each in changes.placements if each.what == "deleted"]:
        empties = f" and empties {count(len(emptied), 'cluster')}" if emptied else ""
        yield f"Merging deletes placement{'s' * (len(deleted) > 1)} {some(deleted, 2)}{empties}"
    elif emptied:
        placements = [str(each.key.ref) for each in changes.placements if each.emptied]
        yield f"Merging removes {some(placements, 2)} from {some(sorted(emptied), 2)}"
    if stopped := [each.run for each in changes.runs if each.cuts_short]:
        yield f"Merging deletes {_names(stopped)}{_now_in(stopped) or ', in flight'}"
    if gates := [gate for each in changes.objects for gate in each.gates_removed]:
        yield f"Merging removes the {gates[0]}" if len(gates) == 1 else f"Merging removes {len(gates):,} gates"


def _new_runs(runs: list[RunPlan], plan: Plan) -> str:
    outlines = [run.outline for run in runs if run.outline]
    paces = [pace_of(outline, plan.settings.rules) for outline in outlines]
    clusters = {cluster for outline in outlines for cluster in outline.stage_by_cluster()}
    facts = [
        count(sum(len(outline.stages) for outline in outlines), "stage"),
        count(len(clusters), "cluster"),
        count(sum(pace.approvals for pace in paces), "approval"),
    ]
    if emptied := {cluster for outline in outlines for cluster in outline.emptied}:
        facts.append(f"{count(len(emptied), 'cluster')} emptied")
    if plan.settings.rules.run_state and all(run.run.spec.state in (INITIALIZE, STOP) for run in runs):
        facts.append("not started")
    return f"{count(len(runs), 'new run')}: {', '.join(facts)}"


def _shipping(shipments: list[Shipment]) -> Iterator[str]:
    for when, ending in (("on-merge", "on merge, without stages"), ("not-yet", "until a run is added")):
        if names := [str(each.placement.ref) for each in shipments if each.when == when]:
            s = "s" * (len(names) == 1)
            yield f"{some(names, 2)} change{s}, and {f'ship{s}' if when == 'on-merge' else 'nothing ships'} {ending}"


def _edits(changes: Changes) -> Iterator[str]:
    by_verb: dict[str, list[RunChange]] = {}
    for each in changes.runs:
        if each.what in ("repaired", "changed"):
            verb = "repairs" if each.what == "repaired" else _STATE_VERBS.get(each.new_state, "changes")
            by_verb.setdefault(verb, []).append(each)
    for verb, found in by_verb.items():
        only = found[0].details if len(found) == 1 and verb == "changes" else ()
        detail = f" ({only[0]})" if len(only) == 1 else ""
        yield f"Merging {verb} {_names([each.run for each in found])}{detail}"
    if added := [each for each in changes.placements if each.what == "added"]:
        clusters = {cluster for each in added for cluster in each.gained}
        yield f"{count(len(added), 'new placement')} on {count(len(clusters), 'cluster')}"
    if moved := [each for each in changes.placements if each.what == "changed" and (each.gained or each.lost)]:
        s = "s" * (len(moved) == 1)
        gained, lost = {c for each in moved for c in each.gained}, {c for each in moved for c in each.lost}
        parts = [f"{verb}{s} {count(len(of), 'cluster')}" for verb, of in (("gain", gained), ("lose", lost)) if of]
        yield f"{some([str(each.key.ref) for each in moved], 2)} {' and '.join(parts)}"


def _quiet(report: Report) -> str:
    changes = report.changes
    if changes is None:
        if not report.plan.admission.fleet and not report.plan.admission.workloads:
            return "No manifests found, and no run in flight"
        return "No run is new or in flight" + (", and the hub lacks some of git's edits" * report.has_changes)
    if not changes.objects:
        return "Merging changes no manifest"
    tally: Counter[str] = Counter(each.what for each in changes.objects)
    verbs = {"deleted": "deletes", "abandoned": "stops managing", "added": "adds", "changed": "edits"}
    only_workloads = all(each.key.kind not in TYPES for each in changes.objects)
    ending = ", and no cluster receives anything new" * only_workloads
    if len(changes.objects) == 1:
        (only,) = changes.objects
        detail = f" ({only.details[-1]})" if only.details and len(only.details[-1]) < 80 else ""
        return f"Merging {verbs[only.what]} {only.key}{detail}{ending}"
    parts = [f"{verb} {count(tally[what], 'object')}" for what, verb in verbs.items() if what in tally]
    return f"Merging {', '.join(parts)}{ending}"


def _caveats(report: Report) -> Iterator[str]:
    codes = {finding.code for finding in report.findings}
    yield from (caveat for code, caveat in _CAVEATS.items() if code in codes)
    if blind := {str(s.placement.ref) for s in report.shipments if any(group.unknown for group in s.groups)}:
        yield f"what clusters receive of {some(sorted(blind), 2)} is not fully known"
    if report.changes and report.plan.export is not None:
        blamed = {finding.object for finding in report.findings}
        if unknown := [r for r in report.plan.runs.values() if r.verdict is Verdict.UNKNOWN and r.key not in blamed]:
            yield f"the effect on {_names(unknown)} is unknown"
    if inherited := sum(finding.severity is Severity.ERROR for finding in report.inherited):
        yield f"the base already has {count(inherited, 'error')}"


def _tally(findings: tuple[Finding, ...]) -> str:
    tally = Counter(finding.severity for finding in findings)
    parts = [count(tally[severity], severity) for severity in (Severity.ERROR, Severity.WARNING) if tally[severity]]
    return f" ({', '.join(parts)})" if parts else ""
