"""The fields of an Application, as of Argo CD 3.6. Those typed `Any` do not change what is applied."""

from typing import Any

from msgspec import field

from reconciler.adapters.appliers.specs import Spec


class Directory(Spec, frozen=True):
    recurse: bool = False
    include: str = ""
    exclude: str = ""
    disable_extension_filter: bool = False
    jsonnet: dict[str, Any] = {}


class Replicas(Spec, frozen=True):
    name: str
    count: int | str


class Kustomize(Spec, frozen=True):
    name_prefix: str = ""
    name_suffix: str = ""
    namespace: str = ""
    images: tuple[str, ...] = ()
    replicas: tuple[Replicas, ...] = ()
    common_labels: dict[str, str] = {}
    force_common_labels: bool = False
    label_without_selector: bool = False
    label_include_templates: bool = False
    common_annotations: dict[str, str] = {}
    force_common_annotations: bool = False
    common_annotations_envsubst: bool = False
    patches: tuple[dict[str, Any], ...] = ()
    components: tuple[str, ...] = ()
    ignore_missing_components: bool = False
    kube_version: str = ""
    api_versions: tuple[str, ...] = ()
    version: Any = None


class Parameter(Spec, frozen=True):
    name: str = ""
    value: str = ""
    force_string: bool = False


class FileParameter(Spec, frozen=True):
    name: str = ""
    path: str = ""


class Helm(Spec, frozen=True):
    release_name: str = ""
    namespace: str = ""
    value_files: tuple[str, ...] = ()
    ignore_missing_value_files: bool = False
    values: str = ""
    values_object: dict[str, Any] | None = None
    parameters: tuple[Parameter, ...] = ()
    file_parameters: tuple[FileParameter, ...] = ()
    skip_crds: bool = False
    skip_schema_validation: bool = False
    kube_version: str = ""
    api_versions: tuple[str, ...] = ()
    # Argo CD runs no test, rendered or not.
    skip_tests: Any = None
    pass_credentials: Any = None
    version: Any = None


class Source(Spec, frozen=True):
    repo_url: str = field(name="repoURL")
    target_revision: str = ""
    tag_prefix: str = ""
    path: str = ""
    chart: str = ""
    ref: str = ""
    directory: Directory = Directory()
    kustomize: Kustomize = Kustomize()
    helm: Helm = Helm()
    plugin: dict[str, Any] | None = None
    name: Any = None


class Destination(Spec, frozen=True):
    server: str = ""
    name: str = ""
    namespace: str = ""


class Automated(Spec, frozen=True):
    enabled: bool = True
    prune: bool = False
    allow_empty: bool = False
    self_heal: Any = None


class NamespaceMetadata(Spec, frozen=True):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


class SyncPolicy(Spec, frozen=True):
    automated: Automated = Automated(enabled=False)
    sync_options: tuple[str, ...] = ()
    managed_namespace_metadata: NamespaceMetadata = NamespaceMetadata()
    retry: Any = None


class IgnoredDifference(Spec, frozen=True):
    kind: str
    group: str = ""
    name: str = ""
    namespace: str = ""
    json_pointers: tuple[str, ...] = ()
    jq_path_expressions: tuple[str, ...] = ()
    managed_fields_managers: Any = None


class ApplicationSpec(Spec, frozen=True):
    destination: Destination
    project: str
    # Each is decoded by itself, with what `.argocd-source.yaml` adds.
    source: Any = None
    sources: tuple[Any, ...] = ()
    source_hydrator: Any = None
    sync_policy: SyncPolicy = SyncPolicy()
    ignore_differences: tuple[IgnoredDifference, ...] = ()
    info: Any = None
    revision_history_limit: Any = None
