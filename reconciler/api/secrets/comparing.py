"""Compares values of which one or both are masked, and lists what masking hides."""

import re
from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from reconciler.api.meta import Json
from reconciler.api.secrets.marks import MASK, is_masked, is_secret
from reconciler.api.secrets.objects import mask_object, mask_text
from reconciler.api.secrets.pointers import mask_pointer

JsonPath = tuple[str | int, ...]

_MASK_OR_VARIABLE = re.compile(r"(\(masked\)|\$\{[^{}]*+\})")
_ATTACHED_PASSWORD = re.compile(r"-\w\(masked\)")


def equal_but_for_masks(one: Any, other: Any) -> bool:
    """Equality of JSON values in which a mask stands for any value, and in a text for any credential."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(equal_but_for_masks(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(equal_but_for_masks, one, other))
    if one == other:
        return True
    if is_masked(one) or is_masked(other):
        return True
    return isinstance(one, str) and isinstance(other, str) and (_stands_for(one, other) or _stands_for(other, one))


def _stands_for(masked: str, text: str) -> bool:
    """A mask is no wildcard: it would swallow a line that was added after the credential."""
    if MASK not in masked:
        return False
    if masked == mask_pointer(text) or (_ATTACHED_PASSWORD.fullmatch(masked) and text.startswith(masked[:2])):
        return True
    ours, theirs = (_MASK_OR_VARIABLE.split(mask_text(side)) for side in (masked, text))
    # The applier fills in a variable, so the hub has a credential where git has `${PASSWORD}`.
    return len(ours) == len(theirs) and all(
        pair[0] == pair[1] or MASK in pair for pair in zip(ours, theirs, strict=True)
    )


def hidden_values(body: Json) -> dict[JsonPath, Any]:
    """What masking hides of an object, as the hub stores it, by path. A value that is masked already is listed too.

    A partly masked text, or a list of arguments, gives a tuple of its hidden parts. In a path, an entry of a list goes
    by its name if it has one. So an edit beside a credential changes nothing here.
    """
    return dict(_hidden(body, mask_object(body), ()))


def _hidden(clear: Any, masked: Any, path: JsonPath) -> Iterator[tuple[JsonPath, Any]]:
    if isinstance(masked, dict):
        for name in sorted(masked, key=lambda name: name == "stringData"):
            found = _hidden(clear[name], masked[name], (*path, name))
            if name == "stringData" and is_secret(clear.get("kind")):
                # The API server moves these into `data`, over what is there.
                found = (((*path, "data", *at[len(path) + 1 :]), _encoded(value)) for at, value in found)
            yield from found
    elif isinstance(masked, list):
        labels = [item.get("name") if isinstance(item, dict) else None for item in masked]
        is_named = all(isinstance(label, str) for label in labels) and len(set(labels)) == len(labels)
        parts = []
        for index, pair in enumerate(zip(clear, masked, strict=True)):
            found = _hidden(*pair, (*path, str(labels[index]) if is_named else index))
            if isinstance(pair[1], str):
                parts += [value for _, value in found]
            else:
                yield from found
        if parts:
            yield path, tuple(parts)
    elif isinstance(masked, str) and MASK in masked:
        yield path, clear if is_masked(masked) else hidden_parts(clear, masked)


def hidden_parts(clear: str, masked: str) -> tuple[str, ...]:
    """What stands in the text between the pieces that masking left; the whole text if masking had to respell it."""
    first, *pieces, last = masked.split(MASK)
    if not (clear.startswith(first) and clear.endswith(last)):
        return (clear,)
    parts, start = [], len(first)
    for piece in pieces:
        if (end := clear.find(piece, start + 1)) < 0:
            return (clear,)
        parts.append(clear[start:end])
        start = end + len(piece)
    return (*parts, clear[start : len(clear) - len(last)])


def _encoded(value: Any) -> Any:
    return value if is_masked(value) else b64encode(str(value).encode(errors="backslashreplace")).decode()
