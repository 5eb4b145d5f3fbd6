"""The answer of `validate`: whether the hub would accept the manifests, and how far that was checked."""

from collections.abc import Callable
from dataclasses import dataclass

from reconciler.api.meta import Json
from reconciler.api.versions import LATEST
from reconciler.cli.views.console import Page
from reconciler.cli.views.findings import finding_json, print_findings
from reconciler.model.findings import Finding, Position, Severity
from reconciler.model.manifests import Admission, Manifests
from reconciler.model.words import count, join_truncated


@dataclass(frozen=True)
class Validation:
    manifests: Manifests
    admission: Admission
    # At their configured severities.
    findings: tuple[Finding, ...]
    hub_version: str | None
    has_export: bool

    @property
    def accepted(self) -> bool:
        """Whatever the severities say: a lowered one changes the exit code, not what the hub does."""
        return self.admission.complete and not any(each.code.startswith("refused-") for each in self.findings)


def validation_document(validation: Validation) -> Json:
    admission = validation.admission
    return {
        "formatVersion": 1,
        "accepted": validation.accepted,
        "hubVersion": validation.hub_version or LATEST,
        "updatesChecked": validation.has_export,
        "counts": {
            "kubefleet": len(admission.fleet),
            "workloads": len(admission.workloads),
            "refused": len(admission.refused),
        },
        "skipped": [{"file": file, "reason": reason} for file, reason in validation.manifests.skipped],
        "findings": [finding_json(finding) for finding in validation.findings],
    }


def print_validation(page: Page, validation: Validation, source_line: Callable[[Position], str | None]) -> None:
    if validation.findings:
        # In the order in which a person goes through the files to fix them.
        findings = sorted(validation.findings, key=lambda each: (each.severity.rank, each.at or ()))
        print_findings(page, findings, source_line)
        page.line()
    tallies = ((sum(each.severity is severity for each in validation.findings), severity) for severity in Severity)
    tally = ", ".join(count(number, severity) for number, severity in tallies if number)
    style = "bold green" if validation.accepted and "error" not in tally else "bold red"
    page.line((_verdict(validation), style), f" ({tally})" if tally else "")
    for remark in _remarks(validation):
        page.line((remark, "dim"))


def _verdict(validation: Validation) -> str:
    admission, total = validation.admission, len(validation.manifests.documents)
    taken = len(admission.fleet) + len(admission.workloads)
    if admission.refused:
        objects = count(taken + len(admission.refused), "object")
        rest = "" if admission.complete else ", and some manifests cannot be read or identified"
        return f"The hub would refuse {len(admission.refused):,} of {objects}{rest}."
    if not validation.accepted:
        return "Some manifests cannot be read or identified, so they cannot be applied."
    if not total:
        return "There are no manifests to check."
    return f"The hub would accept {count(taken, 'object')}, {len(admission.fleet):,} of them KubeFleet's."


def _remarks(validation: Validation) -> list[str]:
    remarks = []
    if skipped := [file for file, _ in validation.manifests.skipped]:
        remarks.append(f"Skipped, as no manifests: {join_truncated(skipped, 5)}.")
    if not validation.has_export:
        remarks.append("With no usable export, every object counts as new: the rules on updates are not checked.")
    if not validation.hub_version:
        remarks.append(
            "Assumed the newest KubeFleet rules; `reconciler export` tells an older hub, and so does hubVersion."
        )
    return remarks
