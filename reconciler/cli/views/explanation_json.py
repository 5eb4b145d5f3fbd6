"""`explain` as JSON. schemas/explanation.schema.json describes it."""

from reconciler.analysis.explain import Explanation
from reconciler.analysis.explain.overrides import UsedOverride
from reconciler.analysis.explain.scheduling import Choice
from reconciler.analysis.explain.staging import Turn
from reconciler.api.meta import Json
from reconciler.api.secrets import mask_pointer
from reconciler.cli.views.findings import finding_json
from reconciler.cli.views.plan_json import identity
from reconciler.model.findings import Position


def explanation_document(explanation: Explanation) -> Json:
    run = explanation.run
    return {
        "formatVersion": 1,
        "run": {**identity(run.key), "verdict": run.verdict.value, "cause": run.cause},
        "placement": identity(explanation.placement),
        "cluster": explanation.cluster,
        "scheduling": _scheduling(explanation.choice),
        "stage": _stage(explanation.turn) if explanation.turn else None,
        "emptied": explanation.emptied,
        "matchingStages": list(explanation.matching_stages),
        "overrides": [_override(each) for each in explanation.used],
        "missedOverrides": [
            {**identity(each.override), **_source(each.at), "reason": each.reason} for each in explanation.missed
        ],
        "caveats": list(explanation.caveats),
        "findings": [finding_json(each) for each in explanation.findings],
    }


def _source(at: Position | None) -> Json:
    return {"file": at.file, "line": at.line} if at else {}


def _scheduling(choice: Choice) -> Json:
    score = choice.score
    return {
        "picked": choice.picked,
        "reason": choice.reason,
        "placementType": choice.policy_type,
        "scores": {"affinity": score.affinity_score or 0, "topologySpread": score.priority_score or 0}
        if score
        else None,
        "bindingState": choice.binding_state,
        "details": list(choice.details),
    }


def _stage(turn: Turn) -> Json:
    return {
        "name": turn.stage.name,
        "number": turn.stage_number,
        "stageCount": turn.stage_count,
        "position": turn.position,
        "clusterCount": len(turn.stage.clusters),
        "concurrency": turn.stage.concurrency,
        "sortingLabelKey": turn.sorted_by,
        "before": list(turn.stage.before),
        "after": list(turn.stage.after),
        "state": turn.state,
    }


def _override(used: UsedOverride) -> Json:
    return {
        **identity(used.override),
        **_source(used.at),
        "snapshot": used.snapshot,
        "latest": used.is_latest,
        "resources": [identity(each) for each in used.resources],
        "rules": [
            {
                "number": rule.index + 1,
                "type": "Delete" if rule.deletes else "JSONPatch",
                # Values are left out: they may be a Secret's, and `render` shows the result.
                "patches": [{"op": patch.op, "path": mask_pointer(patch.path)} for patch in rule.patches],
            }
            for rule in used.rules
        ],
    }
