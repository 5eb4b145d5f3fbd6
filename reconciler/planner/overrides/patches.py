"""JSON patch as the hub's Go library applies it, and the variables in a patch's value.

Python's jsonpatch follows the RFC, so it refuses what the hub takes: negative indexes, `01` and `+1`. A fault names
keys and positions, never a value.
"""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from reconciler.api.clusters import MemberCluster
from reconciler.api.meta import Json
from reconciler.api.scalars import parse_integer
from reconciler.api.selectors import is_label_key
from reconciler.model.findings import HubFault
from reconciler.model.words import count

_NAME = "${MEMBER-CLUSTER-NAME}"
_LABEL = "${MEMBER-CLUSTER-LABEL-KEY-"
_CLOSE_IT = f"write the variable as {_LABEL}KEY}}"


def patched(document: Json, op: str, path: str, value: Any) -> Json:
    """A new document that shares with the old one whatever is off the path."""
    parents, last, parent = _parsed(path)
    result = dict(document)
    node: Any = result
    for depth, segment in enumerate(parents):
        slot = _existing(node, segment)
        if slot is None or not isinstance(node[slot], dict | list):
            raise _missing_parent(node, path.split("/")[1:], depth, absent=slot is None)
        node[slot] = node[slot].copy()
        node = node[slot]
    _edit(node, op, last, value, parent)
    return result


@lru_cache(4096)
def _parsed(path: str) -> tuple[tuple[str, ...], str, str]:
    """The keys that lead to the parent, the last key, and the parent's path as it is written."""
    written = path.split("/")[1:] or [""]
    *parents, last = (segment.replace("~1", "/").replace("~0", "~") for segment in written)
    return tuple(parents), last, "/" + "/".join(written[:-1])


def _existing(node: Json | list[Any], segment: str) -> str | int | None:
    if isinstance(node, dict):
        return segment if segment in node else None
    index = parse_integer(segment)
    return index if index is not None and -len(node) <= index < len(node) else None


def _edit(node: Any, op: str, segment: str, value: Any, parent: str) -> None:
    if op == "add" and isinstance(node, dict):
        node[segment] = value
        return
    if op == "add":
        index = len(node) if segment == "-" else parse_integer(segment)
        if index is None or not -len(node) - 1 <= index <= len(node):
            raise _bad_index(node, segment, parent)
        node.insert(index if index >= 0 else index + len(node) + 1, value)
        return
    slot = _existing(node, segment)
    if slot is None:
        raise _nothing_there(node, op, segment, parent)
    if op == "remove":
        del node[slot]
    else:
        node[slot] = value


def _nothing_there(node: Json | list[Any], op: str, segment: str, parent: str) -> HubFault:
    if isinstance(node, list):
        error = _bad_index(node, segment, parent)
        return error if op == "remove" else HubFault("patch-key-missing", error.message, error.hint)
    why = f"{parent} has no key {segment!r}"
    if op == "remove":
        return HubFault("patch-remove-missing", why, "correct the path, or drop the patch")
    return HubFault("patch-key-missing", why, "correct the path, or use `add`, which also overwrites")


def _bad_index(items: list[Any], segment: str, parent: str) -> HubFault:
    hint = "name an item by its position, counted from 0; only `add` takes `-`, to append"
    if parse_integer(segment) is None:
        return HubFault("patch-index-invalid", f"{parent} is a list, and {segment!r} is no position", hint)
    why = f"{parent} has {count(len(items), 'item')}, so no position {segment}"
    return HubFault("patch-index-out-of-range", why, hint)


def _missing_parent(node: Json | list[Any], segments: list[str], depth: int, absent: bool) -> HubFault:
    where = "/" + "/".join(segments[: depth + 1])
    if isinstance(node, list):
        hint = f"name an item by its position, counted from 0; the list has {count(len(node), 'item')}"
    elif depth and segments[depth - 1] in ("labels", "annotations", "matchLabels", "nodeSelector"):
        hint = "write a `/` inside a key as `~1`"
    else:
        hint = f"correct the path, or add {where} in an earlier patch or in the resource; a patch creates no parents"
    why = f"there is no {where}" if absent else f"{where} is neither a mapping nor a list"
    return HubFault("patch-parent-missing", why, hint)


def template_of(value: Any) -> str | None:
    """The value's JSON text, if it has variables."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return text if _NAME in text or _LABEL in text else None


def variables_in(template: str) -> Iterator[str]:
    """The keys of the labels that it reads, and "" for the cluster's name."""
    if _NAME in template:
        yield ""
    yield from (rest.partition("}")[0] for rest in template.split(_LABEL)[1:])


def expanded(template: str, cluster: MemberCluster) -> str:
    """The template with the cluster's name and labels filled in, as in `replaceClusterLabelKeyVariables`."""
    text = template.replace(_NAME, _escaped(cluster.name))
    for _ in range(text.count("${")):
        before, found, rest = text.partition(_LABEL)
        if not found:
            break
        key, closed, after = rest.partition("}")
        if not closed:
            raise HubFault("override-variable-unclosed", "a variable lacks its closing brace", _CLOSE_IT)
        if key not in cluster.labels:
            raise _missing_label(key)
        text = before + _escaped(cluster.labels[key]) + after
    return text


def _missing_label(key: str) -> HubFault:
    if is_label_key(key):
        hint = f"label the cluster, or narrow the rule to clusters on which {key} exists"
        return HubFault("override-label-missing", f"the cluster has no label {key}", hint)
    # With its brace forgotten, the key runs on into the rest of the value, which may be secret.
    return HubFault("override-label-missing", "a variable names no valid label, or lacks its brace", _CLOSE_IT)


@lru_cache(4096)
def _escaped(text: str) -> str:
    return json.dumps(text)[1:-1]
