"""Faults of shape that metadata, workloads and schemas share: a value of the wrong type, an unknown field."""

import json
import re
from collections.abc import Collection
from typing import Any

from reconciler.api.scalars import parse_integer
from reconciler.api.secrets import holds_mask, mask_object
from reconciler.model.findings import FieldPath
from reconciler.model.manifests import Manifest
from reconciler.model.words import nearest
from reconciler.planner.admission.field_errors import Fault, dotted, either, shortened
from reconciler.planner.admission.identity import dig

_EXPECTED = {
    "string": "text",
    "integer": "a whole number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping",
}
_FOUND = {
    str: "text",
    int: "a number",
    float: "a number",
    bool: "a boolean",
    list: "a list",
    dict: "a mapping",
    type(None): "empty",
}
_RUN_TOGETHER = re.compile(r"[:=\s]")


def wrong_type(manifest: Manifest, path: FieldPath, value: Any, *expected: str, secret: bool = False) -> Fault:
    """`expected` are JSON Schema's types. With `secret`, nothing of the value is shown."""
    found, needed = _FOUND.get(type(value), "something else"), either(_EXPECTED[each] for each in expected)
    message, hint = f"{dotted(path)} must be {needed}, but it is {found}", f"write {needed} here"
    if isinstance(value, int | float) and expected == ("string",):
        hint = "put the value in quotes"
        if not (secret or _is_credential(manifest, path)):
            typed = shortened(manifest.locate(path).text or json.dumps(value))
            message, hint = f"{dotted(path)} must be text, but {typed} is read as {found}", f'quote it: "{typed}"'
    elif isinstance(value, float) and "integer" in expected:
        message = f"{dotted(path)} must be a whole number, but it is {manifest.locate(path).text or value}"
    elif isinstance(value, str) and _is_literal(value, expected):
        message, hint = f'{dotted(path)} must be {needed}, but "{value}" is text', f"remove the quotes: {value}"
    elif expected == ("array",):
        hint = "start each entry with '- '"
    elif expected == ("object",):
        hint = "write 'key: value' lines, indented under it" + (" and without '- '" if isinstance(value, list) else "")
    return Fault("refused-type", path, message, hint)


def _is_credential(manifest: Manifest, path: FieldPath) -> bool:
    return holds_mask(dig(mask_object(manifest.body), *map(str, path)))


def _is_literal(text: str, expected: tuple[str, ...]) -> bool:
    if "boolean" in expected:
        return text in ("true", "false")
    return "integer" in expected and parse_integer(text) is not None


def meant_field(name: str, known: Collection[str]) -> str | None:
    """A misspelling, or the end of a long name: `strategyName` for `stagedRolloutStrategyName`."""
    endings = [each for each in known if len(name) > 4 and each.lower().endswith(name.lower())]
    return endings[0] if len(endings) == 1 else nearest(name, known)


def unknown_field(parent: FieldPath, name: str, known: Collection[str], hint: str = "") -> Fault:
    # In `{value:hunter2}` the value is part of the key, and it may be a secret.
    shown = _RUN_TOGETHER.split(name, maxsplit=1)[0]
    near = None
    if shown != name:
        hint, shown = "write ': ', with the space, between a field and its value", shown + "..."
    elif not hint:
        near = meant_field(name, known)
        hint = f"did you mean {near}?" if near else f"remove it, or use {either(sorted(known))}"
    message = f"unknown field {shortened(shown)}" + (f" in {dotted(parent)}" if parent else "")
    return Fault("refused-unknown-field", (*parent, name), message, hint, near)
