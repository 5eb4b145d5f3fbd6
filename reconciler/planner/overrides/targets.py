"""Which resources an override's selectors reach, and which clusters its rules are for."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from reconciler.api.meta import Json, Key, group_and_version
from reconciler.api.overrides import Override, OverrideRule, OverrideSnapshot
from reconciler.api.scopes import Scopes
from reconciler.model.findings import FieldPath, HubFault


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


class Rule:
    """One rule of one snapshot, with its selectors checked once for all clusters."""

    def __init__(self, snapshot: OverrideSnapshot, index: int, spec: OverrideRule):
        self.snapshot, self.index = snapshot, index
        self.deletes = spec.override_type == "Delete"
        self.patches = () if self.deletes else spec.json_patch_overrides or ()
        terms = spec.cluster_selector.cluster_selector_terms if spec.cluster_selector else None
        self._for_all = spec.cluster_selector is not None and not terms
        self._selectors = [
            (position, term.label_selector, next(term.label_selector.faults(), None))
            for position, term in enumerate(terms or ())
            if term.label_selector is not None
        ]
        self.label_keys = {key for _, selector, _ in self._selectors for key in selector.label_keys()}

    @property
    def override(self) -> Key:
        return Override.key_for(self.snapshot.override)

    def matches(self, labels: Mapping[str, str]) -> bool:
        """Whether the rule is for a cluster, as in `IsClusterMatched`.

        Raises HubFault for a bad selector that comes before the first match.
        """
        for position, selector, fault in self._selectors:
            if fault:
                path = ("clusterSelector", "clusterSelectorTerms", position, "labelSelector", *fault[0])
                raise self.fault("override-selector-invalid", f"has a bad selector: {fault[1]}", "correct it", path)
            if selector.matches(labels):
                return True
        return self._for_all

    def __str__(self) -> str:
        subject = f"rule {self.index + 1} of {self.override}"
        return subject if self.snapshot.is_latest else f"{subject}, as it was in snapshot {self.snapshot.name},"

    @property
    def path(self) -> FieldPath:
        return "spec", "policy", "overrideRules", self.index

    def fault(self, code: str, what: str, hint: str, path: FieldPath) -> HubFault:
        """A fault in this rule. Only the latest snapshot is what the manifest says, so only it has a line."""
        where = (*self.path, *path) if self.snapshot.is_latest else ()
        return HubFault(code, f"{self} {what}", hint, self.override, where)


def rules_of(snapshot: OverrideSnapshot) -> tuple[Rule, ...]:
    policy = snapshot.spec.override_spec.policy
    return tuple(Rule(snapshot, index, rule) for index, rule in enumerate(policy.override_rules if policy else ()))
