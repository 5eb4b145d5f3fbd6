"""Decodes the documents that kubectl prints, as JSON, into KubeFleet's objects."""

import operator
from collections.abc import Iterable, Iterator
from functools import cache, reduce
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET, Raw, UnsetType

from reconciler.api.hub import TYPES
from reconciler.api.meta import FleetObject, group_and_version, to_wire
from reconciler.api.overrides import Override, OverrideSnapshot
from reconciler.api.snapshots import Binding, ResourceSnapshot
from reconciler.files.export_faults import MAX_DEPTH, too_deep, truncated, unreadable

_VERSIONS = ("v1", "v1beta1", "v1alpha1")


class _Name(msgspec.Struct):
    name: str = ""
    namespace: str = ""
    next_page: str = msgspec.field(default="", name="continue")


class _Header(msgspec.Struct, rename="camel"):
    api_version: str = ""
    kind: str = ""
    metadata: _Name | None = None


class Document(_Header):
    """A List or a single object. The items stay undecoded, as views into the file's bytes."""

    items: list[Raw] | UnsetType | None = UNSET


class Contents(NamedTuple):
    objects: list[FleetObject]
    # Whether anything in it speaks of the fleet: an empty List does, a List of Pods does not.
    about_fleet: bool


@cache
def _tagged_decoder() -> msgspec.json.Decoder[Any]:
    """Tells an item's kind and decodes it in one pass. The model's own types carry no `kind`, so these mirror them."""
    mirrors = [
        msgspec.defstruct(
            kind,
            [("apiVersion", str), *((each.name, each.type, _default(each)) for each in msgspec.structs.fields(type_))],
            tag_field="kind",
            tag=kind,
            gc=False,
        )
        for kind, type_ in TYPES.items()
    ]
    return msgspec.json.Decoder(reduce(operator.or_, mirrors))


def _default(field: msgspec.structs.FieldInfo) -> Any:
    return msgspec.field(default=field.default)


_READABLE = {(kind, f"{type_.GROUP}/{version}"): type_ for kind, type_ in TYPES.items() for version in _VERSIONS}


def read_document(data: bytes | Raw) -> Contents:
    """Raises ExportFault, or msgspec.DecodeError if `data` is not one JSON value."""
    try:
        document = msgspec.json.decode(data, type=Document)
    except msgspec.ValidationError:
        raise unreadable("it holds something other than Kubernetes objects") from None
    is_list = document.kind.endswith("List")
    if document.items is not UNSET and not is_list and "List".startswith(document.kind):
        # kubectl sorts keys, so `kind` is the first thing after the last item.
        raise truncated("its items are not followed by `kind: List`")
    if document.metadata and document.metadata.next_page:
        raise truncated("it is only the first page of a list")
    if document.kind == "Status":
        raise unreadable("it is an error from the API server, not a list of objects")
    if is_list and document.items is UNSET:
        raise truncated("it is a List without `items`")
    if is_list and document.items is not UNSET:
        objects = list(read_items(document.items or (), document))
        return Contents(objects, bool(objects) or not document.items)
    if document.api_version and not (document.kind and document.metadata):
        raise truncated("an object lacks its kind or metadata")
    objects = list(read_items([data]))
    return Contents(objects, bool(objects))


def read_items(items: Iterable[Raw | bytes], within: _Header | None = None) -> Iterator[FleetObject]:
    decode, readable, fields_of = _tagged_decoder().decode, _READABLE.get, msgspec.structs.astuple
    for raw in items:
        try:
            mirror = decode(raw)
            type_ = readable((type(mirror).__name__, mirror.apiVersion))
        except msgspec.ValidationError:
            type_ = None
        if type_ is None:
            yield from _read_unusual(raw, within)
        else:
            yield type_(*fields_of(mirror)[1:])


def _read_unusual(raw: Raw | bytes, within: _Header | None) -> Iterator[FleetObject]:
    """An item of another kind, of a typed List (which has no kind of its own), a List itself, or a broken one."""
    try:
        item = msgspec.json.decode(raw, type=Document)
    except msgspec.ValidationError:
        raise unreadable("one of its items is no Kubernetes object") from None
    kind = item.kind or (within.kind.removesuffix("List") if within else "")
    api_version = item.api_version or (within.api_version if within and within.kind != "List" else "")
    if not (kind and api_version):
        raise unreadable("it holds something without `apiVersion` and `kind`, which is no Kubernetes object")
    if kind.endswith("List") and item.items is not UNSET:
        yield from read_document(raw).objects
    type_ = TYPES.get(kind)
    group, version = group_and_version(api_version)
    if type_ is None or group != type_.GROUP:
        return
    name = item.metadata or _Name()
    what = f"{kind} {'/'.join(filter(None, (name.namespace, name.name))) or 'without a name'}"
    if version not in _VERSIONS:
        raise unreadable(f"{what} is in API version {version}", "use `reconciler export`, which asks for v1beta1")
    try:
        yield msgspec.json.decode(raw, type=type_)
    except msgspec.ValidationError as error:
        raise unreadable(f"{what} is not as a hub stores it: {error}") from None


def check_depth(objects: Iterable[FleetObject]) -> None:
    """Fields without a type can hold anything, and the code that walks them is recursive."""
    for each in objects:
        level: list[Any]
        if isinstance(each, Binding):
            status = each.status
            level = [*status.failed_placements, *status.drifted_placements, *status.diffed_placements]
        elif isinstance(each, ResourceSnapshot):
            level = list(each.spec.selected_resources)
        else:
            level = [to_wire(each)] if isinstance(each, Override | OverrideSnapshot) else []
        for _ in range(MAX_DEPTH if level else 0):
            children = (value.values() if isinstance(value, dict) else value for value in level)
            level = [child for some in children for child in some if isinstance(child, dict | list)]
            if not level:
                break
        if level:
            raise too_deep()
