"""Tells masked values apart without showing them: where they lie, and which are equal among snapshots."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from reconciler.api.meta import Json, Key, key_of, to_wire
from reconciler.api.overrides import Override, OverrideSnapshot, OverrideSpec
from reconciler.api.scalars import parse_integer
from reconciler.api.secrets.comparing import hidden_parts
from reconciler.api.secrets.marks import MASK, is_masked
from reconciler.api.secrets.objects import mask_text
from reconciler.api.snapshots import ResourceSnapshot

MaskableSnapshot = ResourceSnapshot | OverrideSnapshot
AnySnapshot = TypeVar("AnySnapshot", ResourceSnapshot, OverrideSnapshot)
ValuePath = tuple[str, ...]

# On a masked snapshot: a number for each of its masked values, in order. 0 is for a value that was masked already.
REVISIONS = "kubefleet-reconciler/revisions"


class Place(NamedTuple):
    """A value in a workload or an override, whichever snapshot or commit holds that."""

    object: Key
    path: ValuePath


def parts(value: Any) -> Json:
    """A mapping's or a list's entries. Names identify a list's, if they can, since the hub may add some."""
    if not isinstance(value, list):
        return value if isinstance(value, dict) else {}
    named = {f"[{item['name']}]": item for item in value if isinstance(item, dict) and "name" in item}
    is_named = len(named) == len(value) and not any(MASK in name for name in named)
    return named if is_named else {f"[{index}]": each for index, each in enumerate(value)}


def value_at(value: Any, path: ValuePath) -> Any:
    """None if there is none."""
    for name in path:
        value = parts(value).get(name)
    return value


def with_values(value: Any, values: Mapping[ValuePath, Any], path: ValuePath = ()) -> Any:
    """A copy with these values at their paths."""
    if isinstance(value, dict | list):
        filled = {name: with_values(each, values, (*path, name)) for name, each in parts(value).items()}
        return filled if isinstance(value, dict) else list(filled.values())
    return values.get(path, value)


def secret_in(value: Any, mask: str) -> Any:
    """What a mask hides of a value, so that an edit beside a credential is no change of the credential."""
    if is_masked(mask) or not isinstance(value, str):
        return value
    masked = mask_text(value)
    return hidden_parts(value, masked) if MASK in masked else value


def override_body(spec: OverrideSpec) -> Json:
    return {"spec": to_wire(spec)}


def objects_in(snapshot: MaskableSnapshot) -> dict[Key, Json]:
    if isinstance(snapshot, OverrideSnapshot):
        return {Override.key_for(snapshot.override): override_body(snapshot.spec.override_spec)}
    return {key_of(body): body for body in snapshot.spec.selected_resources if isinstance(body.get("metadata"), dict)}


def masked_values(snapshot: MaskableSnapshot) -> dict[Place, str]:
    """The texts that are masked, wholly or in part."""
    if MASK.encode() not in msgspec.json.encode(snapshot.spec):
        return {}
    bodies = objects_in(snapshot).items()
    return {Place(key, path): text for key, body in bodies for path, text in masks_in(body)}


def masks_in(value: Any, path: ValuePath = ()) -> Iterator[tuple[ValuePath, str]]:
    if isinstance(value, str) and MASK in value:
        yield path, value
    for name, each in sorted(parts(value).items()):
        yield from masks_in(each, (*path, name))


def revisions(snapshot: MaskableSnapshot) -> dict[Place, int]:
    """Among the snapshots of one placement or override, two values at one place are equal if their numbers are."""
    written = snapshot.metadata.annotations.get(REVISIONS)
    if not written:
        return {}
    numbers, places = list(map(parse_integer, written.split(","))), masked_values(snapshot)
    return {place: n for place, n in zip(places, numbers, strict=True) if n} if len(numbers) == len(places) else {}


def with_revisions(clear: Sequence[AnySnapshot], masked: Sequence[AnySnapshot]) -> list[AnySnapshot]:
    """The masked snapshots of one placement or override, each noting which values it shares with the others."""
    result = list(masked)
    seen: dict[Place, list[Any]] = {}
    for position in sorted(range(len(clear)), key=lambda position: parse_integer(clear[position].index) or 0):
        before, after = clear[position], masked[position]
        if len(clear) == 1 or before.spec == after.spec:
            continue
        masks, known = masked_values(after), revisions(before)
        numbers = {place: known.get(place, 0) for place in masks}
        bodies = objects_in(before)
        for place, number in numbers.items():
            value = value_at(bodies.get(place.object), place.path)
            if not number and value is not None and MASK not in str(value):
                values, value = seen.setdefault(place, []), secret_in(value, masks[place])
                values += [] if value in values else [value]
                numbers[place] = values.index(value) + 1
        if any(numbers.values()):
            annotations = {**after.metadata.annotations, REVISIONS: ",".join(map(str, numbers.values()))}
            result[position] = replace(after, metadata=replace(after.metadata, annotations=annotations))
    return result
