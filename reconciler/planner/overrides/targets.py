"""Which resources an override's selectors reach."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from reconciler.api.meta import Json, Key, group_and_version
from reconciler.api.overrides import OverrideSnapshot
from reconciler.api.scopes import Scopes


class Target(NamedTuple):
    """A resource's identity, which a selector must equal. Only a ResourceOverride's has a namespace."""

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
    """A resource's identity. As on the hub, a field of the wrong type in an envelope's entry reads as empty."""
    metadata = resource.get("metadata")
    if not isinstance(metadata, dict):
        metadata = {}
    fields = (resource.get("apiVersion"), resource.get("kind"), metadata.get("namespace"), metadata.get("name"))
    api_version, kind, namespace, name = (field if isinstance(field, str) else "" for field in fields)
    return Target(*group_and_version(api_version), kind, namespace, name)


def targets_of(itself: Target, scopes: Scopes, *, wrapped: bool = False) -> tuple[Target, ...]:
    """What a ClusterResourceOverride, and then a ResourceOverride, must select to reach a resource.

    The hub knows the kind of everything that it stores. An envelope can hold a kind that it does not know, and that
    counts as namespaced. We take it not to know a kind whose CRD is not in git.
    """
    namespaced = scopes.is_namespaced(itself.group, itself.kind)
    if namespaced is None:
        namespaced = wrapped or bool(itself.namespace)
    if not namespaced:
        return (itself._replace(namespace=""),)
    return (namespace_of(itself), itself) if itself.namespace else ()


def namespace_of(resource: Target) -> Target:
    return Target("", "v1", "Namespace", "", resource.namespace)


def selected_by(snapshot: OverrideSnapshot) -> Iterator[Target]:
    for selector in snapshot.spec.override_spec.selectors:
        yield Target(selector.group, selector.version, selector.kind, snapshot.metadata.namespace, selector.name or "")
