"""Masks YAML or JSON that is kept as text, by its structure, and leaves the rest of the text as it was written."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from reconciler.api.secrets.marks import is_masked
from reconciler.api.secrets.patterns import mask_patterns

_DEEPEST = 100
# A shell command or a line of properties can pass for a YAML key.
_NO_KEY = re.compile(r"[=\"']| -|://")
_PROPERTIES = re.compile(r"(?:[&!]\S*+\s++)*+")


class _Scalar(str):
    """A scalar's text, which knows where it stands."""

    event: Any
    in_flow: bool


class _NotStructured(Exception):
    pass


def mask_documents(text: str, mask: Callable[[Any], Any]) -> str | None:
    """The text after `mask` has been applied to each document. None unless all are mappings or lists."""
    scalars: list[_Scalar] = []
    try:
        documents = list(_documents(text, scalars))
    except (yaml.YAMLError, UnicodeError, _NotStructured):
        return None
    edits = {id(old): new for document in documents for old, new in _edits(document, mask(document))}
    parts: list[str] = []
    done = 0
    for scalar in scalars:
        start, end = scalar.event.start_mark.index, scalar.event.end_mark.index
        source = text[start:end]
        parts += (
            _between(text[done:start]),
            _written(edits[id(scalar)], scalar, source) if id(scalar) in edits else source,
        )
        done = end
    return "".join(parts) + _between(text[done:]) if documents else None


def _between(text: str) -> str:
    return mask_patterns(text) if "#" in text else text


def _documents(text: str, scalars: list[_Scalar]) -> Iterator[Any]:
    events = yaml.parse(text, yaml.CSafeLoader)
    anchors: dict[str, _Scalar] = {}

    def read(event: Any, depth: int, in_flow: bool) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            scalar = _Scalar(event.value)
            scalar.event, scalar.in_flow = event, in_flow
            scalars.append(scalar)
            anchors[event.anchor or ""] = scalar
            return scalar
        if isinstance(event, yaml.AliasEvent):
            # A collection is masked where its anchor stands, which is not enough if it becomes a Secret's data.
            if event.anchor not in anchors and "Secret" in text:
                raise _NotStructured
            return anchors.get(event.anchor or "")
        if depth > _DEEPEST:
            raise _NotStructured
        items = []
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            items.append(read(inner, depth + 1, bool(event.flow_style)))
        return items if isinstance(event, yaml.SequenceStartEvent) else _mapping(items)

    for event in events:
        if isinstance(event, yaml.DocumentStartEvent) and (document := read(next(events), 0, False)) != "":
            if not isinstance(document, dict | list):
                raise _NotStructured
            yield document


def _mapping(items: list[Any]) -> dict[str, Any]:
    keys = items[::2]
    if not all(isinstance(key, _Scalar) and (key.event.style or not _NO_KEY.search(key)) for key in keys):
        raise _NotStructured
    if len(set(keys)) < len(keys):
        raise _NotStructured
    return dict(zip(map(str, keys), items[1::2], strict=True))


def _edits(old: Any, new: Any) -> Iterator[tuple[_Scalar, str]]:
    if isinstance(old, dict):
        for name in old:
            yield from _edits(old[name], new[name] if isinstance(new, dict) else new)
    elif isinstance(old, list):
        for index, item in enumerate(old):
            yield from _edits(item, new[index] if isinstance(new, list) else new)
    elif old and old != new:
        yield old, new


def _written(new: str, old: _Scalar, source: str) -> str:
    """The new value in the style of the old one."""
    properties = _PROPERTIES.match(source)
    lead = properties[0] if properties else ""
    style, tail = old.event.style, source[len(source.rstrip()) :]
    if style == "|" and not is_masked(new):
        header, _, body = source.partition("\n")
        indent = " " * min(len(line) - len(line.lstrip(" ")) for line in body.split("\n") if line.strip())
        return "\n".join([header, *(line and indent + line for line in new.rstrip().split("\n"))]) + tail
    if "\n" not in new and style == "'":
        return lead + "'" + new.replace("'", "''") + "'"
    if "\n" not in new and not old.in_flow and (not style or (style != '"' and is_masked(new))):
        return lead + new + tail
    return lead + json.dumps(new, ensure_ascii=False) + tail
