"""Which resources an override's selectors reach."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from reconciler.api.meta import Json, Key, group_and_version
from reconciler.api.overrides import OverrideSnapshot
from reconciler.api.scopes import Scopes


class Target(NamedTuple):
    """What a selector must equal. Only a ResourceOverride's has a namespace."""

    group: str
    version: str
    kind: str
    namespace: str
    name: str

    @property
    def key(self) -> Key:
        return Key(self.group, self.kind, self.namespace, self.name)


def is_object(value: Any) -> bool:
    """Whether the hub can read the value as a Kubernetes object."""
    return isinstance(value, dict) and isinstance(value.get("kind"), str) and value["kind"] != ""


def identify(resource: Json) -> Target:
    """Envelope entries are never validated, so a field of the wrong type reads as empty, as it does on the hub."""
    metadata = resource.get("metadata")
    if not isinstance(metadata, dict):
        metadata = {}
    fields = (resource.get("apiVersion"), resource.get("kind"), metadata.get("namespace"), metadata.get("name"))
    api_version, kind, namespace, name = (each if isinstance(each, str) else "" for each in fields)
    return Target(*group_and_version(api_version), kind, namespace, name)


def is_namespaced(resource: Target, scopes: Scopes) -> bool:
    """A kind that we have not heard of may have a CRD on the hub, so its namespace decides."""
    known = scopes.is_namespaced(resource.group, resource.kind)
    return bool(resource.namespace) or scopes.cannot_exist(resource.group, resource.kind) if known is None else known


def targets_of(itself: Target, scopes: Scopes) -> Iterator[Target]:
    """What a ClusterResourceOverride, and then a ResourceOverride, must select to reach the resource."""
    if not is_namespaced(itself, scopes):
        yield itself._replace(namespace="")
    elif itself.namespace:
        yield Target("", "v1", "Namespace", "", itself.namespace)
        yield itself


def selected_by(snapshot: OverrideSnapshot) -> Iterator[Target]:
    for each in snapshot.spec.override_spec.selectors:
        yield Target(each.group, each.version, each.kind, snapshot.metadata.namespace, each.name or "")
