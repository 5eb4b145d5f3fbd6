"""The fields of Flux's objects that decide what is applied. The others are left unread."""

import re
from typing import Any, Literal, TypeVar

import msgspec

from reconciler.adapters.files.outcomes import unreadable
from reconciler.model.codes import finding
from reconciler.model.findings import FieldPath, Finding, Position, Severity
from reconciler.model.manifests import Manifest, Manifests

SOURCE_GROUP = "source.toolkit.fluxcd.io"


class Failure(Exception):
    """Flux would stop here, and apply nothing of the source."""

    def __init__(self, message: str, hint: str, at: Position):
        super().__init__(message)
        self.hint, self.at = hint, at

    @property
    def manifests(self) -> Manifests:
        return unreadable("source-failed", str(self), self.hint, self.at)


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


class CommonMetadata(_Fields, frozen=True):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


class PostBuild(_Fields, frozen=True):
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


class Kustomization(Edits, frozen=True, kw_only=True):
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


class HelmRelease(_Fields, frozen=True):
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


def spec_of(manifest: Manifest, type_: type[Spec]) -> Spec:
    """Raises Failure if the API server would refuse these fields."""
    try:
        return msgspec.convert(_without_nulls(manifest.body.get("spec")), type_)
    except msgspec.ValidationError as error:
        cause, _, where = str(error).partition(" - at `$")
        steps = re.findall(r"\.(\w+)|\[(\d+)\]", where)
        path: FieldPath = ("spec", *(name or int(index) for name, index in steps))
        message = f"this {manifest.body['kind']} is malformed at spec{where.rstrip('`')}: {cause}"
        raise Failure(message, "correct the field; quote a value that is meant as text", manifest.at(*path)) from None


def _without_nulls(value: Any) -> Any:
    """The API server drops them, except among a chart's values, where they remove a default."""
    if isinstance(value, list):
        return list(map(_without_nulls, value))
    if not isinstance(value, dict):
        return value
    kept = ("values", "patchesStrategicMerge", "patchesJson6902")
    return {name: item if name in kept else _without_nulls(item) for name, item in value.items() if item is not None}
