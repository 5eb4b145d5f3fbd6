"""A report as GitLab's code quality artifact."""

import json

from reconciler.analysis.review.report import Report
from reconciler.api.meta import Json
from reconciler.cli.views.ci_formats import fingerprinted, place, sentence
from reconciler.model.escaping import printable
from reconciler.model.findings import Finding, Severity

_SEVERITIES = {Severity.ERROR: "critical", Severity.WARNING: "minor", Severity.NOTE: "info"}


def to_gitlab(report: Report, prefix: str = "") -> str:
    # Without the base's findings, GitLab would report them as fixed.
    findings = fingerprinted((*report.findings, *report.inherited), prefix)
    return json.dumps([_issue(finding, fingerprint, prefix) for finding, fingerprint in findings], indent=2) + "\n"


def _issue(finding: Finding, fingerprint: str, prefix: str) -> Json:
    at = place(finding, prefix)
    return {
        "check_name": finding.code,
        "description": sentence(finding, ". "),
        "fingerprint": fingerprint,
        "severity": _SEVERITIES[finding.severity],
        "location": {"path": printable(at.file), "lines": {"begin": at.line}},
    }
