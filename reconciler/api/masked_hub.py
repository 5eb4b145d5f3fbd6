"""A hub's objects without Secret values: in content, in hashes over it, and in what conditions quote of it."""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from reconciler.api import names
from reconciler.api.hub import Hub
from reconciler.api.meta import TRUE, Condition, FleetObject, Json, to_wire
from reconciler.api.overrides import Override, OverrideSnapshot
from reconciler.api.secrets import MASK, holds_mask, is_secret, mask_object
from reconciler.api.snapshots import Binding, BindingStatus, ResourceSnapshot

Object = TypeVar("Object", bound=FleetObject)

# The hub's messages that repeat a patch value, an envelope's entry or a refused field. The first group stays.
_QUOTING = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r"(^.*?\binput |^[^:]*: |^).*(?= is missing the closing bracket)",
        r"(label key )(?![\w./-]* not found on cluster).*(?= not found on cluster)",
        r"(' is missing in ).*",
        r"(is malformatted, err: ).*",
        r"(Invalid value: ).*",
    )
]


def mask_message(message: str) -> str:
    for pattern in _QUOTING:
        message = pattern.sub(lambda match: match[1] + MASK, message, count=1)
    return message


def mask_reports(each: Object) -> Object:
    """Masks what a binding reports from its cluster. No answer depends on those values, so no reader gets them."""
    if not isinstance(each, Binding):
        return each
    status = each.status
    if not (status.failed_placements or status.drifted_placements or status.diffed_placements):
        for condition in status.conditions:
            if condition.status != TRUE:
                break
        else:
            return each
    masked = BindingStatus(
        tuple(map(_mask_condition, status.conditions)),
        *(
            tuple(map(_mask_report, reports))
            for reports in (status.failed_placements, status.drifted_placements, status.diffed_placements)
        ),
    )
    return each if masked == status else replace(each, status=masked)


def _mask_condition(condition: Condition) -> Condition:
    return replace(condition, message=mask_message(condition.message))


def _mask_report(report: Json) -> Json:
    if not is_secret(report.get("kind")):
        return report
    masked = dict(report)
    if isinstance(condition := report.get("condition"), dict):
        # A member cluster's API server or webhooks may say anything about the Secret that they refuse.
        masked["condition"] = {**condition, "message": MASK}
    for field in ("observedDrifts", "observedDiffs"):
        if isinstance(report.get(field), list):
            masked[field] = list(map(_mask_difference, report[field]))
    return masked


def _mask_difference(difference: Any) -> Any:
    if not isinstance(difference, dict) or str(difference.get("path")).startswith(("/metadata/labels", "/type")):
        return difference
    return {key: value if key == "path" or not value else MASK for key, value in difference.items()}


def mask_content(each: Object) -> Object:
    """The object itself if it holds nothing to mask."""
    if not isinstance(each, ResourceSnapshot | Override | OverrideSnapshot):
        return each
    body = to_wire(each)
    masked = mask_object(body)
    return each if masked == body else msgspec.convert(masked, type(each))


def mask_hub(hub: Hub) -> Hub:
    masked = hub.copy()
    masked.overrides = {ref: mask_content(each) for ref, each in hub.overrides.items()}
    masked.override_snapshots = {ref: mask_content(each) for ref, each in hub.override_snapshots.items()}
    masked.resource_snapshots = {ref: _mask_family(family) for ref, family in hub.resource_snapshots.items()}
    masked.bindings = {ref: tuple(map(mask_reports, family)) for ref, family in hub.bindings.items()}
    return masked


def _mask_family(family: Sequence[ResourceSnapshot]) -> tuple[ResourceSnapshot, ...]:
    """A master's hash also covers the Secrets in the other parts of its group."""
    masked = list(map(mask_content, family))
    indexes = {each.index for each in masked if not each.is_master and holds_mask(each.spec.selected_resources)}
    return tuple(_without_hash(each) if each.is_master and each.index in indexes else each for each in masked)


def _without_hash(master: ResourceSnapshot) -> ResourceSnapshot:
    annotations = {**master.metadata.annotations, names.RESOURCE_HASH: MASK}
    return replace(master, metadata=replace(master.metadata, annotations=annotations))
