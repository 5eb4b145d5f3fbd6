"""Works' manifests without credentials.

A Work mixes a snapshot with overrides, of which some may be gone, so no position in it can be traced to its source.
A field that is masked in any source is therefore masked by its name. That hides more than it must, and costs no
answer: `Work.differences` says which of the hidden values are not those of the sources.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from reconciler.api import names
from reconciler.api.hub import Hub
from reconciler.api.meta import Json, Ref, dig, to_wire
from reconciler.api.secrets.marks import MASK, holds_mask
from reconciler.api.secrets.objects import mask_object
from reconciler.api.secrets.substitutions import has_credential_variable
from reconciler.api.works import Work, distinct_manifests


class _Field(NamedTuple):
    key: str
    # The `name` beside it, as of an environment variable. Empty stands for any.
    beside: str = ""


_EVERY_FIELD = _Field("")


def mask_works(hub: Hub, templates: Iterable[Json] = (), earlier: Hub | None = None) -> dict[Ref, tuple[Work, ...]]:
    """The hub's Works, masked also where it, an earlier export or a template in git hides a value."""
    if not hub.works:
        return {}
    hubs = (hub, earlier) if earlier else (hub,)
    patches = [to_wire(snapshot.spec.override_spec) for seen in hubs for snapshot in seen.override_snapshots.values()]
    everywhere = set(_hidden_fields([*patches, *templates]))
    return {
        ref: _masked(works, everywhere.union(*(_fields_of(ref, seen) for seen in hubs)))
        for ref, works in hub.works.items()
    }


def _fields_of(placement: Ref, hub: Hub) -> Iterator[_Field]:
    yield from _hidden_fields(distinct_manifests(hub.works.get(placement, ())))
    for snapshot in hub.resource_snapshots.get(placement, ()):
        for resource in snapshot.spec.selected_resources:
            yield from _hidden_fields(resource)
            # Its entries are texts, so their masks have no fields.
            if dig(resource, "metadata", "annotations", names.ENVELOPE_CONFIG_MAP) and holds_mask(resource):
                yield _EVERY_FIELD


def _masked(works: tuple[Work, ...], fields: set[_Field]) -> tuple[Work, ...]:
    clear = distinct_manifests(works)
    bodies, before = clear, None
    # One mask can call for another, as over a checksum.
    while bodies != before:
        before, bodies = bodies, mask_object({"selectedResources": bodies})["selectedResources"]
        fields.update(_hidden_fields(bodies))
        bodies = [_identified_as(body, _hide(body, fields)) for body in bodies]
    masked = dict(zip(map(id, clear), bodies, strict=True))
    return tuple(work.with_manifests(masked[id(body)] for body in work.manifests) for work in works)


def _hidden_fields(value: Any, field: _Field = _EVERY_FIELD) -> Iterator[_Field]:
    if isinstance(value, dict):
        for key, part in value.items():
            is_patch = key == "value" and "op" in value and isinstance(value.get("path"), str)
            yield from _hidden_fields(part, _patched_field(value["path"]) if is_patch else _field(key, value))
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _hidden_fields(part, field)
    elif isinstance(value, str) and (MASK in value or has_credential_variable(value)):
        # A patch may put it beside any name.
        yield field if field.key == "value" else _Field(field.key)


def _field(key: str, mapping: Json) -> _Field:
    return _Field(key, name if isinstance(name := mapping.get("name"), str) else "")


def _patched_field(pointer: str) -> _Field:
    keys = [key for key in pointer.split("/") if key != "-" and not key.isdigit()]
    is_ambiguous = not keys or (pointer.rpartition("/")[2].isdigit() and keys[-1] in ("data", "annotations"))
    return _EVERY_FIELD if is_ambiguous else _Field(keys[-1].replace("~1", "/").replace("~0", "~"))


def _hide(value: Any, fields: set[_Field], field: _Field = _EVERY_FIELD) -> Any:
    if isinstance(value, dict):
        return {key: _hide(part, fields, _field(key, value)) for key, part in value.items()}
    if isinstance(value, list):
        return [_hide(part, fields, field) for part in value]
    is_hidden = not fields.isdisjoint((field, _Field(field.key), _EVERY_FIELD))
    return MASK if is_hidden and value is not None else value


def _identified_as(original: Json, hidden: Json) -> Json:
    """The hidden body with the original's kind and name, which no override can patch."""
    body = hidden | {key: original[key] for key in ("apiVersion", "kind") if key in original}
    if isinstance(meta := original.get("metadata"), dict):
        body["metadata"] |= {key: meta[key] for key in ("name", "namespace") if key in meta}
    return body
