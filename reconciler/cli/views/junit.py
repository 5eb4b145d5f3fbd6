"""A report as JUnit XML: a test case for each run, each placement and whatever else has a finding."""

import re
from collections import defaultdict
from xml.etree import ElementTree

from reconciler.analysis.review.report import Report
from reconciler.cli.views.ci_formats import place, sentence
from reconciler.model.escaping import printable
from reconciler.model.findings import Finding, Severity

# A test case's class and name.
Subject = tuple[str, str]


def to_junit(report: Report, prefix: str = "") -> str:
    # `repository` is always there, since CI systems take a report without cases for a broken one.
    own: dict[Subject, list[Finding]] = {("repository", "plan"): []}
    for key in (each.key for plans in (report.plan.runs, report.plan.placements) for each in plans.values()):
        own[key.kind, str(key.ref)] = []
    inherited: dict[Subject, list[Finding]] = defaultdict(list)
    for finding in report.findings:
        own.setdefault(_subject(finding), []).append(finding)
    for finding in report.inherited:
        own.setdefault(_subject(finding), [])
        inherited[_subject(finding)].append(finding)

    cases = [_case(subject, own[subject], inherited[subject], prefix) for subject in sorted(own)]
    totals = {
        "name": "kubefleet-reconciler",
        "tests": str(len(cases)),
        "failures": str(sum(case.find("failure") is not None for case in cases)),
        "errors": "0",
    }
    root = ElementTree.Element("testsuites", totals)
    skipped = sum(case.find("skipped") is not None for case in cases)
    suite = ElementTree.SubElement(root, "testsuite", totals, skipped=str(skipped))
    suite.extend(cases)
    ElementTree.SubElement(suite, "system-out").text = printable(report.verdict)
    ElementTree.indent(root)
    # XML cannot hold these two, even as references.
    text = re.sub("[\ufffe\uffff]", "\ufffd", ElementTree.tostring(root, encoding="unicode"))
    # GitLab and Jenkins would attach the file that such a tag names.
    text = text.replace("[[ATTACHMENT|", "[[ ATTACHMENT|")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _subject(finding: Finding) -> Subject:
    if finding.object:
        return finding.object.kind, str(finding.object.ref)
    return ("file", finding.at.file) if finding.at else ("repository", "plan")


def _case(subject: Subject, own: list[Finding], inherited: list[Finding], prefix: str) -> ElementTree.Element:
    case = ElementTree.Element("testcase", classname=printable(subject[0]), name=printable(subject[1]))
    errors = [finding for finding in own if finding.severity is Severity.ERROR]
    if errors:
        if errors[0].at:
            case.set("file", printable(place(errors[0], prefix).file))
        failure = ElementTree.SubElement(case, "failure", type=errors[0].code, message=printable(errors[0].message))
        failure.text = _listed(errors, prefix)
    elif any(finding.severity is Severity.ERROR for finding in inherited):
        ElementTree.SubElement(case, "skipped", message="fails on the base branch too")
    if rest := [finding for finding in own if finding.severity is not Severity.ERROR] + inherited:
        ElementTree.SubElement(case, "system-out").text = _listed(rest, prefix)
    return case


def _listed(findings: list[Finding], prefix: str) -> str:
    lines = []
    for finding in findings:
        where = f"{printable(str(place(finding, prefix)))}: " if finding.at else ""
        lines.append(f"{where}{finding.severity} {finding.code}: {sentence(finding)}")
    return "\n".join(lines)
