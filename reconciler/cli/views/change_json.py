"""A report as JSON: the plan's own document, and what a review adds to it."""

from reconciler.analysis.review.report import Allowed, Changes, DiffGroup, Report, Shipment
from reconciler.api.meta import Json
from reconciler.cli.views.findings import finding_json
from reconciler.cli.views.plan_json import identity, plan_document


def report_document(report: Report) -> Json:
    document = plan_document(report.plan, report.findings)
    document |= {
        "verdict": report.verdict,
        "hasChanges": report.has_changes,
        "shipments": [shipment_json(each) for each in report.shipments],
    }
    if report.compared and report.changes is not None:
        document |= {
            "base": {
                "ref": report.compared.base,
                "commit": report.compared.base_commit,
                "head": report.compared.head_commit,
                "uncommitted": list(report.compared.uncommitted),
            },
            "allowed": [allowed_json(each) for each in report.allowed],
            "changes": _changes(report.changes),
            "inheritedFindings": [finding_json(each) for each in report.inherited],
            "resolvedFindings": [finding_json(each) for each in report.changes.resolved],
        }
    return document


def allowed_json(allowed: Allowed) -> Json:
    code, name, commit = allowed.allowance
    return {"code": code, "name": name, "message": allowed.message, **({"commit": commit} if commit else {})}


def _changes(changes: Changes) -> Json:
    return {
        "runs": [
            {**identity(each.run.key), "change": each.what, "details": list(each.details)} for each in changes.runs
        ],
        "placements": [
            {
                **identity(each.key),
                "change": each.what,
                "gained": list(each.gained),
                "lost": list(each.lost),
                "emptied": list(each.emptied),
                "details": list(each.details),
            }
            for each in changes.placements
        ],
        "objects": [
            {**identity(each.key), "change": each.what, "details": list(each.details)} for each in changes.objects
        ],
        "settings": list(changes.settings),
    }


def shipment_json(shipment: Shipment) -> Json:
    return {
        "placement": identity(shipment.placement),
        "when": shipment.when,
        **({"run": identity(shipment.run)} if shipment.run else {}),
        "groups": [_group(each) for each in shipment.groups],
    }


def _group(group: DiffGroup) -> Json:
    objects = [
        {**identity(each.key), "change": each.what, "diff": "\n".join(each.lines), "secretKeys": list(each.secret_keys)}
        for each in group.objects
    ]
    return {
        "clusters": list(group.clusters),
        "objects": objects,
        **({"unknown": group.unknown} if group.unknown else {}),
    }
