"""What is wrong with a field of one manifest, and the words for it."""

import json
import re
from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

from reconciler.api.meta import Key, dig
from reconciler.api.scalars import parse_integer
from reconciler.api.secrets.marks import holds_mask
from reconciler.api.secrets.objects import mask_object, mask_text
from reconciler.model.codes import finding
from reconciler.model.findings import FieldPath, Finding
from reconciler.model.manifests import Manifest
from reconciler.model.words import nearest

REFUSED = "refused-"
_VARIABLE = re.compile(r"\$\{\w+(:[=-][^}]*)?\}")
_SUBSTITUTE = "nothing fills in this variable; write the value, or set it under `postBuild` in a Flux Kustomization"
_PLAIN_NAME = re.compile(r"[\w-]+")
_EXPECTED = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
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


class FieldError(NamedTuple):
    """Kubernetes' `field.Error`, with a hint. It is only a warning unless it `refuses`."""

    code: str
    path: FieldPath
    message: str
    hint: str
    # For an unknown field, the one of which it is probably a misspelling.
    meant: str | None = None

    @property
    def refuses(self) -> bool:
        return self.code.startswith(REFUSED)

    def finding(self, manifest: Manifest, key: Key | None) -> Finding:
        message = f"{key or shortened(manifest.body['kind'])}: {self.message}"
        at, text = manifest.locate(self.path)
        hint = _SUBSTITUTE if self.refuses and _VARIABLE.search(text or "") else self.hint
        return finding(self.code, message, hint, at, key)


def dotted(path: FieldPath) -> str:
    """A path as Kubernetes prints it: `spec.stages[0].name`."""
    parts = (f".{part}" if _is_plain(part) else f"[{shortened(str(part))}]" for part in path)
    return "".join(parts).removeprefix(".")


def _is_plain(part: str | int) -> bool:
    return isinstance(part, str) and len(part) < 80 and _PLAIN_NAME.fullmatch(part) is not None


def shortened(text: str) -> str:
    # Masked first: the start of a URL may have its password, and not the `@` that tells so.
    text = mask_text(text)
    return text if len(text) <= 80 else text[:77] + "..."


def quoted(text: str) -> str:
    return repr(shortened(text))


def either(choices: Iterable[str]) -> str:
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last


def repeats(items: Iterable[Hashable]) -> Iterator[tuple[int, int]]:
    """The index of each item that was there before, with the index of the first."""
    seen: dict[Hashable, int] = {}
    for index, item in enumerate(items):
        if seen.setdefault(item, index) != index:
            yield index, seen[item]


def wrong_type(manifest: Manifest, path: FieldPath, value: Any, *expected: str, secret: bool = False) -> FieldError:
    """The error for a value of none of the JSON Schema types `expected`. With `secret`, it shows nothing of it."""
    found, needed = _FOUND.get(type(value), "something else"), either(_EXPECTED[type_] for type_ in expected)
    message, hint = f"{dotted(path)} must be {needed}, but it is {found}", f"write {needed} here"
    if isinstance(value, int | float) and expected == ("string",):
        hint = "put the value in quotes"
        if not (secret or _is_credential(manifest, path)):
            typed = shortened(manifest.locate(path).text or json.dumps(value))
            message, hint = f"{dotted(path)} must be text, but {typed} is read as {found}", f'quote it: "{typed}"'
    elif isinstance(value, float) and "integer" in expected and not secret:
        message = f"{dotted(path)} must be a whole number, but it is {manifest.locate(path).text or value}"
    elif isinstance(value, str) and _is_literal(value, expected) and not secret:
        message, hint = f'{dotted(path)} must be {needed}, but "{value}" is text', f"remove the quotes: {value}"
    elif expected == ("array",):
        hint = "start each entry with '- '"
    elif expected == ("object",):
        hint = "write 'key: value' lines, indented under it" + (" and without '- '" if isinstance(value, list) else "")
    return FieldError("refused-type", path, message, hint)


def _is_credential(manifest: Manifest, path: FieldPath) -> bool:
    return holds_mask(dig(mask_object(manifest.body), *map(str, path)))


def _is_literal(text: str, expected: tuple[str, ...]) -> bool:
    if "boolean" in expected:
        return text in ("true", "false")
    return "integer" in expected and parse_integer(text) is not None


def meant_field(name: str, known: Collection[str]) -> str | None:
    """The known field that a name misspells or ends: `strategyName` for `stagedRolloutStrategyName`."""
    endings = [field for field in known if len(name) > 4 and field.lower().endswith(name.lower())]
    return endings[0] if len(endings) == 1 else nearest(name, known)


def unknown_field(parent: FieldPath, name: str, known: Collection[str], hint: str = "") -> FieldError:
    # In `{value:hunter2}` the value is part of the key, and it may be a secret.
    shown = _RUN_TOGETHER.split(name, maxsplit=1)[0]
    near = None
    if shown != name:
        hint, shown = "write ': ', with the space, between a field and its value", shown + "..."
    elif not hint:
        near = meant_field(name, known)
        hint = f"did you mean {near}?" if near else f"remove it, or use {either(sorted(known))}"
    message = f"unknown field {shortened(shown)}" + (f" in {dotted(parent)}" if parent else "")
    return FieldError("refused-unknown-field", (*parent, name), message, hint, near)
