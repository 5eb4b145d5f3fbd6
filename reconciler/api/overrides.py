"""Overrides and their snapshots."""

from typing import Any

from reconciler.api import names
from reconciler.api.meta import FleetObject, Ref, Wire
from reconciler.api.placements import ResourceSelector
from reconciler.api.policy import ClusterSelector


class Patch(Wire, frozen=True):
    op: str
    path: str
    value: Any = None


class OverrideRule(Wire, frozen=True):
    cluster_selector: ClusterSelector | None = None
    override_type: str | None = None
    json_patch_overrides: tuple[Patch, ...] | None = None


class OverridePolicy(Wire, frozen=True):
    override_rules: tuple[OverrideRule, ...] = ()


class PlacementName(Wire, frozen=True):
    name: str
    scope: str | None = None


class OverrideSpec(Wire, frozen=True):
    placement: PlacementName | None = None
    cluster_resource_selectors: tuple[ResourceSelector, ...] | None = None
    resource_selectors: tuple[ResourceSelector, ...] | None = None
    policy: OverridePolicy | None = None

    @property
    def selectors(self) -> tuple[ResourceSelector, ...]:
        return self.cluster_resource_selectors or self.resource_selectors or ()

    def label_keys(self) -> set[str]:
        """The cluster labels by which its rules choose."""
        selectors = (rule.cluster_selector for rule in (self.policy.override_rules if self.policy else ()))
        terms = (term for selector in selectors if selector for term in selector.cluster_selector_terms or ())
        return {key for term in terms if term.label_selector for key in term.label_selector.label_keys()}


class Override(FleetObject, frozen=True):
    CLUSTER_KIND = "ClusterResourceOverride"
    NAMESPACED_KIND = "ResourceOverride"

    spec: OverrideSpec


class OverrideSnapshotSpec(Wire, frozen=True):
    override_spec: OverrideSpec


class OverrideSnapshot(FleetObject, frozen=True):
    CLUSTER_KIND = "ClusterResourceOverrideSnapshot"
    NAMESPACED_KIND = "ResourceOverrideSnapshot"

    spec: OverrideSnapshotSpec

    @property
    def override(self) -> Ref:
        return Ref(self.metadata.namespace, self.metadata.labels.get(names.PARENT_OVERRIDE, ""))

    @property
    def index(self) -> str:
        return self.metadata.labels.get(names.OVERRIDE_INDEX, "")

    @property
    def is_latest(self) -> bool:
        return self.metadata.labels.get(names.IS_LATEST) == "true"
