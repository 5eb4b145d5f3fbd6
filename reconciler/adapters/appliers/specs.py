"""The spec of an applier object as typed values. A field that we do not know is never passed over."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from reconciler.adapters.files.outcomes import unreadable
from reconciler.model.findings import FieldPath, Position
from reconciler.model.manifests import Manifests, Spot

Locate = Callable[[FieldPath], Spot]
T = TypeVar("T")


class Spec(msgspec.Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    pass


class NotBuilt(Exception):
    """Ends the reading of a source."""

    def __init__(self, manifests: Manifests):
        self.manifests = manifests


def failed(message: str, hint: str, at: Position) -> NotBuilt:
    """The applier cannot build the source either."""
    return NotBuilt(unreadable("source-failed", message, hint, at))


def not_understood(what: str, at: Position, hint: str = "") -> NotBuilt:
    hint = hint or "render it in CI, and pass the result as --manifests and --base-manifests"
    return NotBuilt(unreadable("source-not-understood", f"{what}, so what this applies is unknown", hint, at))


def below(locate: Locate, *above: str | int) -> Locate:
    return lambda path: locate((*above, *path))


def decode(value: Any, spec: type[T], locate: Locate) -> T:
    """Raises NotBuilt, at the field that is unknown or of the wrong type."""
    try:
        return msgspec.convert(_without_nulls({} if value is None else value), spec)
    except msgspec.ValidationError as error:
        fault, _, where = str(error).partition(" - at ")
        steps = re.findall(r"\.(\w+)|\[(\d+)\]", where)
        path: FieldPath = tuple(name or int(index) for name, index in steps)
        if unknown := re.fullmatch("Object contains unknown field `(.*)`", fault, re.DOTALL):
            hint = "correct its name or its indentation; if it is new in the applier, upgrade this tool"
            raise not_understood(f"the field {unknown[1]} is not known", locate((*path, unknown[1])).at, hint) from None
        name = next((step for step in reversed(path) if isinstance(step, str)), "the spec")
        hint = "correct the field; a number or `true` that is meant as text needs quotes"
        raise failed(f"{name} is malformed: {fault[0].lower()}{fault[1:]}", hint, locate(path).at) from None


def _without_nulls(value: Any) -> Any:
    """The API server drops them, except from a chart's values, where they take a default away."""
    if isinstance(value, dict):
        kept = ((name, field) for name, field in value.items() if field is not None)
        return {name: field if name in ("values", "valuesObject") else _without_nulls(field) for name, field in kept}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value
