"""Which Secret values differ, told by their keys alone."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from reconciler.api.meta import Json
from reconciler.api.secrets import MASK, holds_mask, is_masked, is_secret, mask_object
from reconciler.model.findings import FieldPath


def hidden_values(body: Json) -> dict[FieldPath, Any]:
    """The values that masking would hide, as the hub stores them."""
    return dict(_hidden(body, mask_object(body), ()))


def _hidden(clear: Any, masked: Any, path: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    if isinstance(masked, dict):
        for name in sorted(masked, key=lambda name: name == "stringData"):
            found = _hidden(clear[name], masked[name], (*path, name))
            if name == "stringData" and is_secret(clear.get("kind")):
                # The API server moves these into `data`, over what is there.
                found = (((*path, "data", *at[len(path) + 1 :]), _encoded(value)) for at, value in found)
            yield from found
    elif isinstance(masked, list):
        for index, pair in enumerate(zip(clear, masked, strict=True)):
            yield from _hidden(*pair, (*path, index))
    elif isinstance(masked, str) and MASK in masked:
        yield path, clear


def _encoded(value: Any) -> Any:
    return value if is_masked(value) else b64encode(str(value).encode(errors="backslashreplace")).decode()


def changed_secret_keys(old: Json, new: Json) -> tuple[str, ...]:
    """Such as "Secret key password changed". A value that is masked already counts as unchanged."""
    was, now = hidden_values(old), hidden_values(new)
    found = []
    for path in sorted(was.keys() | now.keys(), key=str):
        if path not in was or path not in now:
            what = "added" if path in now else "removed"
        elif was[path] != now[path] and not holds_mask([was[path], now[path]]):
            what = "changed"
        else:
            continue
        # Annotations that copy the values would say the same again.
        if "metadata" not in path[:-1]:
            name = "/".join(str(part) for part in (*(part for part in path[:-1] if part != "data"), path[-1]))
            found.append(f"Secret key {name} {what}")
    return tuple(found)
