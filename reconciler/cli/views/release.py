"""A step of `release`."""

from collections.abc import Sequence

from reconciler.adapters.files.source_lines import SourceLines
from reconciler.analysis.release.steps import ReleaseStep
from reconciler.api.meta import Json
from reconciler.api.yaml.writer import dump_yaml
from reconciler.cli.views.console import Page
from reconciler.cli.views.findings import finding_json, print_findings
from reconciler.cli.views.plan_json import shipment_json
from reconciler.cli.views.report_text import print_shipments
from reconciler.model.findings import Finding
from reconciler.operations.release import FileEdits


def release_document(
    step: ReleaseStep, edits: FileEdits, bodies: list[Json], findings: Sequence[Finding], dry_run: bool
) -> Json:
    return {
        "formatVersion": 1,
        "step": step.what,
        "summary": step.summary,
        "files": sorted(edits.files),
        "written": bool(edits.files) and not dry_run,
        "manifests": bodies,
        "shipments": list(map(shipment_json, step.shipments)),
        "next": [*step.assumes, *edits.remarks, *step.follows],
        "findings": list(map(finding_json, findings)),
    }


def print_release(
    page: Page,
    step: ReleaseStep,
    edits: FileEdits,
    bodies: list[Json],
    findings: Sequence[Finding],
    dry_run: bool,
    source: SourceLines,
) -> None:
    lead = {"wait": "Wait. ", "nothing": "Nothing to release. "}.get(step.what, "")
    page.line((lead + step.summary, "bold red" if step.what == "blocked" else "bold"))
    for file in sorted(edits.files):
        page.line("  ", ("would write " if dry_run else "wrote ", "green"), file)
    if dry_run:
        for body in bodies:
            for line in ("---", *dump_yaml(body).splitlines()):
                page.line(line)
    print_shipments(page, step.shipments)
    print_findings(page, findings, source)
    if follows := (*step.assumes, *edits.remarks, *step.follows):
        page.heading("Next:")
        for number, text in enumerate(follows, 1):
            page.line(f"  {number}. {text}")
