"""What server-side apply refuses in a custom resource, KubeFleet's included, and `kubectl apply` does not."""

from collections.abc import Iterator
from typing import Any

from reconciler.api.meta import Json, dig
from reconciler.model.findings import FieldPath
from reconciler.model.manifests import Manifest
from reconciler.planner.admission.crd_schema import CrdSchema
from reconciler.planner.admission.field_errors import FieldError, dotted, unknown_field


def validate_server_side(manifest: Manifest, crd: CrdSchema, earlier: Manifest | None) -> Iterator[FieldError]:
    """The errors of a KubeFleet object. `earlier` is the base branch's."""
    whole = {"properties": {crd.root: crd.schema}}
    # That webhook writes the object anew, without its nulls, before the schema is checked.
    is_mended = crd.kind == "ClusterResourcePlacement" and crd.rules.placement_defaulting_webhook
    for error in validate_nulls(manifest.body, whole, earlier and earlier.body, ()):
        message = f"{error.message} unless the hub's defaulting webhook steps in"
        is_null = error.code == "refused-type"
        yield error._replace(code="null-left-to-webhook", message=message) if is_mended and is_null else error


def validate_nulls(wanted: Any, schema: Json, earlier: Any, path: FieldPath) -> Iterator[FieldError]:
    """An error for each field that would be null. `earlier` is the value as the base branch has it."""
    if isinstance(wanted, list) and isinstance(items := schema.get("items"), dict):
        for index, child in enumerate(wanted):
            yield from validate_nulls(child, items, None, (*path, index))
    for name, child in wanted.items() if isinstance(wanted, dict) else ():
        inner, where = schema.get("properties", {}).get(name, schema.get("additionalProperties")), (*path, name)
        if inner is False and child is None:
            yield unknown_field(path, name, schema.get("properties", ()))
        if not isinstance(inner, dict):
            continue
        is_typed = "type" in inner or inner.get("x-kubernetes-int-or-string")
        needs_value = is_typed and "default" not in inner and not inner.get("nullable")
        if needs_value and child is None:
            message = f"{dotted(where)} is null, which server-side apply refuses"
            yield FieldError("refused-type", where, message, "give it a value, or remove the line")
        elif needs_value and child == {} and _is_wholly_owned(dig(earlier, name), inner):
            message = f"{dotted(where)} loses its last field, so server-side apply makes it null and refuses it"
            yield FieldError("refused-type", where, message, "remove the line")
        else:
            yield from validate_nulls(child, inner, dig(earlier, name), where)


def _is_wholly_owned(earlier: Any, schema: Json) -> bool:
    """Whether git set all that the mapping holds. A default belongs to nobody, and stays."""
    if not isinstance(earlier, dict) or not earlier:
        return False
    return all(name in earlier for name, field in schema.get("properties", {}).items() if "default" in field)


def without_nulls(value: Any) -> Any:
    """A null takes away only what the applier owns, as leaving the field out does."""
    if not isinstance(value, dict):
        return value
    return {name: without_nulls(child) for name, child in value.items() if child is not None}
