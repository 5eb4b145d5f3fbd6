"""jsonschema's errors in words that say what to do."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from reconciler.api.meta import Json
from reconciler.api.runs import INITIALIZE, RUN, STOP
from reconciler.api.versions import LATEST
from reconciler.api.yaml.limits import MAX_FAULTS
from reconciler.model.findings import FieldPath
from reconciler.model.manifests import Manifest
from reconciler.model.words import count, nearest
from reconciler.planner.admission.crd_schema import CrdSchema, crd_for
from reconciler.planner.admission.defaulting import types_of
from reconciler.planner.admission.field_errors import (
    FieldError,
    dotted,
    either,
    meant_field,
    quoted,
    unknown_field,
    wrong_type,
)
from reconciler.planner.admission.kinds import BETA

if TYPE_CHECKING:
    from jsonschema import ValidationError

# What earlier releases, and their documentation, called a run's states.
_RENAMED = {"NotStarted": INITIALIZE, "Started": RUN, "Execute": RUN, "Stopped": STOP, "Pause": STOP}


def validate_top_level(manifest: Manifest, crd: CrdSchema) -> Iterator[FieldError]:
    for name in manifest.body:
        if name not in crd.top_fields:
            yield unknown_field((), name, crd.top_fields, _top_level_hint(name, crd))


def _top_level_hint(name: str, crd: CrdSchema) -> str:
    if crd.field(name):
        return f"indent it under {crd.root}"
    if name in ("name", "namespace", "labels", "annotations"):
        return "indent it under metadata"
    return "this kind has no status" if name == "status" else ""


def validate_schema(manifest: Manifest, crd: CrdSchema, content: Any) -> list[FieldError]:
    if content is None:
        return [_missing((), crd.root, crd.schema)]
    errors = (error for violation in crd.violations(content) for error in _explain(manifest, crd, violation))
    return list(dict.fromkeys(islice(errors, MAX_FAULTS)))


def _explain(manifest: Manifest, crd: CrdSchema, violation: "ValidationError") -> Iterator[FieldError]:
    path: FieldPath = (crd.root, *violation.absolute_path)
    value: Any = violation.instance
    schema: Any = violation.schema
    if violation.validator == "additionalProperties":
        for name in value:
            if name in schema["properties"]:
                continue
            if "jsonPatchOverrides" in path and value[name] is None and not meant_field(name, schema["properties"]):
                # In `{value: pass,word}` the rest of the value is a field.
                hint = "quote a value that has a comma, and write ': ', with the space, before it"
                message = f"{dotted(path)} has a field without a value"
                yield FieldError("refused-unknown-field", (*path, name), message, hint)
            else:
                yield unknown_field(path, name, schema["properties"], _elsewhere(crd, path, name))
    elif violation.validator == "required":
        # A misspelt field is one error, not also a missing one.
        fields = schema["properties"]
        misspelt = {meant_field(name, fields) for name in value if name not in fields}
        yield from (
            _missing(path, name, fields[name]) for name in schema["required"] if name not in {*value, *misspelt}
        )
    elif violation.validator == "type":
        error = wrong_type(manifest, path, value, *types_of(schema), secret=crd.root == "data")
        yield error._replace(hint=f"use {either(schema['enum'])}") if "enum" in schema else _with_rule(error, schema)
    elif violation.validator != "enum":
        yield _out_of_range(path, value, str(violation.validator), schema)
    elif isinstance(value, str):
        yield _not_a_choice(crd, path, value, schema["enum"])


def _with_rule(error: FieldError, schema: Json) -> FieldError:
    """The error with the field's pattern as its hint: quoting `waitTime: 600` would only lead to the next."""
    if "patternErrorMessage" not in schema or error.path[-1] == "name":
        return error
    return error._replace(hint=f"use {schema['patternErrorMessage']}")


def _missing(parent: FieldPath, name: str, schema: Json) -> FieldError:
    hint = f"add {name}"
    if "enum" in schema:
        hint += f": {either(schema['enum'])}"
    elif "required" in schema:
        hint += f", with {' and '.join(schema['required'])}"
    elif "description" in schema:
        hint += f" ({schema['description'][0].lower()}{schema['description'][1:].removesuffix('.')})"
    return FieldError("refused-missing-field", (*parent, name), f"{dotted((*parent, name))} is missing", hint)


def _elsewhere(crd: CrdSchema, parent: FieldPath, name: str) -> str:
    """Where a field that is unknown here does exist: in another version, or one level up or down."""
    below = parent[1:]
    if crd_for(crd.kind, BETA, crd.rules.tag).field(*below, name):
        return f"{crd.version} lacks this field; write the object as {BETA}"
    if crd_for(crd.kind, BETA, LATEST).field(*below, name):
        return f"KubeFleet {crd.rules.tag} lacks this field; remove it, or correct hubVersion"
    if parent[-1] == "labelSelector" and not meant_field(name, ("matchLabels", "matchExpressions")):
        return "labels belong under matchLabels"
    for child, schema in (crd.field(*below) or {})["properties"].items():
        if name in schema.get("items", schema).get("properties", ()):
            return f"it belongs under {child}"
    for depth in reversed(range(len(below))):
        if name in (crd.field(*below[:depth]) or {}).get("properties", ()):
            return f"it belongs directly under {dotted(parent[: depth + 1])}; indent it less"
    return ""


def _not_a_choice(crd: CrdSchema, path: FieldPath, value: str, choices: list[str]) -> FieldError:
    hint = f"use {either(choices)}"
    if value in (crd_for(crd.kind, BETA, crd.rules.tag).field(*path[1:]) or {}).get("enum", ()):
        hint = f"{crd.version} lacks this value; write the object as {BETA}"
    elif value in (crd_for(crd.kind, BETA, LATEST).field(*path[1:]) or {}).get("enum", ()):
        hint = f"KubeFleet {crd.rules.tag} lacks this value; {hint}, or correct hubVersion"
    elif near := nearest(_RENAMED.get(value, value), choices, cutoff=0.8):
        hint = f"did you mean {near}?"
    return FieldError("refused-value", path, f"{dotted(path)} is {quoted(value)}, not {either(choices)}", hint)


def _out_of_range(path: FieldPath, value: Any, keyword: str, schema: Json) -> FieldError:
    limit = schema[keyword]
    if keyword == "pattern":
        found, hint = f"cannot be {quoted(value)}", f"use {schema['patternErrorMessage']}"
    elif keyword == "maxLength":
        found, hint = f"has {count(len(value), 'character')}", f"shorten it to {limit}"
    elif keyword in ("minimum", "maximum"):
        found = f"is too {'small' if keyword == 'minimum' else 'large'}" + (f": {value}" if abs(value) < 1e20 else "")
        hint = f"use {limit} or {'more' if keyword == 'minimum' else 'less'}"
    elif keyword in ("minItems", "minProperties"):
        found, hint = "is empty", "add at least one entry"
    else:
        found, hint = f"has {count(len(value), 'entry', 'entries')}", f"keep at most {limit}"
    return FieldError("refused-value", path, f"{dotted(path)} {found}", hint)


def dropped_label_warnings(spec: Any) -> Iterator[FieldError]:
    """A warning for each label without a value in a selector, such as `env:`."""
    # Few specs have a null anywhere, and this finds out ten times faster than a walk.
    for path in _nulls(spec, ("spec",)) if "None" in repr(spec) else ():
        if path[-2:-1] == ("matchLabels",) and "jsonPatchOverrides" not in path:
            message = f"label {quoted(str(path[-1]))} has no value, so the hub drops it and the selector matches more"
            yield FieldError("label-without-value", path, message, 'give it a value; "" is the empty one')


def _nulls(value: Any, path: FieldPath) -> Iterator[FieldPath]:
    if value is None:
        yield path
    elif isinstance(value, dict | list):
        for name, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _nulls(child, (*path, name))
