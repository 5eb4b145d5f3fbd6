"""What a sync does with the objects that an Application's sources make."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from reconciler.adapters.appliers.argocd.spec import ApplicationSpec, IgnoredDifference, SyncPolicy
from reconciler.adapters.appliers.context import Context
from reconciler.adapters.appliers.specs import below
from reconciler.api.argocd import annotation_values, is_hook, is_kept_hook, is_skipped, runs_on_sync
from reconciler.api.meta import Json, Key, dig, group_and_version
from reconciler.model.findings import FieldPath
from reconciler.model.manifests import IgnoredField, Manifest, Owner
from reconciler.planner.admission.identity import scopes_of, stored_key

FINALIZER = "resources-finalizer.argocd.argoproj.io"
_CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")
_JQ_STEP = re.compile(r"""\.([A-Za-z_]\w*)|\.?\["([^"\\]*)"\]|\."([^"\\]*)"|\.?\[(\d+)\]""")


def has_finalizer(body: Json) -> bool:
    finalizers = dig(body, "metadata", "finalizers")
    cascading = (FINALIZER, f"{FINALIZER}/foreground", f"{FINALIZER}/background")
    return isinstance(finalizers, list) and any(finalizer in cascading for finalizer in finalizers)


def owner_of(key: Key, policy: SyncPolicy, cascades: bool, own_options: Iterable[str] = ()) -> Owner:
    """How the Application treats an object. The object's own sync options outrank the Application's."""
    options = dict(option.partition("=")[::2] for option in reversed((*own_options, *policy.sync_options)))
    given = {*own_options, *policy.sync_options}
    automated = policy.automated
    return Owner(
        key,
        # With Prune=confirm the object goes too, once someone confirms.
        prunes=automated.enabled and automated.prune and options.get("Prune") != "false",
        cascades=cascades and options.get("Delete") != "false",
        exempt="Prune=false" in own_options,
        server_side=options.get("ServerSideApply") == "true" and "Replace=true" not in given,
        # Without Force, `kubectl replace` is an update, which cannot change an immutable field either.
        replaces="Force=true" in own_options and (options.get("ServerSideApply") != "true" or "Replace=true" in given),
        is_manual=not automated.enabled,
    )


def synced(documents: Iterable[Manifest], spec: ApplicationSpec, cascades: bool, context: Context) -> list[Manifest]:
    """Those that a sync puts on the hub, each with its namespace and its owner. Of two with one name, the last."""
    documents = [_in_namespace(manifest, spec.destination.namespace, context) for manifest in documents]
    scopes, found = scopes_of(documents), dict[Key | int, Manifest]()
    for index, manifest in enumerate(documents):
        body, key = manifest.body, stored_key(manifest, scopes, context.config.default_namespace)
        if is_skipped(body) or (is_hook(body) and not (runs_on_sync(body) and is_kept_hook(body))):
            continue
        options = annotation_values(body, "argocd.argoproj.io/sync-options")
        owner = owner_of(context.key, spec.sync_policy, cascades, options)
        if is_hook(body):
            owner = replace(owner, prunes=False, exempt=True, replaces=True)
        elif key and spec.ignore_differences:
            owner = replace(owner, ignored=tuple(_ignored_fields(key, spec)))
        if body["kind"] == _CRD[1] or "keep" in annotation_values(body, "helm.sh/resource-policy"):
            owner = replace(owner, cascades=False)
        found[key or index] = replace(manifest, owner=manifest.owner or owner)
    return list(found.values())


def managed_namespace(application: Manifest, spec: ApplicationSpec, context: Context) -> Iterator[Manifest]:
    """The destination's Namespace, if the Application gives it labels or annotations. Plans assume a bare one."""
    name, policy = spec.destination.namespace, spec.sync_policy
    given = policy.managed_namespace_metadata
    maps = {field: pairs for field, pairs in (("labels", given.labels), ("annotations", given.annotations)) if pairs}
    if name and maps and "CreateNamespace=true" in policy.sync_options:
        defined = context.find(Key("", "Namespace", "", name))
        if defined is None or defined.owner_key == context.key:
            body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, **maps}}
            locate = below(application.locate, "spec", "syncPolicy", "managedNamespaceMetadata")
            owner = Owner(context.key, False, False, exempt=True, is_manual=not policy.automated.enabled, tracks=False)
            yield Manifest(body, application.file, lambda path: locate(path[1:]), owner)


def _in_namespace(manifest: Manifest, namespace: str, context: Context) -> Manifest:
    metadata, kind = manifest.body.get("metadata"), manifest.body["kind"]
    if not namespace or not isinstance(metadata, dict) or metadata.get("namespace"):
        return manifest
    group = group_and_version(manifest.body["apiVersion"])[0]
    is_namespaced = scopes_of(()).is_namespaced(group, kind)
    # Argo CD asks the hub. We take a kind for namespaced, unless its name says otherwise. Admission knows git's CRDs.
    if is_namespaced is None and re.match("Cluster[A-Z]", kind):
        crds = context.find_all(*_CRD, lambda crd: str(dig(crd, "spec", "names", "kind")).startswith("Cluster"))
        is_namespaced = bool(scopes_of(crds).is_namespaced(group, kind))
    if is_namespaced is False:
        return manifest
    return replace(manifest, body={**manifest.body, "metadata": {**metadata, "namespace": namespace}})


def _ignored_fields(key: Key, spec: ApplicationSpec) -> Iterator[IgnoredField]:
    is_respected = "RespectIgnoreDifferences=true" in spec.sync_policy.sync_options
    for rule in (rule for rule in spec.ignore_differences if _covers(rule, key)):
        for pointer in rule.json_pointers:
            steps = (step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:])
            yield IgnoredField(_field_path(steps), is_respected)
        for expression in rule.jq_path_expressions:
            # Of an expression that is more than a path, the path at its start bounds what it can mean.
            path, rest = list[str](), expression.strip()
            while step := _JQ_STEP.match(rest):
                path.append(step[step.lastindex or 0])
                rest = rest[step.end() :]
            yield IgnoredField(_field_path(path) if "," not in rest else (), is_respected and not rest)


def _covers(rule: IgnoredDifference, key: Key) -> bool:
    is_named = rule.name in ("", key.name) and rule.namespace in ("", key.namespace)
    return is_named and fnmatchcase(key.group, rule.group) and fnmatchcase(key.kind, rule.kind)


def _field_path(steps: Iterable[str]) -> FieldPath:
    return tuple(int(step) if re.fullmatch(r"[0-9]{1,6}", step) else step for step in steps)
