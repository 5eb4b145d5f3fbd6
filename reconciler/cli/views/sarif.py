"""A report as SARIF 2.1.0, for code scanning."""

import json
import re
from urllib.parse import quote

from reconciler import __version__
from reconciler.analysis.review.report import Report
from reconciler.api.meta import Json
from reconciler.cli.views.ci_formats import fingerprinted, place, sentence
from reconciler.model.codes import CODES
from reconciler.model.escaping import printable
from reconciler.model.findings import Finding

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# GitHub refuses a run with more.
MOST_RESULTS = 25_000


def to_sarif(report: Report, prefix: str = "") -> str:
    # Without the base's findings, code scanning would report them as fixed.
    findings = (*report.findings, *report.inherited)
    rules = {code: index for index, code in enumerate(sorted({finding.code for finding in findings}))}
    marked = fingerprinted(findings[:MOST_RESULTS], prefix)
    results = [_result(finding, rules[finding.code], mark, prefix) for finding, mark in marked]
    if report.compared:
        for index, result in enumerate(results):
            result["baselineState"] = "new" if index < len(report.findings) else "unchanged"
    run = {
        "tool": {"driver": {"name": "kubefleet-reconciler", "version": __version__, "rules": list(map(_rule, rules))}},
        "results": results,
        "columnKind": "unicodeCodePoints",
        "properties": {"verdict": printable(report.verdict), "resultsLeftOut": len(findings) - len(results)},
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(name: str) -> Json:
    code = CODES.get(name)
    if code is None:
        return {"id": name}
    return {
        "id": name,
        "shortDescription": {"text": _literal(code.meaning)},
        "fullDescription": {"text": _literal(code.meaning)},
        "help": {"text": _literal(code.fix or code.meaning)},
        "defaultConfiguration": {"level": code.severity.value},
    }


def _result(finding: Finding, rule_index: int, fingerprint: str, prefix: str) -> Json:
    at = place(finding, prefix)
    location: Json = {
        "physicalLocation": {
            "artifactLocation": {"uri": quote(at.file, errors="surrogateescape"), "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": at.line, **({"startColumn": at.column} if at.column else {})},
        }
    }
    if finding.object:
        location["logicalLocations"] = [{"fullyQualifiedName": printable(str(finding.object)), "kind": "resource"}]
    return {
        "ruleId": finding.code,
        "ruleIndex": rule_index,
        "level": finding.severity.value,
        "message": {"text": _literal(sentence(finding))},
        "locations": [location],
        "partialFingerprints": {"reconciler/v1": fingerprint},
    }


def _literal(text: str) -> str:
    """Even in SARIF's plain text, `{0}` is a placeholder and `[a](b)` is a link."""
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return text.replace("{", "{{").replace("}", "}}")
