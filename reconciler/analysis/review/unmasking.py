"""Lets a plan see that a change edits a Secret value which the export masks."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from reconciler.api.hub import Hub
from reconciler.api.meta import FleetObject, Json, Key, key_of, to_wire
from reconciler.api.overrides import Override
from reconciler.api.secrets import MASK
from reconciler.api.snapshots import ResourceSnapshot
from reconciler.api.versions import HubRules
from reconciler.planner.selection.stored_form import stored_form

Stored = TypeVar("Stored", bound=FleetObject)
# The base's body and the merge's.
Edits = Mapping[Key, tuple[Json, Json]]


def with_base_values(hub: Hub, edits: Edits, rules: HubRules) -> Hub:
    """A masked value counts as equal to any. Where the change edits one, the hub is taken to hold the base's."""
    if not edits:
        return hub
    hub = hub.copy()
    overrides = {key.ref: pair for key, pair in edits.items() if key == Override.key_for(key.ref)}
    for ref, (old, new) in overrides.items():
        if override := hub.overrides.get(ref):
            hub.put(_refilled(override, {"spec": old.get("spec")}, {"spec": new.get("spec")}))
    for snapshot in list(hub.override_snapshots.values()):
        if pair := overrides.get(snapshot.override):
            old, new = ({"spec": {"overrideSpec": side.get("spec")}} for side in pair)
            hub.put(_refilled(snapshot, old, new))
    workloads = {
        key: (stored_form(key, old, rules), stored_form(key, new, rules))
        for key, (old, new) in edits.items()
        if key.kind in ("Secret", "ConfigMap") or key.kind.endswith("Envelope")
    }
    if workloads:
        for ref, family in hub.resource_snapshots.items():
            if any(key_of(body) in workloads for each in family for body in each.spec.selected_resources):
                hub.resource_snapshots[ref] = tuple(_with_workloads(each, workloads) for each in family)
    return hub


def _refilled(stored: Stored, old: Json, new: Json) -> Stored:
    return msgspec.convert(_fill(to_wire(stored), old, new), type(stored))


def _with_workloads(snapshot: ResourceSnapshot, edits: Edits) -> ResourceSnapshot:
    resources = tuple(_fill(body, *edits.get(key_of(body), (None, None))) for body in snapshot.spec.selected_resources)
    return msgspec.structs.replace(snapshot, spec=msgspec.structs.replace(snapshot.spec, selected_resources=resources))


def _fill(held: Any, old: Any, new: Any) -> Any:
    if old == new or old is None:
        return held
    if isinstance(held, str):
        return old if MASK in held else held
    if isinstance(held, dict) and isinstance(old, dict):
        new = new if isinstance(new, dict) else {}
        return {name: _fill(value, old.get(name), new.get(name)) for name, value in held.items()}
    if isinstance(held, list) and isinstance(old, list) and len(held) == len(old):
        new = [*new, *[None] * len(old)] if isinstance(new, list) else [None] * len(old)
        return list(map(_fill, held, old, new))
    return held
