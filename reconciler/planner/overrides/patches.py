"""JSON patch as the hub's Go library applies it.

Python's jsonpatch follows the RFC, so it refuses what the hub takes: negative indexes, `01` and `+1`.
"""

from typing import Any

from reconciler.api.meta import Json
from reconciler.api.scalars import parse_integer
from reconciler.model.words import count


class PatchError(Exception):
    """The text names keys and positions, never a value."""

    def __init__(self, code: str, why: str, hint: str):
        super().__init__(why)
        self.code, self.why, self.hint = code, why, hint


def patched(document: Json, op: str, path: str, value: Any) -> Json:
    """A new document that shares with the old one whatever is off the path."""
    *parents, last = path.split("/")[1:] or [""]
    result = dict(document)
    node: Any = result
    for depth, segment in enumerate(parents):
        slot = _existing(node, _unescaped(segment))
        if slot is None or not isinstance(node[slot], dict | list):
            raise _missing_parent(node, [*parents, last], depth, absent=slot is None)
        node[slot] = node[slot].copy()
        node = node[slot]
    _edit(node, op, _unescaped(last), value, "/" + "/".join(parents))
    return result


def _unescaped(segment: str) -> str:
    return segment.replace("~1", "/").replace("~0", "~")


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


def _nothing_there(node: Json | list[Any], op: str, segment: str, parent: str) -> PatchError:
    if isinstance(node, list):
        error = _bad_index(node, segment, parent)
        return error if op == "remove" else PatchError("patch-key-missing", error.why, error.hint)
    why = f"{parent} has no key {segment!r}"
    if op == "remove":
        return PatchError("patch-remove-missing", why, "correct the path, or drop the patch")
    return PatchError("patch-key-missing", why, "correct the path, or use `add`, which also overwrites")


def _bad_index(items: list[Any], segment: str, parent: str) -> PatchError:
    hint = "name an item by its position, counted from 0; only `add` takes `-`, to append"
    if parse_integer(segment) is None:
        return PatchError("patch-index-invalid", f"{parent} is a list, and {segment!r} is no position", hint)
    why = f"{parent} has {count(len(items), 'item')}, so no position {segment}"
    return PatchError("patch-index-out-of-range", why, hint)


def _missing_parent(node: Json | list[Any], segments: list[str], depth: int, absent: bool) -> PatchError:
    where = "/" + "/".join(segments[: depth + 1])
    if isinstance(node, list):
        hint = f"name an item by its position, counted from 0; the list has {count(len(node), 'item')}"
    elif depth and segments[depth - 1] in ("labels", "annotations", "matchLabels", "nodeSelector"):
        hint = "write a `/` inside a key as `~1`"
    else:
        hint = f"correct the path, or add {where} in an earlier patch or in the resource; a patch creates no parents"
    why = f"there is no {where}" if absent else f"{where} is neither a mapping nor a list"
    return PatchError("patch-parent-missing", why, hint)
