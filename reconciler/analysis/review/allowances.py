"""Meant harm: what cannot be undone is an error of the change that brings it, until the change allows it."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from reconciler.analysis.review.report import Allowed
from reconciler.model.codes import CODES, finding
from reconciler.model.findings import Finding, Severity
from reconciler.model.harm import Allowance
from reconciler.model.plan import Plan
from reconciler.model.words import join_truncated, nearest


class Allowances(NamedTuple):
    """All that a change allows."""

    given: tuple[Allowance, ...] = ()
    # False if a shallow clone hides some of its commits.
    complete: bool = True


class GradedHarm(NamedTuple):
    # The merge's findings with harm that the base does not have, as the plan has them.
    new: frozenset[Finding]
    # What the review has in their place, and its notes on the allowances.
    findings: tuple[Finding, ...]
    allowed: tuple[Allowed, ...]


def grade_harm(before: Plan, after: Plan, allowances: Allowances) -> GradedHarm:
    known = {harm for found in before.findings for harm in found.harms}
    new = [found for found in after.findings if not found.harms <= known]
    given = {each._replace(commit=None): each for each in reversed(allowances.given)}
    findings, allowed = [], []
    for found in new:
        if found.allowance and (allowance := given.get(found.allowance)):
            allowed.append(Allowed(allowance, found.message))
            findings.append(replace(found, severity=Severity.WARNING, hint=""))
        else:
            findings.append(replace(found, severity=_severity(found.code, before, after)))
    wanted = {found.allowance for found in after.findings if found.allowance}
    missing = sorted({found.allowance for found in new if found.allowance} - given.keys())
    findings += (_unused(each, missing) for plain, each in given.items() if plain not in wanted)
    if missing and not allowances.complete:
        message = "this shallow clone lacks commits of the change, so their trailers were not read"
        findings.append(finding("commits-not-fetched", message, "fetch the whole history, as with fetch-depth: 0"))
    return GradedHarm(frozenset(new), tuple(findings), tuple(allowed))


def _severity(code: str, *sides: Plan) -> Severity:
    """The severity of new harm: an error, unless the base lowers it already and the change leaves it so."""
    return min((side.settings.severities.get(code, Severity.ERROR) for side in sides), key=lambda each: each.rank)


def _unused(allowance: Allowance, missing: Collection[Allowance]) -> Finding:
    why, hint = next(_reasons(allowance, missing))
    message = f"{str(allowance)[:200]!r}, from {allowance.origin}, allows nothing: {why}"
    return finding("allowance-unused", message, hint)


def _reasons(allowance: Allowance, missing: Collection[Allowance]) -> Iterator[tuple[str, str]]:
    irreversible = [name for name, code in CODES.items() if code.irreversible]
    if allowance.code in CODES and allowance.code not in irreversible:
        yield f"{allowance.code} cannot be allowed", f"mend it; only these can be: {join_truncated(irreversible, 20)}"
    near = nearest(allowance.trailer, [given.trailer for given in missing])
    hint = f"you may mean: {near}" if near else "a finding that can be allowed has the line in its hint"
    if allowance.code not in CODES:
        yield "there is no such code", hint
    if not allowance.name or any(mark in allowance.name for mark in "*?, "):
        yield "it takes one code and one name, without wildcards", hint
    yield "this change does no such harm", hint
