"""The schemas of KubeFleet's CRDs, built from the files in schemas/."""

import dataclasses
import json
from functools import cache, cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from reconciler.api.meta import Json
from reconciler.api.versions import HubRules, rules_for
from reconciler.api.yaml.limits import MAX_FAULTS
from reconciler.model.shipped_files import SCHEMAS
from reconciler.planner.admission.kinds import SCHEMA_NAMES
from reconciler.planner.admission.schema_patches import SchemaPatch, schema_patches

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

_MOST_SHAPES = 10_000


@dataclasses.dataclass(frozen=True, eq=False)
class CrdSchema:
    """A kind's schema in one API version on one hub version."""

    kind: str
    version: str
    rules: HubRules
    top_fields: frozenset[str]
    # The field that has the content, `spec` or an envelope's `data`, and its schema.
    root: str
    schema: Json
    # Whether the newest v1beta1 has fields that this does not.
    lacks_fields: bool
    _valid_shapes: set[tuple[Any, ...]] = dataclasses.field(default_factory=set)

    def violations(self, content: Any) -> "list[ValidationError]":
        """jsonschema's errors, skipped for a shape that has passed before.

        It takes a millisecond for an object, and a fleet's thousands differ in little but their names.
        """
        tokens: list[Any] = []
        _trace(content, self.schema, tokens)
        if (shape := tuple(tokens)) in self._valid_shapes:
            return []
        violations = list(islice(self._validator.iter_errors(content), MAX_FAULTS))
        if not violations and len(self._valid_shapes) < _MOST_SHAPES:
            self._valid_shapes.add(shape)
        return violations

    def field(self, *names: str | int) -> Json | None:
        """The schema at a path below the root."""
        schema: Json | None = self.schema
        for name in names:
            if schema is not None:
                schema = schema.get("items") if isinstance(name, int) else schema.get("properties", {}).get(name)
        return schema

    @cached_property
    def _validator(self) -> "Validator":
        from jsonschema import Draft202012Validator

        return Draft202012Validator(self.schema)


@cache
def crd_for(kind: str, version: str, tag: str) -> CrdSchema:
    rules, file = rules_for(tag), f"kubefleet-{SCHEMA_NAMES[kind]}.schema.json"
    whole = _inlined(_read(file), file)
    root = whole["required"][-1]
    schema, patches = whole["properties"][root], list(schema_patches(kind, version, rules))
    for patch in patches:
        _apply(schema, patch)
    _anchor_patterns(schema)
    lacks_fields = any(patch.keywords is None for patch in patches)
    return CrdSchema(kind, version, rules, frozenset(whole["properties"]), root, schema, lacks_fields)


@cache
def _read(file: str) -> Json:
    schema: Json = json.loads((SCHEMAS / file).read_bytes())
    return schema


def _inlined(schema: Any, file: str) -> Any:
    """A copy without references, in which each place can be edited by itself."""
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        other, _, name = schema["$ref"].partition("#/$defs/")
        return _inlined(_read(other or file)["$defs"][name], other or file)
    return {keyword: _inlined(value, file) for keyword, value in schema.items() if keyword != "$defs"}


def _apply(schema: Json, patch: SchemaPatch) -> None:
    fields: Json = {}
    name = ""
    for name in filter(None, patch.path.split(".")):
        fields = schema.get("items", schema)["properties"]
        schema = fields[name]
    if patch.keywords is None:
        del fields[name]
    for keyword, value in (patch.keywords or {}).items():
        if value is None:
            del schema[keyword]
        else:
            schema[keyword] = value


def _anchor_patterns(schema: Json) -> None:
    """Python's `$` also matches before a final line break. Go's does not."""
    if schema.get("pattern", "").endswith("$"):
        schema["pattern"] = schema["pattern"][:-1] + r"\Z"
    for child in (*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])):
        _anchor_patterns(child)


def _trace(value: Any, schema: Json, tokens: list[Any]) -> None:
    """Appends everything about the value that the schema can tell apart. Types go in too, since True == 1."""
    kind = type(value)
    tokens.append(kind)
    if kind is str:
        if "enum" in schema or "pattern" in schema:
            tokens.append(value)
        elif "maxLength" in schema:
            tokens.append(len(value))
    elif kind is dict:
        fields = schema.get("properties")
        if fields is not None:
            tokens.append(tuple(value))
            for name, child in value.items():
                if name in fields:
                    _trace(child, fields[name], tokens)
        elif "additionalProperties" in schema:
            tokens.append(len(value))
            for child in value.values():
                _trace(child, schema["additionalProperties"], tokens)
    elif kind is list:
        if "items" in schema:
            tokens.append(len(value))
            for child in value:
                _trace(child, schema["items"], tokens)
    elif "type" in schema:
        tokens.append(value)
