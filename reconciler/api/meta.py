"""What all Kubernetes objects share: identity, metadata and conditions."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any, ClassVar, NamedTuple

import msgspec

Json = dict[str, Any]
# A time without a zone cannot be compared with the others, so decoding refuses it.
Time = Annotated[datetime, msgspec.Meta(tz=True)]

PLACEMENT_GROUP = "placement.kubernetes-fleet.io"
CLUSTER_GROUP = "cluster.kubernetes-fleet.io"

TRUE, FALSE, UNKNOWN = "True", "False", "Unknown"


class Ref(NamedTuple):
    """An object of a known type. The namespace is empty for the cluster-scoped twin."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


class Key(NamedTuple):
    """Any object, whatever the API version it is written in."""

    group: str
    kind: str
    namespace: str
    name: str

    @property
    def ref(self) -> Ref:
        return Ref(self.namespace, self.name)

    def __str__(self) -> str:
        return f"{self.kind}/{self.ref}"


def group_and_version(text: str) -> tuple[str, str]:
    group, _, version = text.rpartition("/")
    return group, version


def api_version(group: str, version: str) -> str:
    return f"{group}/{version}" if group else version


def key_of(body: Json) -> Key:
    metadata = body.get("metadata") or {}
    group, _ = group_and_version(body.get("apiVersion") or "")
    return Key(group, body.get("kind") or "", metadata.get("namespace") or "", metadata.get("name") or "")


def dig(value: Any, *path: str | int) -> Any:
    """What lies at the path, or None, in a value of any shape."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        else:
            value = value[step] if isinstance(value, list) and isinstance(step, int) and step < len(value) else None
    return value


class Wire(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    """A value with KubeFleet's field names. In a spec, None means absent, so specs survive a round trip."""


def to_wire(value: Wire) -> Json:
    """The value as `json.load` would give it: lists, not tuples."""
    body: Json = msgspec.json.decode(msgspec.json.encode(value))
    return body


class Condition(Wire, frozen=True):
    type: str
    status: str
    reason: str = ""
    message: str = ""
    observed_generation: int = 0
    last_transition_time: Time | None = None


def find(conditions: Iterable[Condition], type_: str) -> Condition | None:
    for condition in conditions:
        if condition.type == type_:
            return condition
    return None


def status_of(conditions: Iterable[Condition], type_: str) -> str | None:
    """The condition's status whatever its generation, which is how a run's own conditions count."""
    condition = find(conditions, type_)
    return condition.status if condition else None


def current(conditions: Iterable[Condition], type_: str, generation: int) -> Condition | None:
    condition = find(conditions, type_)
    return condition if condition and condition.observed_generation == generation else None


def is_current(conditions: Iterable[Condition], type_: str, generation: int, status: str = TRUE) -> bool:
    condition = current(conditions, type_, generation)
    return condition is not None and condition.status == status


class Meta(Wire, frozen=True):
    name: str
    namespace: str = ""
    uid: str = ""
    generation: int = 0
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


class FleetObject(Wire, frozen=True):
    """A cluster-scoped kind and its namespaced twin are one type; the namespace tells them apart."""

    GROUP: ClassVar[str] = PLACEMENT_GROUP
    CLUSTER_KIND: ClassVar[str]
    NAMESPACED_KIND: ClassVar[str] = ""

    metadata: Meta

    @classmethod
    def key_for(cls, ref: Ref) -> Key:
        return Key(cls.GROUP, cls.NAMESPACED_KIND if ref.namespace else cls.CLUSTER_KIND, ref.namespace, ref.name)

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def ref(self) -> Ref:
        return Ref(self.metadata.namespace, self.metadata.name)

    @property
    def key(self) -> Key:
        return self.key_for(self.ref)

    @property
    def deleting(self) -> bool:
        return self.metadata.deletion_timestamp is not None


class ConditionsOnly(Wire, frozen=True):
    conditions: tuple[Condition, ...] = ()
