"""Checks a value against a structural schema: one of Kubernetes' own, or a CustomResourceDefinition's."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reconciler.api.meta import Json, dig
from reconciler.api.secrets.marks import holds_mask, is_secret
from reconciler.api.secrets.objects import mask_object
from reconciler.api.yaml.limits import MAX_FAULTS
from reconciler.model.findings import FieldPath
from reconciler.model.manifests import Manifest
from reconciler.model.words import count, nearest
from reconciler.planner.admission.field_errors import (
    FieldError,
    dotted,
    either,
    meant_field,
    repeats,
    unknown_field,
    wrong_type,
)
from reconciler.planner.apiserver.formats import FORMATS, OPENAPI_FORMATS, holds_placeholder, matcher

INT_OR_STRING, KEEPS_UNKNOWN = "x-kubernetes-int-or-string", "x-kubernetes-preserve-unknown-fields"
# Our own keywords: a function that says what is wrong across the fields of a well-formed value, and a reference in
# whose place a boolean may stand.
RULE, OR_BOOLEAN = "x-rule", "x-or-boolean"

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}
_SIZE_LIMITS: dict[type, tuple[str, str, str]] = {
    str: ("Length", "character", ""),
    list: ("Items", "entry", "entries"),
    dict: ("Properties", "key", ""),
}
_OBJECT_FIELDS = ("apiVersion", "kind", "metadata")
_MOST_CHOICES = 12


class Violation(NamedTuple):
    """What a rule finds, at a path from the value that it was given."""

    path: FieldPath
    # Follows the path.
    what: str
    hint: str


Rule = Callable[[Any], Iterable[Violation]]


@dataclass
class Walk:
    """One pass over one object. Its messages show no value that could be a credential."""

    manifest: Manifest
    # Resolves the references of a built-in kind. None for a custom resource, which no Go type decodes.
    definitions: Callable[[str], Json] | None
    server_side: bool
    errors: list[FieldError] = field(default_factory=list)
    # How many values so far were of the wrong shape, or unknown. No rule sees what holds one.
    unsound: int = 0

    def check(self, value: Any, schema: Json, path: FieldPath) -> Any:
        """The value without nulls, and with the schema's defaults."""
        if self.definitions and "$ref" in schema:
            if type(value) is bool and OR_BOOLEAN in schema:
                return value
            schema = self.definitions(schema["$ref"])
        if type(value) is float and value.is_integer():
            value = int(value)
        types = ("integer", "string") if schema.get(INT_OR_STRING) else schema.get("type") or ()
        types = (types,) if type(types) is str else types
        if types and types[0] in _TYPES and not any(type(value) in _TYPES[name] for name in types):
            self._wrong_type(value, types, path)
            return value
        if self.definitions and value == "" and isinstance(path[-1], str) and schema.get("format") != "quantity":
            # To Go, the field is not set.
            return value
        unsound = self.unsound
        if type(value) is dict:
            value = self._mapping(value, schema, path)
        elif type(value) is list and "items" in schema:
            value = self._list(value, schema, path)
        if self.unsound == unsound:
            self._report(self._limits(value, schema), value, path)
            if self.definitions and RULE in schema:
                self._report(schema[RULE](value), value, path)
        return value

    def _mapping(self, value: Json, schema: Json, path: FieldPath) -> Json:
        fields, others = schema.get("properties", {}), schema.get("additionalProperties")
        is_object = not path or schema.get("x-kubernetes-embedded-resource")
        result = {name: each["default"] for name, each in fields.items() if "default" in each}
        meant = set()
        for name, child in value.items():
            inner = fields.get(name, others)
            if is_object and name in _OBJECT_FIELDS and (name not in fields or not self.definitions):
                result[name] = child
            elif not isinstance(inner, dict):
                if inner or schema.get(KEEPS_UNKNOWN):
                    result[name] = child
                elif not self._is_open(name):
                    meant.add(self._unknown(name, fields, path))
            elif child is not None:
                result[name] = self.check(child, inner, (*path, name))
            elif self.definitions and name not in fields and "$ref" not in inner:
                result[name] = _zero(inner)
            elif inner.get("nullable"):
                result[name] = None
        for name in schema.get("required", ()):
            # Go cannot tell an empty text from none.
            is_missing = name not in result or (self.definitions and result[name] == "")
            if is_missing and name not in meant:
                where = (*path, name)
                self._malformed(
                    FieldError("refused-missing-field", where, f"{dotted(where)} is missing", f"add {name}")
                )
        return result

    def _list(self, value: list[Any], schema: Json, path: FieldPath) -> list[Any]:
        items, unsound, result = schema["items"], self.unsound, []
        for index, child in enumerate(value):
            if child is None and self.definitions:
                child = _zero(items)
            elif child is None:
                child = items.get("default")
            keeps_null = child is None and (self.definitions or items.get("nullable"))
            result.append(None if keeps_null else self.check(child, items, (*path, index)))
        if self.unsound == unsound and (self.server_side or not self.definitions):
            self._report(self._duplicates(result, schema), result, path)
        return result

    def _duplicates(self, items: list[Any], schema: Json) -> Iterable[Violation]:
        keys = schema.get("x-kubernetes-list-map-keys")
        if keys and all(isinstance(item, dict) for item in items):
            # `protocol` is the one key of a built-in kind that has a default.
            defaults = {"protocol": "TCP"} if self.definitions else {}
            for index, first in repeats(repr([item.get(key, defaults.get(key)) for key in keys]) for item in items):
                yield Violation((index, keys[0]), f"is also that of entry {first}", "keep one of the two")
        elif schema.get("x-kubernetes-list-type") == "set":
            for index, first in repeats(map(repr, items)):
                yield Violation((index,), f"repeats entry {first}", "keep one of the two")

    def _limits(self, value: Any, schema: Json) -> Iterable[Violation]:
        if (choices := schema.get("enum")) and value not in choices:
            words = [str(choice) for choice in choices]
            near = nearest(str(value), words)
            listed = either(words) if len(words) <= _MOST_CHOICES else "a value that its schema lists"
            yield Violation((), f"must be {listed}", f"did you mean {near}?" if near else "use one of these")
        elif type(value) in (int, float) and (bound := _broken_bound(value, schema)):
            yield Violation((), f"must be {bound}", "change the number")
        elif type(value) in (str, int):
            form = (FORMATS if self.definitions else OPENAPI_FORMATS).get(schema.get("format", ""))
            if form and not form.accepts(value):
                yield Violation((), f"is no {form.noun}", form.hint)
            elif type(value) is str and "pattern" in schema and not matcher(schema["pattern"])(value):
                yield Violation((), "has the wrong form", f"it must match {schema['pattern'][:200]}")
        if type(value) in _SIZE_LIMITS:
            suffix, *noun = _SIZE_LIMITS[type(value)]
            if len(value) < (least := schema.get("min" + suffix) or 0):
                yield Violation((), f"needs at least {count(least, *noun)}", "add to it")
            elif (most := schema.get("max" + suffix)) is not None and len(value) > most:
                yield Violation((), f"may have at most {count(most, *noun)}", "shorten it")

    def _report(self, violations: Iterable[Violation], value: Any, path: FieldPath) -> None:
        for below, what, hint in violations:
            if not self._is_open([dig(value, *below), *below]):
                where = (*path, *below)
                self.errors.append(FieldError("refused-value", where, f"{dotted(where) or 'it'} {what}", hint))

    def _is_open(self, value: Any) -> bool:
        return not self.manifest.is_literal and holds_placeholder(value)

    def _malformed(self, error: FieldError) -> None:
        self.unsound += 1
        self.errors.append(error)

    def _wrong_type(self, value: Any, types: Iterable[str], path: FieldPath) -> None:
        if len(self.errors) >= MAX_FAULTS or (isinstance(value, str) and self._is_open(value)):
            self.unsound += 1
        else:
            self._malformed(wrong_type(self.manifest, path, value, *types, secret=self._is_credential(path)))

    def _is_credential(self, path: FieldPath) -> bool:
        """Whether masking hides the value, or would if it were text."""
        body = self.manifest.body
        return is_secret(body["kind"]) or holds_mask(dig(mask_object(_as_text(body)), *path))

    def _unknown(self, name: str, fields: Json, parent: FieldPath) -> str | None:
        """Reports the field, and returns the one that was probably meant."""
        if len(self.errors) >= MAX_FAULTS:
            self.unsound += 1
            return None
        near = meant_field(name, fields)
        vague = not near and not 0 < len(fields) <= _MOST_CHOICES
        self._malformed(unknown_field(parent, name, fields, "remove it, or correct its indentation" if vague else ""))
        return near


def _zero(schema: Json) -> Any:
    """What Go makes of a null in a list or a map."""
    if "$ref" in schema:
        return {}
    return "0" if schema.get("format") == "quantity" else "" if schema.get("type") == "string" else None


def _broken_bound(number: float, schema: Json) -> str | None:
    lowest, highest = schema.get("minimum"), schema.get("maximum")
    if lowest is not None and (number <= lowest if schema.get("exclusiveMinimum") else number < lowest):
        return f"{'more than' if schema.get('exclusiveMinimum') else 'at least'} {lowest}"
    if highest is not None and (number >= highest if schema.get("exclusiveMaximum") else number > highest):
        return f"{'less than' if schema.get('exclusiveMaximum') else 'at most'} {highest}"
    return None


def _as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_text(child) for name, child in value.items()}
    if isinstance(value, list):
        return list(map(_as_text, value))
    return str(value) if isinstance(value, int | float) else value
