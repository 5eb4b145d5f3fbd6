"""The fields of Flux's objects that decide what is applied. The others are left unread."""

from typing import Any, Literal, TypeVar

import msgspec

from reconciler.adapters.appliers.specs import below, decode, not_understood
from reconciler.model.codes import finding
from reconciler.model.findings import Finding, Position, Severity
from reconciler.model.manifests import Manifest

SOURCE_GROUP = "source.toolkit.fluxcd.io"


def unknown_value(message: str, hint: str, at: Position | None) -> Finding:
    """What is assumed. A review makes a warning of it when a change brings it."""
    return finding("value-unknown", message, hint, at, severity=Severity.NOTE)


class _Fields(msgspec.Struct, frozen=True, rename="camel"):
    pass


class Reference(_Fields, frozen=True):
    name: str
    kind: str = ""
    namespace: str = ""
    optional: bool = False
    values_key: str = "values.yaml"
    target_path: str = ""
    literal: bool = False
    alias: str = ""


class CommonMetadata(_Fields, frozen=True):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


class PostBuild(_Fields, frozen=True, forbid_unknown_fields=True):
    substitute: dict[str, str] = {}
    substitute_from: tuple[Reference, ...] = ()
    substitute_strategy: str = ""


class Image(_Fields, frozen=True, omit_defaults=True):
    name: str
    new_name: str = ""
    new_tag: str = ""
    digest: str = ""


class Patch(_Fields, frozen=True, omit_defaults=True):
    patch: str
    target: dict[str, str] | None = None


class Edits(_Fields, frozen=True, kw_only=True):
    patches: tuple[Patch, ...] = ()
    images: tuple[Image, ...] = ()
    # Before v1.
    patches_strategic_merge: tuple[dict[str, Any], ...] = ()
    patches_json6902: tuple[dict[str, Any], ...] = ()


class Kustomization(Edits, frozen=True, kw_only=True, forbid_unknown_fields=True):
    source_ref: Reference
    prune: bool
    path: str = ""
    deletion_policy: Literal["MirrorPrune", "Delete", "WaitForTermination", "Orphan"] = "MirrorPrune"
    suspend: bool = False
    force: bool = False
    target_namespace: str = ""
    name_prefix: str = ""
    name_suffix: str = ""
    components: tuple[str, ...] = ()
    ignore_missing_components: bool = False
    build_metadata: tuple[str, ...] = ()
    common_metadata: CommonMetadata = CommonMetadata()
    post_build: PostBuild | None = None
    decryption: dict[str, Any] | None = None


class Include(_Fields, frozen=True):
    repository: Reference
    to_path: str = ""


class Repository(_Fields, frozen=True):
    """A GitRepository, a HelmRepository or an OCIRepository."""

    url: str
    ref: dict[str, str] = {}
    ignore: str = ""
    include: tuple[Include, ...] = ()
    sparse_checkout: tuple[str, ...] = ()
    suspend: bool = False


class Copy(_Fields, frozen=True):
    from_: str = msgspec.field(name="from")
    to: str
    exclude: tuple[str, ...] = ()
    strategy: str = ""


class OutputArtifact(_Fields, frozen=True):
    name: str
    copy: tuple[Copy, ...]


class ArtifactGenerator(_Fields, frozen=True):
    sources: tuple[Reference, ...]
    artifacts: tuple[OutputArtifact, ...]


class Chart(_Fields, frozen=True):
    chart: str
    source_ref: Reference
    version: str = ""
    reconcile_strategy: Literal["ChartVersion", "Revision"] = "ChartVersion"
    values_files: tuple[str, ...] = ()
    ignore_missing_values_files: bool = False


class ChartTemplate(_Fields, frozen=True):
    spec: Chart


class Action(_Fields, frozen=True):
    """`install` or `upgrade`."""

    crds: str = ""
    skip_crds: bool = msgspec.field(default=False, name="skipCRDs")
    disable_hooks: bool = False
    disable_schema_validation: bool = False


class PostRenderer(_Fields, frozen=True):
    kustomize: Edits = Edits()


class HelmRelease(_Fields, frozen=True, forbid_unknown_fields=True):
    chart: ChartTemplate | None = None
    chart_ref: Reference | None = None
    release_name: str = ""
    target_namespace: str = ""
    storage_namespace: str = ""
    suspend: bool = False
    values: dict[str, Any] = {}
    values_from: tuple[Reference, ...] = ()
    install: Action = Action()
    upgrade: Action = Action()
    post_renderers: tuple[PostRenderer, ...] = ()
    common_metadata: CommonMetadata = CommonMetadata()


Spec = TypeVar("Spec", bound=_Fields)


_UNREAD_IN_BOTH = ("interval", "timeout", "dependsOn", "kubeConfig", "serviceAccountName", "healthCheckExprs")
# For the objects that apply something: their versions, and the fields that do not decide what.
_APPLIERS: dict[type[_Fields], tuple[tuple[str, ...], set[str]]] = {
    Kustomization: (
        ("v1", "v1beta2", "v1beta1"),
        {*_UNREAD_IN_BOTH, "retryInterval", "wait", "healthChecks", "ignore", "validation"},
    ),
    HelmRelease: (
        ("v2", "v2beta2", "v2beta1"),
        {*_UNREAD_IN_BOTH, "maxHistory", "persistentClient", "driftDetection", "waitStrategy", "postRenderStrategy"}
        | {"test", "rollback", "uninstall"},
    ),
}


def spec_of(manifest: Manifest, type_: type[Spec]) -> Spec:
    """Raises NotBuilt if the API server would refuse these fields."""
    written = manifest.body.get("spec")
    if type_ in _APPLIERS and isinstance(written, dict):
        versions, unread = _APPLIERS[type_]
        if (version := manifest.body["apiVersion"].rpartition("/")[2]) not in versions:
            raise not_understood(f"the version {version} is not known", manifest.at("apiVersion"), f"use {versions[0]}")
        written = {name: value for name, value in written.items() if name not in unread}
    return decode(written, type_, below(manifest.locate, "spec"))
