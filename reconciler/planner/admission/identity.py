"""Under which key the hub would store a manifest."""

from collections.abc import Iterable, Sequence

from reconciler.api.meta import Key, dig, group_and_version
from reconciler.api.scopes import Scopes
from reconciler.model.manifests import Manifest


def scopes_of(documents: Iterable[Manifest]) -> Scopes:
    custom: dict[tuple[str, str], bool] = {}
    for manifest in documents:
        body = manifest.body
        if body["kind"] == "CustomResourceDefinition" and body["apiVersion"].startswith("apiextensions.k8s.io/"):
            group, kind = dig(body, "spec", "group"), dig(body, "spec", "names", "kind")
            scope = dig(body, "spec", "scope")
            if isinstance(group, str) and isinstance(kind, str) and scope in ("Namespaced", "Cluster"):
                # If two CRDs disagree, the order of the files must not decide.
                custom[group, kind] = scope == "Namespaced" or custom.get((group, kind), False)
    return Scopes(custom)


def stored_key(manifest: Manifest, scopes: Scopes, default_namespace: str) -> Key | None:
    """None if the name or the namespace is unusable."""
    metadata = manifest.body.get("metadata")
    if not isinstance(metadata, dict):
        return None
    name, namespace = metadata.get("name"), metadata.get("namespace")
    if not name or not isinstance(name, str) or not (namespace is None or isinstance(namespace, str)):
        return None
    group, kind = group_and_version(manifest.body["apiVersion"])[0], manifest.body["kind"]
    namespaced = scopes.is_namespaced(group, kind)
    if namespaced is None:
        return Key(group, kind, namespace or "", name)
    # kubectl drops the namespace of a cluster-scoped object.
    return Key(group, kind, (namespace or default_namespace) if namespaced else "", name)


def by_key(documents: Sequence[Manifest], default_namespace: str, scopes: Scopes | None = None) -> dict[Key, Manifest]:
    """Those that have a key. `scopes` is for documents that may lack their CRDs."""
    scopes = scopes or scopes_of(documents)
    return {key: manifest for manifest in documents if (key := stored_key(manifest, scopes, default_namespace))}
