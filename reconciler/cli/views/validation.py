"""The answer of `validate`: whether the hub would accept the manifests, and how far that was checked."""

from collections.abc import Iterator

from reconciler.api.meta import Json
from reconciler.api.versions import LATEST
from reconciler.cli.views.console import Page
from reconciler.cli.views.findings import SourceLine, finding_json, print_findings
from reconciler.model.findings import Severity, any_at_least, tally
from reconciler.model.inputs import Inputs
from reconciler.model.manifests import Admission
from reconciler.model.words import count, join_truncated
from reconciler.planner.admission import is_accepted


def validation_document(inputs: Inputs, admission: Admission) -> Json:
    return {
        "formatVersion": 1,
        "accepted": is_accepted(admission),
        "hubVersion": inputs.settings_in_force.hub_version or LATEST,
        "updatesChecked": inputs.hub is not None,
        "uncheckedKinds": list(admission.unchecked_kinds),
        "counts": {
            "kubefleet": len(admission.fleet),
            "workloads": len(admission.workloads),
            "refused": len(admission.refused),
        },
        "skipped": [{"file": file, "reason": reason} for file, reason in inputs.manifests.skipped],
        "findings": [finding_json(finding) for finding in admission.findings],
    }


def print_validation(page: Page, inputs: Inputs, admission: Admission, source_line: SourceLine) -> None:
    if admission.findings:
        # In the order in which a person goes through the files to fix them.
        findings = sorted(admission.findings, key=lambda finding: (finding.severity.rank, finding.at or ()))
        print_findings(page, findings, source_line)
        page.line()
    is_fine = is_accepted(admission) and not any_at_least(admission.findings, Severity.ERROR)
    page.line((_verdict(inputs, admission), "bold green" if is_fine else "bold red"), tally(admission.findings))
    for remark in _remarks(inputs, admission):
        page.line((remark, "dim"))


def _verdict(inputs: Inputs, admission: Admission) -> str:
    taken = len(admission.fleet) + len(admission.workloads)
    if admission.refused:
        objects = count(taken + len(admission.refused), "object")
        rest = "" if admission.complete else ", and some manifests cannot be read or identified"
        return f"The hub would refuse {len(admission.refused):,} of {objects}{rest}."
    if not is_accepted(admission):
        return "Some manifests cannot be read or identified, so they cannot be applied."
    if not inputs.manifests.documents:
        return "There are no manifests to check."
    return f"The hub would accept {count(taken, 'object')}, {len(admission.fleet):,} of them KubeFleet's."


def _remarks(inputs: Inputs, admission: Admission) -> Iterator[str]:
    if skipped := [file for file, _ in inputs.manifests.skipped]:
        yield f"Skipped, as no manifests: {join_truncated(skipped, 5)}."
    if kinds := admission.unchecked_kinds:
        yield f"Not checked, for lack of a schema: {join_truncated(kinds, 20)}."
    if inputs.hub is None:
        yield "With no usable export, every object counts as new: the rules on updates are not checked."
    if not inputs.settings_in_force.hub_version:
        yield "Assumed the newest KubeFleet rules; `reconciler export` tells an older hub, and so does hubVersion."
