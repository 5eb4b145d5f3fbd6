"""Walks JSON values."""

from collections.abc import Iterator, Sequence
from typing import Any

from reconciler.model.findings import FieldPath

ABSENT = object()


def value_at(value: Any, path: FieldPath) -> Any:
    for step in path:
        if not (step in value if isinstance(value, dict) else isinstance(value, list) and step in range(len(value))):
            return ABSENT
        value = value[step]
    return value


def nodes(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """A value and all that is in it, with the paths."""
    yield path, value
    for step, child in value.items() if isinstance(value, dict) else enumerate(value) if type(value) is list else ():
        yield from nodes(child, (*path, step))


def overlaid(under: Any, over: Any) -> Any:
    """One value laid over another: mappings merge, and anything else replaces."""
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: overlaid(under.get(key), value) for key, value in over.items()}


def shared_start(one: Sequence[Any], other: Sequence[Any]) -> int:
    """How many of their first items are equal."""
    shorter = min(len(one), len(other))
    return next((index for index in range(shorter) if one[index] != other[index]), shorter)
