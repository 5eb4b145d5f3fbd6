"""Masks a value that is given apart from its object, with a JSON pointer: a patch's, or a drift's."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from reconciler.api.meta import Json
from reconciler.api.secrets.marks import MASK, mask_of

# The objects that have a kind and a name, in every known version. For a Namespace, all that is in it.
Targets = Callable[[str, str], Sequence[Json]]

_INDEX = re.compile(r"-|[+-]?\d{1,9}")
# No key of a Secret or a ConfigMap has these characters: the value was typed into the path.
_RUNS_ON = re.compile(
    r"(/?(?:data|stringData)/[\w.-]*+|/[^\s=:]*?/value|/[^\s=:]*?(?i:password|token|secret|key))[=:\s]"
    r"|(/stringData/[\w.-]++|/data/[\w.-]*?(?i:password|token|secret|key))/",
)
_ENTRY_OF_UNKNOWN_NAME = {"name": "password"}


def mask_pointer(path: str) -> str:
    """The path without a value that was typed into it."""
    found = _RUNS_ON.match(path[:1000])
    return found[0] + MASK if found else path


def needs_target(path: str, value: Any) -> bool:
    """Whether only the target says what the value is, as it does for `/env/0/value` and `/args/1`."""
    last = path.rpartition("/")[2]
    return not isinstance(value, dict | list) and (last == "value" or _INDEX.fullmatch(last) is not None)


def mask_at(documents: Iterable[Json], path: str, value: Any, mask: Callable[[Any], Any], insert: bool) -> Any:
    """The value as masking would leave it at the path of any of the documents."""
    if not (segments := _segments(path)):
        return mask(value)
    for document in documents:
        _, nearby, slots = _put(document, segments, value, insert)
        masked = mask(nearby)
        for slot in slots:
            masked = masked[slot] if isinstance(masked, dict | list) else masked
        value = _with_variables(masked, value)
    return value


def after_patch(document: Json, op: Any, path: str, value: Any) -> Any:
    """Roughly the patched document: enough to tell what later patches address. No patch fails."""
    parent, _, last = path.rpartition("/")
    if op == "remove":
        if not isinstance(items := value_at(document, parent), list):
            return document
        path, value = parent, [item for index, item in enumerate(items) if str(index) != last]
    return _put(document, _segments(path), value, op == "add")[0]


def value_at(document: Any, path: str) -> Any:
    """None if there is none."""
    for segment in _segments(path):
        if isinstance(document, list):
            exists = segment.isdecimal() and len(segment) < 9 and int(segment) < len(document)
            document = document[int(segment)] if exists else None
        else:
            document = document.get(segment) if isinstance(document, dict) else None
    return document


def reaches(document: Json, path: str) -> bool:
    """Whether the list that the path goes into last is in the document."""
    return value_at(document, path.removesuffix("/value").rpartition("/")[0]) is not None


def _segments(path: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in path.split("/")[1:100]]


def _put(node: Any, segments: list[str], value: Any, insert: bool) -> tuple[Any, Any, list[Any]]:
    """The node with the value in it; the same with only the scalars along the way; and the way to the value."""
    if not segments:
        return value, value, []
    segment, rest = segments[0], segments[1:]
    if isinstance(node, dict) or not _INDEX.fullmatch(segment):
        fields = node if isinstance(node, dict) else {}
        whole, nearby, slots = _put(fields.get(segment), rest, value, insert)
        scalars = {name: each for name, each in fields.items() if not isinstance(each, dict | list)}
        return {**fields, segment: whole}, {**scalars, segment: nearby}, [segment, *slots]
    items = node if isinstance(node, list) else []
    index = len(items) if segment == "-" else min(len(items), max(0, int(segment) + len(items) * (int(segment) < 0)))
    item = items[index] if index < len(items) else _ENTRY_OF_UNKNOWN_NAME if rest == ["value"] else None
    whole, nearby, slots = _put(item, rest, value, insert)
    earlier = [item for item in items[:index] if isinstance(item, str)]
    later = items[index + (not insert or bool(rest)) :]
    return [*items[:index], whole, *later], [*earlier, nearby], [len(earlier), *slots]


def _with_variables(masked: Any, clear: Any) -> Any:
    """The masked value, with the label variables of each text that was masked whole."""
    if isinstance(masked, dict) and isinstance(clear, dict):
        return {name: _with_variables(each, clear[name]) for name, each in masked.items()}
    if isinstance(masked, list) and isinstance(clear, list):
        return list(map(_with_variables, masked, clear))
    return mask_of(clear) if masked == MASK else masked
