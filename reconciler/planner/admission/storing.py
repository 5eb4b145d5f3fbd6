"""One KubeFleet object on its way into the hub: merged, defaulted, checked and decoded."""

from dataclasses import dataclass
from functools import cache
from typing import Any, get_type_hints

import msgspec
from msgspec.structs import replace

from reconciler.api import names
from reconciler.api.hub import TYPES
from reconciler.api.meta import FleetObject, Json, Key, Meta, to_wire
from reconciler.api.runs import Run, Strategy
from reconciler.api.scopes import Scopes
from reconciler.model.findings import FieldPath
from reconciler.model.manifests import Manifest
from reconciler.model.settings import Settings
from reconciler.planner.admission.crd_schema import Form, form_of
from reconciler.planner.admission.defaulting import (
    defaulted,
    known_fields,
    repaired,
    through_go,
    with_placement_defaults,
)
from reconciler.planner.admission.field_errors import Fault
from reconciler.planner.admission.identity import dig
from reconciler.planner.admission.kinds import served_versions
from reconciler.planner.admission.kubectl_apply import (
    already_holds,
    last_applied,
    merged,
    presumably_applied,
    same,
    unowned_faults,
)
from reconciler.planner.admission.schema_errors import dropped_label_faults, schema_faults
from reconciler.planner.admission.validator import rule_faults
from reconciler.planner.admission.validator.request import Request

# Fields that decide which rules hold for their siblings.
_SWITCHES = ("placementType", "type", "overrideType", "operator")


@dataclass(slots=True)
class Arrival:
    manifest: Manifest
    key: Key
    form: Form
    # The hub's object, and the manifest as the base branch has it.
    previous: FleetObject | None
    earlier: Manifest | None


def store(arrival: Arrival, settings: Settings, scopes: Scopes) -> tuple[FleetObject, list[Fault]]:
    """The object as the hub would hold it, which means nothing if one of the faults refuses it."""
    manifest, form, previous = arrival.manifest, arrival.form, arrival.previous
    applied = last_applied(previous) if previous else None
    live = to_wire(_spec(previous)) if previous else None
    if form.lacks_fields:
        live = known_fields(live, form.schema)
    metadata = _metadata(arrival, applied)
    spec, faults = _merged_spec(arrival, live, applied)

    flaws: list[Fault] = []
    if previous and (spec is live or same(live, spec)):
        # The API server does not check again what stays the same.
        new = stored = _with_metadata(previous, metadata)
    else:
        flaws = schema_faults(manifest, form, spec)
        new = _decoded(arrival, metadata, repaired(spec, form.schema) if flaws else spec)
        stored = new if flaws else _settled(arrival, new, spec, live, applied)
    request = Request(new, previous, form.version, form.rules, settings, scopes)
    faults += (fault for fault in rule_faults(request) if not any(_follows(fault.path, flaw) for flaw in flaws))
    return stored, flaws + faults


def _merged_spec(arrival: Arrival, live: Json | None, applied: Json | None) -> tuple[Any, list[Fault]]:
    """With a warning for each guess or surprise in the merge."""
    wanted, form = arrival.manifest.body.get("spec"), arrival.form
    if applied and applied.get("spec") == wanted and live and already_holds(live, wanted, form.schema):
        return live, []
    faults = list(dropped_label_faults(wanted))
    if arrival.previous and live is not None:
        if applied is None and arrival.earlier is None:
            faults += unowned_faults(arrival.manifest, arrival.previous)
        wanted = merged((applied or presumably_applied(live, arrival.earlier)).get("spec"), wanted, live)
    return _as_received(wanted, form), faults


def _with_metadata(previous: FleetObject, metadata: Meta) -> FleetObject:
    return previous if metadata is previous.metadata else replace(previous, metadata=metadata)


def _spec(each: Any) -> Any:
    return each.spec


@cache
def _spec_type(kind: str) -> Any:
    return get_type_hints(TYPES[kind])["spec"]


def _as_received(spec: Any, form: Form) -> Any:
    spec = defaulted(spec, form.schema)
    if form.kind == "ClusterResourcePlacement" and form.rules.placement_defaulting_webhook and isinstance(spec, dict):
        spec = with_placement_defaults(spec, form.schema)
    return spec


def _decoded(arrival: Arrival, metadata: Meta, spec: Json) -> FleetObject:
    fields = {"metadata": metadata, "spec": msgspec.convert(spec, _spec_type(arrival.key.kind))}
    return replace(arrival.previous, **fields) if arrival.previous else TYPES[arrival.key.kind](**fields)


def _settled(arrival: Arrival, new: FleetObject, spec: Json, live: Json | None, applied: Json | None) -> FleetObject:
    """The accepted object as it is read back, with its generation."""
    form, previous, metadata = arrival.form, arrival.previous, new.metadata
    if previous and _means_the_same(form, live, spec):
        return _with_metadata(previous, metadata)
    if previous and _only_the_export_differs(arrival, live, spec, applied):
        # A plan needs the state and the tasks that the export left out, but not a placement's extras.
        unchanged = metadata is previous.metadata and not isinstance(previous, Run | Strategy)
        return previous if unchanged else new
    if previous:
        metadata = replace(metadata, generation=metadata.generation + 1)
    if form.lacks_fields:
        storage = form_of(form.kind, served_versions(form.kind, form.rules)[0], form.rules.tag)
        return _decoded(arrival, metadata, _as_received(spec, storage))
    return replace(new, metadata=metadata)


def _means_the_same(form: Form, live: Any, spec: Json) -> bool:
    """The hub's controllers rewrite a spec when they add a finalizer, and an older export lacks newer defaults."""
    sides = (_as_received(side, form) for side in (live, spec))
    return same(*(through_go(side, form.schema) for side in sides))


def _only_the_export_differs(arrival: Arrival, live: Any, spec: Json, applied: Json | None) -> bool:
    """Whether the hub's object is this one, exported in an API version that lacks some of its fields."""
    form = arrival.form
    if applied is not None and not same(applied.get("spec"), arrival.manifest.body.get("spec")):
        return False
    others = (form_of(form.kind, version, form.rules.tag) for version in served_versions(form.kind, form.rules))
    return any(
        other.lacks_fields
        and same(live, known_fields(live, other.schema))
        and _means_the_same(other, live, known_fields(spec, other.schema))
        for other in others
    )


def _metadata(arrival: Arrival, applied: Json | None) -> Meta:
    """The previous object's own, if nothing in it changes."""
    written = arrival.manifest.body.get("metadata")
    written = written if isinstance(written, dict) else {}
    if arrival.previous is None:
        labels, annotations = (_texts(written.get(field)) for field in ("labels", "annotations"))
        return Meta(arrival.key.name, arrival.key.namespace, generation=1, labels=labels, annotations=annotations)
    old = arrival.previous.metadata
    was = dig(applied or (arrival.earlier.body if arrival.earlier else None), "metadata")
    was = was if isinstance(was, dict) else {}
    if applied and was.get("labels") is not None and written.get("labels") is None:
        # kubectl then deletes the whole map, with the labels of others. The hub puts its own back.
        labels = {key: value for key, value in old.labels.items() if key == names.MEMBER_NAME}
    else:
        labels = _merged_texts(was.get("labels"), written.get("labels"), old.labels)
    annotations = _merged_texts(was.get("annotations"), written.get("annotations"), old.annotations)
    if labels is old.labels and annotations is old.annotations:
        return old
    return replace(old, labels=labels, annotations=annotations)


def _texts(values: Any) -> dict[str, str]:
    """Values of other types are refused elsewhere."""
    if not isinstance(values, dict):
        return {}
    return {key: str(value or "") for key, value in values.items() if key != names.LAST_APPLIED}


def _merged_texts(applied: Any, written: Any, live: dict[str, str]) -> dict[str, str]:
    if not applied and not written:
        return live
    result = _texts(merged(applied, written if isinstance(written, dict) else {}, live))
    if names.LAST_APPLIED in live:
        result[names.LAST_APPLIED] = live[names.LAST_APPLIED]
    return live if same(live, result) else result


def _follows(path: FieldPath, flaw: Fault) -> bool:
    """Whether a rule's fault at this path may be no more than an echo of a fault in the object's shape."""
    if flaw.code == "refused-unknown-field":
        # A misspelt field is also absent.
        return path == (*flaw.path[:-1], flaw.meant)
    root = flaw.path[:-1] if flaw.path[-1] in _SWITCHES else flaw.path
    return path[: len(root)] == root or (flaw.code != "refused-value" and flaw.path[: len(path)] == path)
