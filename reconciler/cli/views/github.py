"""A report as workflow commands, which GitHub Actions shows as annotations on the lines of a pull request."""

from reconciler.analysis.review.report import Report
from reconciler.cli.views.ci_formats import place, sentence
from reconciler.model.escaping import log_line, printable
from reconciler.model.findings import Finding, Severity
from reconciler.model.words import count

_COMMANDS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTE: "notice"}
# For each level in one step. GitHub drops the rest without a word.
MOST_ANNOTATIONS = 10


def to_github(report: Report, prefix: str = "") -> str:
    lines = [log_line(f"reconciler: {report.verdict}")]
    for severity, name in _COMMANDS.items():
        findings = [finding for finding in report.findings if finding.severity is severity]
        shown = findings if len(findings) <= MOST_ANNOTATIONS else findings[: MOST_ANNOTATIONS - 1]
        lines += [_annotation(finding, prefix) for finding in shown]
        if rest := len(findings) - len(shown):
            more = count(rest, f"more {severity}")
            lines.append(workflow_command(name, f"{more}: see the summary, or run `reconciler plan`"))
    return "\n".join(lines) + "\n"


def _annotation(finding: Finding, prefix: str) -> str:
    where = {}
    if finding.at:
        at = place(finding, prefix)
        where = {"file": printable(at.file), "line": str(at.line), **({"col": str(at.column)} if at.column else {})}
    return workflow_command(_COMMANDS[finding.severity], sentence(finding), **where, title=finding.code)


def workflow_command(name: str, message: str, **properties: str) -> str:
    listed = ",".join(f"{key}={_escaped(value, '%,:')}" for key, value in properties.items())
    return f"::{name}{' ' if listed else ''}{listed}::{_escaped(message, '%')}"


def _escaped(text: str, special: str) -> str:
    return text.translate({ord(character): f"%{ord(character):02X}" for character in special + "\r\n"})
