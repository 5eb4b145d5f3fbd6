"""The plan as the document that schemas/plan.schema.json describes."""

from collections.abc import Iterable

import msgspec

from reconciler.api.meta import Json, Key, to_wire
from reconciler.cli.views.findings import finding_json
from reconciler.model.findings import Finding
from reconciler.model.plan import PlacementPlan, Plan, RunPlan, Wait
from reconciler.model.words import timestamp

FORMAT_VERSION = 1


def identity(key: Key) -> Json:
    return {"kind": key.kind, **({"namespace": key.namespace} if key.namespace else {}), "name": key.name}


def plan_document(plan: Plan, findings: Iterable[Finding]) -> Json:
    return {
        "formatVersion": FORMAT_VERSION,
        "hubVersion": plan.settings.hub_version,
        "exportTakenAt": timestamp(plan.export.taken_at) if plan.export else None,
        "runs": [{**run_json(each), "status": to_wire(each.status)} for each in plan.runs.values()],
        "placements": [{**placement_json(each), "status": to_wire(each.status)} for each in plan.placements.values()],
        "evictions": [{**identity(each.key), "status": to_wire(each.status)} for each in plan.evictions.values()],
        "removed": list(map(identity, plan.removed)),
        "skipped": [{"file": file, "reason": reason} for file, reason in plan.inputs.manifests.skipped],
        "findings": list(map(finding_json, findings)),
        "assumptions": list(plan.assumptions),
    }


def run_json(run: RunPlan) -> Json:
    return {
        **identity(run.key),
        "placement": run.run.spec.placement_name,
        "verdict": run.verdict.value,
        "cause": run.cause,
        "currentStage": run.current_stage,
        "inGit": run.in_git,
        "onHub": run.on_hub,
        "waitingFor": list(map(_wait, run.waits)),
    }


def _wait(wait: Wait) -> Json:
    fields: Json = msgspec.to_builtins(wait) | {"approval": wait.approval.name if wait.approval else None}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in fields.items() if value}


def placement_json(placement: PlacementPlan) -> Json:
    return {
        **identity(placement.key),
        "policySnapshotIndex": placement.policy_snapshot_index,
        "fullyScheduled": placement.fully_scheduled,
        "clusters": list(placement.clusters),
        "content": placement.content.state.value,
        "inGit": placement.in_git,
        "onHub": placement.on_hub,
    }
