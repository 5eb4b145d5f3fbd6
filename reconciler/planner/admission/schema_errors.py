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
from reconciler.planner.admission.crd_schema import Form, form_of
from reconciler.planner.admission.field_errors import Fault, dotted, either, quoted
from reconciler.planner.admission.kinds import BETA
from reconciler.planner.admission.wrong_types import meant_field, unknown_field, wrong_type

if TYPE_CHECKING:
    from jsonschema import ValidationError

# What earlier releases, and their documentation, called a run's states.
_RENAMED = {"NotStarted": INITIALIZE, "Started": RUN, "Execute": RUN, "Stopped": STOP, "Pause": STOP}


def top_level_faults(manifest: Manifest, form: Form) -> Iterator[Fault]:
    for name in manifest.body:
        if name not in form.top_fields:
            yield unknown_field((), name, form.top_fields, _top_level_hint(name, form))


def _top_level_hint(name: str, form: Form) -> str:
    if form.field(name):
        return f"indent it under {form.root}"
    if name in ("name", "namespace", "labels", "annotations"):
        return "indent it under metadata"
    return "this kind has no status" if name == "status" else ""


def schema_faults(manifest: Manifest, form: Form, content: Any) -> list[Fault]:
    if content is None:
        return [_missing((), form.root, form.schema)]
    faults = (fault for error in form.errors(content) for fault in _explain(manifest, form, error))
    return list(dict.fromkeys(islice(faults, MAX_FAULTS)))


def _explain(manifest: Manifest, form: Form, error: "ValidationError") -> Iterator[Fault]:
    path: FieldPath = (form.root, *error.absolute_path)
    value: Any = error.instance
    schema: Any = error.schema
    if error.validator == "additionalProperties":
        for name in value:
            if name in schema["properties"]:
                continue
            if "jsonPatchOverrides" in path and value[name] is None and not meant_field(name, schema["properties"]):
                # In `{value: pass,word}` the rest of the value is a field.
                hint = "quote a value that has a comma, and write ': ', with the space, before it"
                yield Fault("refused-unknown-field", (*path, name), f"{dotted(path)} has a field without a value", hint)
            else:
                yield unknown_field(path, name, schema["properties"], _elsewhere(form, path, name))
    elif error.validator == "required":
        # A misspelt field is one fault, not also a missing one.
        fields = schema["properties"]
        misspelt = {meant_field(name, fields) for name in value if name not in fields}
        yield from (
            _missing(path, name, fields[name]) for name in schema["required"] if name not in {*value, *misspelt}
        )
    elif error.validator == "type":
        types = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
        fault = wrong_type(manifest, path, value, *types, secret=form.root == "data")
        yield fault._replace(hint=f"use {either(schema['enum'])}") if "enum" in schema else _with_rule(fault, schema)
    elif error.validator != "enum":
        yield _out_of_range(path, value, str(error.validator), schema)
    elif isinstance(value, str):
        yield _not_a_choice(form, path, value, schema["enum"])


def _with_rule(fault: Fault, schema: Json) -> Fault:
    """Quoting `waitTime: 600` would only lead to the next fault."""
    if "patternErrorMessage" not in schema or fault.path[-1] == "name":
        return fault
    return fault._replace(hint=f"use {schema['patternErrorMessage']}")


def _missing(parent: FieldPath, name: str, schema: Json) -> Fault:
    hint = f"add {name}"
    if "enum" in schema:
        hint += f": {either(schema['enum'])}"
    elif "required" in schema:
        hint += f", with {' and '.join(schema['required'])}"
    elif "description" in schema:
        hint += f" ({schema['description'][0].lower()}{schema['description'][1:].removesuffix('.')})"
    return Fault("refused-missing-field", (*parent, name), f"{dotted((*parent, name))} is missing", hint)


def _elsewhere(form: Form, parent: FieldPath, name: str) -> str:
    """Where a field that is unknown here does exist: in another version, or one level up or down."""
    below = parent[1:]
    if form_of(form.kind, BETA, form.rules.tag).field(*below, name):
        return f"{form.version} lacks this field; write the object as {BETA}"
    if form_of(form.kind, BETA, LATEST).field(*below, name):
        return f"KubeFleet {form.rules.tag} lacks this field; remove it, or correct hubVersion"
    if parent[-1] == "labelSelector" and not meant_field(name, ("matchLabels", "matchExpressions")):
        return "labels belong under matchLabels"
    for child, schema in (form.field(*below) or {})["properties"].items():
        if name in schema.get("items", schema).get("properties", ()):
            return f"it belongs under {child}"
    for depth in reversed(range(len(below))):
        if name in (form.field(*below[:depth]) or {}).get("properties", ()):
            return f"it belongs directly under {dotted(parent[: depth + 1])}; indent it less"
    return ""


def _not_a_choice(form: Form, path: FieldPath, value: str, choices: list[str]) -> Fault:
    hint = f"use {either(choices)}"
    if value in (form_of(form.kind, BETA, form.rules.tag).field(*path[1:]) or {}).get("enum", ()):
        hint = f"{form.version} lacks this value; write the object as {BETA}"
    elif value in (form_of(form.kind, BETA, LATEST).field(*path[1:]) or {}).get("enum", ()):
        hint = f"KubeFleet {form.rules.tag} lacks this value; {hint}, or correct hubVersion"
    elif near := nearest(_RENAMED.get(value, value), choices, cutoff=0.8):
        hint = f"did you mean {near}?"
    return Fault("refused-value", path, f"{dotted(path)} is {quoted(value)}, not {either(choices)}", hint)


def _out_of_range(path: FieldPath, value: Any, keyword: str, schema: Json) -> Fault:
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
    return Fault("refused-value", path, f"{dotted(path)} {found}", hint)


def dropped_label_faults(spec: Any) -> Iterator[Fault]:
    """`env:` with nothing after it, in a selector."""
    # Few specs have a null anywhere, and this finds out ten times faster than a walk.
    for path in _nulls(spec, ("spec",)) if "None" in repr(spec) else ():
        if path[-2:-1] == ("matchLabels",) and "jsonPatchOverrides" not in path:
            message = f"label {quoted(str(path[-1]))} has no value, so the hub drops it and the selector matches more"
            yield Fault("label-without-value", path, message, 'give it a value; "" is the empty one')


def _nulls(value: Any, path: FieldPath) -> Iterator[FieldPath]:
    if value is None:
        yield path
    elif isinstance(value, dict | list):
        for name, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _nulls(each, (*path, name))
