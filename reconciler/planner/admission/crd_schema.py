"""A kind's JSON Schema for one API version and one hub version."""

import json
from functools import cache, cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from reconciler.api.meta import Json
from reconciler.api.versions import rules_for
from reconciler.api.yaml.limits import MAX_FAULTS
from reconciler.model.shipped_files import SCHEMAS
from reconciler.planner.admission.kinds import SCHEMA_NAMES
from reconciler.planner.admission.schema_patches import Edit, edits

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

_MOST_SHAPES = 10_000


class Form:
    def __init__(self, kind: str, version: str, tag: str) -> None:
        self.kind, self.version, self.rules = kind, version, rules_for(tag)
        file = f"kubefleet-{SCHEMA_NAMES[kind]}.schema.json"
        whole = _inlined(_read(file), file)
        self.top_fields = frozenset(whole["properties"])
        # The field that has the content: `spec`, or an envelope's `data`.
        self.root: str = whole["required"][-1]
        self.schema: Json = whole["properties"][self.root]
        changes = list(edits(kind, version, self.rules))
        for change in changes:
            _edit(self.schema, change)
        self.lacks_fields = any(change.keywords is None for change in changes)
        _anchor_patterns(self.schema)
        self._valid_shapes: set[tuple[Any, ...]] = set()

    def errors(self, content: Any) -> "list[ValidationError]":
        """jsonschema takes a millisecond for an object, and a fleet's thousands differ in little but their names."""
        tokens: list[Any] = []
        _trace(content, self.schema, tokens)
        if (shape := tuple(tokens)) in self._valid_shapes:
            return []
        errors = list(islice(self._validator.iter_errors(content), MAX_FAULTS))
        if not errors and len(self._valid_shapes) < _MOST_SHAPES:
            self._valid_shapes.add(shape)
        return errors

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
def form_of(kind: str, version: str, tag: str) -> Form:
    return Form(kind, version, tag)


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


def _edit(schema: Json, edit: Edit) -> None:
    fields: Json = {}
    name = ""
    for name in filter(None, edit.path.split(".")):
        fields = schema.get("items", schema)["properties"]
        schema = fields[name]
    if edit.keywords is None:
        del fields[name]
    for keyword, value in (edit.keywords or {}).items():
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
            for name, each in value.items():
                if name in fields:
                    _trace(each, fields[name], tokens)
        elif "additionalProperties" in schema:
            tokens.append(len(value))
            for each in value.values():
                _trace(each, schema["additionalProperties"], tokens)
    elif kind is list:
        if "items" in schema:
            tokens.append(len(value))
            for each in value:
                _trace(each, schema["items"], tokens)
    elif "type" in schema:
        tokens.append(value)
