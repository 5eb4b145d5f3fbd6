"""One KubeFleet object on its way into the hub: merged, defaulted, checked and decoded."""

from dataclasses import dataclass
from functools import cache
from typing import Any, get_type_hints

import msgspec
from msgspec.structs import replace

from reconciler.api import names
from reconciler.api.hub import TYPES
from reconciler.api.meta import FleetObject, Json, Key, Meta, dig, to_wire
from reconciler.api.runs import Run, Strategy
from reconciler.api.scopes import Scopes
from reconciler.model.findings import FieldPath
from reconciler.model.manifests import Manifest
from reconciler.model.settings import Settings
from reconciler.planner.admission.crd_schema import CrdSchema, crd_for
from reconciler.planner.admission.defaulting import (
    defaulted,
    known_fields,
    repaired,
    through_go,
    with_placement_defaults,
)
from reconciler.planner.admission.field_errors import FieldError
from reconciler.planner.admission.kinds import served_versions
from reconciler.planner.admission.kubectl_apply import (
    already_holds,
    last_applied,
    merged,
    ownership_warnings,
    presumably_applied,
    same,
)
from reconciler.planner.admission.schema_errors import dropped_label_warnings, validate_schema
from reconciler.planner.admission.server_side import without_nulls
from reconciler.planner.admission.validator import validate_object
from reconciler.planner.admission.validator.request import AdmissionRequest

# Fields that decide which rules hold for their siblings.
_SWITCHES = ("placementType", "type", "overrideType", "operator")


@dataclass(slots=True)
class ApplyRequest:
    """One `kubectl apply` of a KubeFleet object."""

    manifest: Manifest
    key: Key
    crd: CrdSchema
    # The hub's object, and the manifest as the base branch has it.
    previous: FleetObject | None
    earlier: Manifest | None


def store(apply: ApplyRequest, settings: Settings, scopes: Scopes) -> tuple[FleetObject, list[FieldError]]:
    """The object as the hub would hold it, which means nothing if one of the errors refuses it."""
    manifest, crd, previous = apply.manifest, apply.crd, apply.previous
    applied = last_applied(previous) if previous else None
    live = to_wire(_spec(previous)) if previous else None
    if crd.lacks_fields:
        live = known_fields(live, crd.schema)
    metadata = _metadata(apply, applied)
    spec, errors = _merged_spec(apply, live, applied)

    shape_errors: list[FieldError] = []
    if previous and (spec is live or same(live, spec)):
        # The API server does not check again what stays the same.
        new = stored = _with_metadata(previous, metadata)
    else:
        shape_errors = validate_schema(manifest, crd, spec)
        new = _decoded(apply, metadata, repaired(spec, crd.schema) if shape_errors else spec)
        stored = new if shape_errors else _settled(apply, new, spec, live, applied)
    request = AdmissionRequest(new, previous, crd.version, crd.rules, settings, scopes)
    found = validate_object(request)
    errors += (error for error in found if not any(_follows(error.path, shape) for shape in shape_errors))
    return stored, shape_errors + errors


def _merged_spec(apply: ApplyRequest, live: Json | None, applied: Json | None) -> tuple[Any, list[FieldError]]:
    """The merged and defaulted spec, with a warning for each guess or surprise in the merge."""
    wanted, crd = apply.manifest.body.get("spec"), apply.crd
    if applied and applied.get("spec") == wanted and live and already_holds(live, wanted, crd.schema):
        return live, []
    errors = list(dropped_label_warnings(wanted))
    if apply.previous and live is not None:
        if applied is None and apply.earlier is None:
            errors += ownership_warnings(apply.manifest, apply.previous)
        if apply.manifest.is_applied_server_side:
            wanted = without_nulls(wanted)
        wanted = merged((applied or presumably_applied(live, apply.earlier)).get("spec"), wanted, live)
    return _as_received(wanted, crd), errors


def _with_metadata(previous: FleetObject, metadata: Meta) -> FleetObject:
    return previous if metadata is previous.metadata else replace(previous, metadata=metadata)


def _spec(fleet_object: Any) -> Any:
    return fleet_object.spec


@cache
def _spec_type(kind: str) -> Any:
    return get_type_hints(TYPES[kind])["spec"]


def _as_received(spec: Any, crd: CrdSchema) -> Any:
    spec = defaulted(spec, crd.schema)
    if crd.kind == "ClusterResourcePlacement" and crd.rules.placement_defaulting_webhook and isinstance(spec, dict):
        spec = with_placement_defaults(spec, crd.schema)
    return spec


def _decoded(apply: ApplyRequest, metadata: Meta, spec: Json) -> FleetObject:
    fields = {"metadata": metadata, "spec": msgspec.convert(spec, _spec_type(apply.key.kind))}
    return replace(apply.previous, **fields) if apply.previous else TYPES[apply.key.kind](**fields)


def _settled(apply: ApplyRequest, new: FleetObject, spec: Json, live: Json | None, applied: Json | None) -> FleetObject:
    """The accepted object as it is read back, with its generation."""
    crd, previous, metadata = apply.crd, apply.previous, new.metadata
    if previous and _means_the_same(crd, live, spec):
        return _with_metadata(previous, metadata)
    if previous and _only_the_export_differs(apply, live, spec, applied):
        # A plan needs the state and the tasks that the export left out, but not a placement's extras.
        unchanged = metadata is previous.metadata and not isinstance(previous, Run | Strategy)
        return previous if unchanged else new
    if previous:
        metadata = replace(metadata, generation=metadata.generation + 1)
    if crd.lacks_fields:
        storage = crd_for(crd.kind, served_versions(crd.kind, crd.rules)[0], crd.rules.tag)
        return _decoded(apply, metadata, _as_received(spec, storage))
    return replace(new, metadata=metadata)


def _means_the_same(crd: CrdSchema, live: Any, spec: Json) -> bool:
    """Whether two specs are equal once defaulted and written by Go.

    The hub's controllers rewrite a spec when they add a finalizer, and an older export lacks newer defaults.
    """
    sides = (_as_received(side, crd) for side in (live, spec))
    return same(*(through_go(side, crd.schema) for side in sides))


def _only_the_export_differs(apply: ApplyRequest, live: Any, spec: Json, applied: Json | None) -> bool:
    """Whether the hub's object is this one, exported in an API version that lacks some of its fields."""
    crd = apply.crd
    if applied is not None and not same(applied.get("spec"), apply.manifest.body.get("spec")):
        return False
    others = (crd_for(crd.kind, version, crd.rules.tag) for version in served_versions(crd.kind, crd.rules))
    return any(
        other.lacks_fields
        and same(live, known_fields(live, other.schema))
        and _means_the_same(other, live, known_fields(spec, other.schema))
        for other in others
    )


def _metadata(apply: ApplyRequest, applied: Json | None) -> Meta:
    """The merged metadata: the previous object's own, if nothing in it changes."""
    written = apply.manifest.body.get("metadata")
    written = written if isinstance(written, dict) else {}
    if apply.previous is None:
        labels, annotations = (_texts(written.get(field)) for field in ("labels", "annotations"))
        return Meta(apply.key.name, apply.key.namespace, generation=1, labels=labels, annotations=annotations)
    old = apply.previous.metadata
    was = dig(applied or (apply.earlier.body if apply.earlier else None), "metadata")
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
    """Labels or annotations as text. Values of other types are refused elsewhere."""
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


def _follows(path: FieldPath, shape: FieldError) -> bool:
    """Whether a rule's error at this path may be no more than an echo of an error in the object's shape."""
    if shape.code == "refused-unknown-field":
        # A misspelt field is also absent.
        return path == (*shape.path[:-1], shape.meant)
    root = shape.path[:-1] if shape.path[-1] in _SWITCHES else shape.path
    return path[: len(root)] == root or (shape.code != "refused-value" and shape.path[: len(path)] == path)
