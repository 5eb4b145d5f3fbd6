"""Every finding code, with its meaning and default severity. docs/reference/findings.md is written from this."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from reconciler.api.meta import Key
from reconciler.api.secrets import mask_text
from reconciler.model.codes import (
    admission,
    advice,
    appliers,
    exports,
    harm,
    hub,
    loading,
    members,
    operations,
    rendering,
    review,
    workloads,
)
from reconciler.model.codes.code import Code
from reconciler.model.findings import Finding, Position, Severity, in_order
from reconciler.model.harm import Harm

SECTIONS = {
    "Reading manifests": loading.CODES,
    "Flux and Argo CD": appliers.CODES,
    "What the hub refuses to store": admission.CODES,
    "Workloads and server-side apply": workloads.CODES,
    "The export": exports.CODES,
    "Runs, placements and evictions that fail": hub.CODES,
    "Overrides that fail": rendering.CODES,
    "What the hub accepts and people regret": advice.CODES,
    "What members make of it": members.CODES,
    "Harm that cannot be undone": harm.CODES,
    "Reviews": review.CODES,
    "Reconciling": operations.CODES,
}
CODES: dict[str, Code] = {code.name: code for section in SECTIONS.values() for code in section}


def finding(
    code: str,
    message: str,
    hint: str,
    at: Position | None = None,
    about: Key | None = None,
    severity: Severity | None = None,
    harms: Iterable[Harm] = (),
) -> Finding:
    """A finding at its code's usual severity, unless the case is milder. With harms, its hint says how to mean them."""
    found = Finding(code, severity or CODES[code].severity, mask_text(message), hint, at, about, frozenset(harms))
    if found.allowance is None:
        return found
    assert CODES[code].irreversible, f"{code} is not marked as irreversible"
    return replace(found, hint=f"{hint}. If it is meant, add this line to a commit message: {found.allowance.trailer}")


def apply_severities(findings: Iterable[Finding], severities: Mapping[str, Severity]) -> tuple[Finding, ...]:
    """The findings at the configured severities, gravest first.

    A case that is milder than its code, such as a run given up, is never raised.
    """

    def grade(found: Finding) -> Finding:
        wanted = severities.get(found.code)
        if wanted is None or found.severity.rank > max(wanted.rank, CODES[found.code].severity.rank):
            return found
        return replace(found, severity=wanted)

    return in_order(map(grade, findings))
