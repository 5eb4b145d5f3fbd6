"""The quick way through an export: a List of nothing but well-formed KubeFleet objects, decoded in one pass."""

import operator
from functools import cache, lru_cache, reduce
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from reconciler.api.clusters import MemberCluster
from reconciler.api.hub import TYPES
from reconciler.api.meta import Condition, FleetObject
from reconciler.api.placements import Placement
from reconciler.api.snapshots import Binding, BindingStatus

VERSIONS = ("v1", "v1beta1", "v1alpha1")

_ORDINARY = {(kind, f"{type_.GROUP}/{version}"): type_ for kind, type_ in TYPES.items() for version in VERSIONS}
_V1_CLUSTER = (MemberCluster.CLUSTER_KIND, f"{MemberCluster.GROUP}/v1")
_V1_PLACEMENT = (Placement.CLUSTER_KIND, f"{Placement.GROUP}/v1")

# A placement's bindings repeat one another's conditions. Unshared, those would be half of a large hub's memory.
_condition = lru_cache(maxsize=4096)(msgspec.json.Decoder(Condition).decode)


class _BindingStatus(BindingStatus, frozen=True):
    conditions: tuple[Raw, ...] = ()  # type: ignore[assignment]


class OrdinaryList(NamedTuple):
    objects: list[FleetObject]
    has_v1_clusters: bool
    has_v1_placements: bool
    # The token for the next page, if this is one of several.
    next_page: str
    resource_version: str


@cache
def _decoder() -> msgspec.json.Decoder[Any]:
    """The decoder of a List. Our types carry no `kind`, so a tagged union needs a mirror of each."""
    item = reduce(operator.or_, (_mirror(kind, type_) for kind, type_ in TYPES.items()))
    fields: list[Any] = [("kind", str), ("items", list[item]), ("metadata", dict[str, Any], {})]  # type: ignore[valid-type]
    return msgspec.json.Decoder(msgspec.defstruct("List", fields))


def _mirror(kind: str, type_: type[FleetObject]) -> type:
    fields = [
        (
            field.name,
            _BindingStatus if field.type is BindingStatus else field.type,
            msgspec.field(default=field.default),
        )
        for field in msgspec.structs.fields(type_)
    ]
    return msgspec.defstruct(kind, [("apiVersion", str), *fields], tag_field="kind", tag=kind, gc=False)


def decode_ordinary(data: Raw | bytes) -> OrdinaryList | None:
    """The objects of a well-formed List. None for anything else, which `objects.py` reads item by item."""
    try:
        document = _decoder().decode(data)
        kinds = {(type(item).__name__, item.apiVersion) for item in document.items}
        if not (kinds and kinds <= _ORDINARY.keys() and document.kind.endswith("List")):
            return None
        objects = document.items
        # In place, so that each mirror is freed as its object is made.
        for index, mirror in enumerate(objects):
            objects[index] = _from_mirror(mirror)
    except msgspec.ValidationError:
        return None
    next_page, version = (str(document.metadata.get(name) or "") for name in ("continue", "resourceVersion"))
    return OrdinaryList(objects, _V1_CLUSTER in kinds, _V1_PLACEMENT in kinds, next_page, version)


def _from_mirror(mirror: Any) -> FleetObject:
    type_ = TYPES[type(mirror).__name__]
    if type_ is not Binding:
        return type_(*msgspec.structs.astuple(mirror)[1:])
    conditions, *reports = msgspec.structs.astuple(mirror.status)
    return Binding(
        mirror.metadata, mirror.spec, BindingStatus(tuple(map(_condition, map(bytes, conditions))), *reports)
    )
