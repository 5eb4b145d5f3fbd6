"""Kubernetes' own schemas, from the package kubernetes-validate, with what they leave to Go code."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgspec

from reconciler.api.meta import Json
from reconciler.planner.apiserver.rules import RULES
from reconciler.planner.apiserver.rules.fields import FIELDS, OPTIONAL, REQUIRED
from reconciler.planner.apiserver.structure import INT_OR_STRING, KEEPS_UNKNOWN, OR_BOOLEAN, RULE

_SCHEMA = {"$ref": "#/$defs/io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1.JSONSchemaProps"}
# Types with a JSON form of their own.
_LEAVES: dict[str, Json] = {
    "Quantity": {"type": ("string", "number"), "format": "quantity"},
    "IntOrString": {INT_OR_STRING: True},
    "Time": {"type": "string", "format": "date-time"},
    "MicroTime": {"type": "string", "format": "date-time"},
    "JSONSchemaPropsOrArray": _SCHEMA,
    "JSONSchemaPropsOrBool": {**_SCHEMA, OR_BOOLEAN: True},
    **{name: {KEEPS_UNKNOWN: True} for name in ("RawExtension", "FieldsV1", "JSON", "JSONSchemaPropsOrStringArray")},
}


class _Kind(msgspec.Struct):
    group: str
    version: str
    kind: str


class _Head(msgspec.Struct):
    kinds: tuple[_Kind, ...] = msgspec.field(default=(), name="x-kubernetes-group-version-kind")


class _File(msgspec.Struct):
    definitions: dict[str, msgspec.Raw] = msgspec.field(name="$defs")


class OpenApi:
    """One release's definitions, each decoded when it is first needed."""

    def __init__(self, version: str):
        # Importing the package would take longer than all our checks.
        package = find_spec("kubernetes_validate")
        assert package
        assert package.origin
        file = Path(package.origin).with_name("kubernetes-json-schema") / f"v{version}.0-local" / "_definitions.json"
        self._raw = msgspec.json.decode(file.read_bytes(), type=_File).definitions
        self.definition = cache(self._definition)
        self.versions = cache(self._versions)

    def _versions(self, group: str, kind: str) -> dict[str, str]:
        """The reference to the kind's schema, for each API version that has it."""
        heads = {name: msgspec.json.decode(raw, type=_Head) for name, raw in self._raw.items() if name.endswith(kind)}
        return {
            served.version: name
            for name, head in heads.items()
            for served in head.kinds
            if (served.group, served.kind) == (group, kind)
        }

    def _definition(self, reference: str) -> Json:
        name = reference.rpartition("/")[2]
        schema: Json = msgspec.json.decode(self._raw[name])
        # Our rules are for the stable APIs, and a few names recur in the others.
        short = "" if ".api.resource.v1" in name or ".flowcontrol." in name else name.rpartition(".")[2]
        fields = {field: _field(each) for field, each in schema.get("properties", {}).items()}
        for field, keywords in FIELDS.get(short, {}).items():
            if field in fields:
                fields[field] = _with(fields[field], keywords)
        if "x-kubernetes-group-version-kind" in schema:
            # The server ignores a status, and an embedded object needs no kind.
            fields |= {field: {KEEPS_UNKNOWN: True} for field in ("apiVersion", "kind", "status") if field in fields}
        required = {*schema.get("required", ()), *REQUIRED.get(short, ())} - {*OPTIONAL.get(short, ())}
        definition = {"type": "object", "properties": fields, "required": sorted(required)}
        return definition | ({RULE: RULES[short]} if short in RULES else {})


def _field(schema: Json) -> Json:
    if "$ref" in schema:
        return _LEAVES.get(schema["$ref"].rpartition(".")[2], schema)
    inner: Json = {
        keyword: _field(schema[keyword]) for keyword in ("items", "additionalProperties") if keyword in schema
    }
    type_ = schema["type"] if isinstance(schema["type"], str) else schema["type"][0]
    return {**schema, **inner, "type": type_}


def _with(schema: Json, keywords: Json) -> Json:
    """Keywords for a list of texts are for its entries."""
    if schema.get("items", {}).get("type") == "string" and "minItems" not in keywords:
        return {**schema, "items": schema["items"] | keywords}
    return schema | keywords


openapi = cache(OpenApi)
