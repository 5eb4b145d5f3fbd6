"""The quick way through an export's ordinary items: tell the kind and decode the object in one pass."""

import operator
from functools import cache, lru_cache, reduce
from typing import Any

import msgspec
from msgspec import Raw

from reconciler.api.clusters import MemberCluster
from reconciler.api.hub import TYPES
from reconciler.api.meta import Condition, FleetObject
from reconciler.api.snapshots import Binding, BindingStatus

VERSIONS = ("v1", "v1beta1", "v1alpha1")

_ORDINARY = {(kind, f"{type_.GROUP}/{version}"): type_ for kind, type_ in TYPES.items() for version in VERSIONS}
# These lack a field, which the slower way makes a note of.
del _ORDINARY[MemberCluster.CLUSTER_KIND, f"{MemberCluster.GROUP}/v1"]

# A placement's bindings repeat one another's conditions. Unshared, those would be half of a large hub's memory.
_condition = lru_cache(maxsize=4096)(msgspec.json.Decoder(Condition).decode)


class _BindingStatus(BindingStatus, frozen=True):
    conditions: tuple[Raw, ...] = ()  # type: ignore[assignment]


@cache
def _decoder() -> msgspec.json.Decoder[Any]:
    """The model's types carry no `kind`, so a tagged union needs a mirror of each."""
    return msgspec.json.Decoder(reduce(operator.or_, (_mirror(kind, type_) for kind, type_ in TYPES.items())))


def _mirror(kind: str, type_: type[FleetObject]) -> type:
    fields = [
        (each.name, _BindingStatus if each.type is BindingStatus else each.type, msgspec.field(default=each.default))
        for each in msgspec.structs.fields(type_)
    ]
    return msgspec.defstruct(kind, [("apiVersion", str), *fields], tag_field="kind", tag=kind, gc=False)


def decode_ordinary(raw: Raw | bytes) -> FleetObject | None:
    """None unless it is a well-formed KubeFleet object that states its own kind."""
    try:
        mirror = _decoder().decode(raw)
        type_ = _ORDINARY.get((type(mirror).__name__, mirror.apiVersion))
        if type_ is Binding:
            conditions, *reports = msgspec.structs.astuple(mirror.status)
            status = BindingStatus(tuple(map(_condition, map(bytes, conditions))), *reports)
            return Binding(mirror.metadata, mirror.spec, status)
    except msgspec.ValidationError:
        return None
    return type_(*msgspec.structs.astuple(mirror)[1:]) if type_ else None
