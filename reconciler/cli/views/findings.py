"""What the views of all commands share: objects and findings as JSON, and findings as text."""

from collections.abc import Callable, Iterable

from reconciler.api.meta import Json, Key
from reconciler.cli.views.console import Page
from reconciler.model.findings import Finding, Position, Severity

SourceLine = Callable[[Position], str | None]

_STYLES = {Severity.ERROR: "bold red", Severity.WARNING: "bold yellow", Severity.NOTE: "bold cyan"}
_LONGEST_LINE = 160


def identity(key: Key) -> Json:
    return {"kind": key.kind, **({"namespace": key.namespace} if key.namespace else {}), "name": key.name}


def finding_json(finding: Finding) -> Json:
    place = finding.at._asdict() if finding.at else {}
    optional = {"hint": finding.hint, **place, "object": str(finding.object) if finding.object else ""}
    required = {"code": finding.code, "severity": finding.severity.value, "message": finding.message}
    return required | {name: value for name, value in optional.items() if value}


def print_findings(page: Page, findings: Iterable[Finding], source_line: SourceLine | None = None) -> None:
    for finding in findings:
        page.gap()
        page.line((finding.severity, _STYLES[finding.severity]), (f"[{finding.code}]", "dim"), f": {finding.message}")
        if finding.at:
            page.line("  at ", (str(finding.at), "underline"))
            if source_line and finding.at.line and (text := source_line(finding.at)):
                shown = text.expandtabs(2).rstrip()
                if len(shown) > _LONGEST_LINE:
                    shown = shown[:_LONGEST_LINE] + "…"
                page.line((f"  {finding.at.line:>4} | ", "dim"), shown)
        if finding.hint:
            page.line("  ", ("fix: ", "green"), finding.hint)
