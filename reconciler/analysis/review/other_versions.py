"""Whether the answer would be another under a KubeFleet version that the hub may run."""

from collections.abc import Collection, Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

import msgspec

from reconciler.analysis.review.affected import PLANNED_WHOLE, AffectedObjects
from reconciler.analysis.review.edits import manifests_by_key
from reconciler.api.hub import Hub
from reconciler.api.meta import Key
from reconciler.model.codes import finding
from reconciler.model.findings import Finding, Severity
from reconciler.model.inputs import Inputs
from reconciler.model.plan import Plan
from reconciler.model.words import join_truncated
from reconciler.planner import planning


class _Fact(NamedTuple):
    about: Key | None
    value: Hashable
    # The code, if the fact is an error or a warning.
    code: str = ""


def version_doubts(before: Plan | None, after: Plan, touched: Collection[Key]) -> Iterator[Finding]:
    """A finding if another version would answer otherwise. What differs on the base too is not the change's."""
    other = _other_version(after.inputs)
    if other is None or after.export is None:
        return
    is_large = len(after.export.placements) > PLANNED_WHOLE
    if is_large and not touched:
        return
    # The base's plan has the hub as far as the review has planned it.
    hub, affected = (before and before.export) or after.export, None
    if is_large:
        old, new = (manifests_by_key(plan.admission) for plan in (before or after, after))
        affected = AffectedObjects(hub, old, new, touched, with_unfinished_runs=False)
    lost, gained = _differences(after, hub, other, affected)
    if before and (lost or gained):
        lost_before, gained_before = _differences(before, hub, other, affected)
        lost, gained = lost - lost_before, gained - gained_before
    if not (lost or gained):
        return
    subjects = sorted({str(fact.about) for fact in lost | gained if fact.about}) or ["the manifests"]
    codes = sorted({fact.code for fact in gained if fact.code})
    is_wrong = after.inputs.version_is_contradicted
    yield finding(
        "hub-version-matters",
        f"the export is of KubeFleet {after.export.facts.version_range}, and {other} would treat "
        f"{join_truncated(subjects, 3)} otherwise than {after.settings.rules.tag}, whose rules were used"
        + (f" ({join_truncated(codes, 3)})" if codes else ""),
        "remove or correct hubVersion"
        if is_wrong
        else "use `reconciler export`, which tells most versions apart, or set hubVersion to the hub's tag",
        severity=None if is_wrong and codes else Severity.WARNING,
    )


def _other_version(inputs: Inputs) -> str | None:
    """The version to compare with. A rule never comes back, so a range's ends differ in all that it changes."""
    versions = inputs.hub.facts.versions if inputs.hub else ()
    if inputs.version_is_contradicted:
        return versions[-1]
    return versions[0] if len(versions) > 1 and inputs.settings.hub_version is None else None


def _differences(plan: Plan, hub: Hub, other: str, affected: AffectedObjects | None) -> tuple[set[_Fact], set[_Fact]]:
    """The facts that only the version in force gives, and those that only the other gives."""
    inputs = replace(plan.inputs, hub=hub)
    if affected:
        inputs = affected.narrow(inputs, manifests_by_key(plan.admission))
    settings = msgspec.structs.replace(inputs.settings, hub_version=other)
    ours = {fact for fact in _facts(plan) if not (affected and fact.about) or fact.about in affected}
    theirs = set(_facts(planning.plan(replace(inputs, settings=settings))))
    if affected and ours != theirs:
        # The difference may come from narrowing, and not from the version.
        ours = set(_facts(planning.plan(inputs)))
    return ours - theirs, theirs - ours


def _facts(plan: Plan) -> Iterator[_Fact]:
    for found in plan.findings:
        if found.severity is not Severity.NOTE and found.code != "hub-version-wrong":
            yield _Fact(found.object, found.severity, found.code)
    for run in plan.runs.values():
        if not run.finished:
            shape = run.outline and (run.outline.stages, run.outline.emptied, tuple(run.outline.overrides.items()))
            yield _Fact(run.key, (run.verdict, run.cause, run.run.state(plan.settings.rules), shape))
    for placement in plan.placements.values():
        yield _Fact(placement.key, (placement.clusters, frozenset(placement.content.changed)))
