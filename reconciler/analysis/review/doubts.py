"""What an export leaves open, as far as it matters to a report."""

from collections.abc import Iterable
from dataclasses import replace

from reconciler.analysis.review.other_versions import version_doubts
from reconciler.analysis.review.report import Report
from reconciler.analysis.review.unseen_kinds import unseen_kind_findings
from reconciler.analysis.review.verdict import verdict_of
from reconciler.model.codes import apply_severities
from reconciler.model.findings import Finding, in_order
from reconciler.model.plan import Plan


def with_doubts(report: Report, before: Plan | None = None) -> Report:
    """The report, with a finding wherever its answer rests on something that the export does not show."""
    plan, changes = report.plan, report.changes or report.unapplied
    touched = {change.key for change in changes.objects} | {change.key for change in changes.placements}
    touched |= {change.run.key for change in changes.runs} | {shipment.placement for shipment in report.shipments}
    doubts = (*unseen_kind_findings(before, plan), *version_doubts(before, plan, touched))
    return with_findings(report, apply_severities(doubts, plan.settings.severities)) if doubts else report


def with_findings(report: Report, more: Iterable[Finding]) -> Report:
    """Of a finding that is there twice, the graver stays."""
    gravest = {(f.code, f.message, f.object, f.at): f for f in reversed(in_order((*report.findings, *more)))}
    report = replace(report, findings=in_order(gravest.values()))
    return replace(report, verdict=verdict_of(report))
