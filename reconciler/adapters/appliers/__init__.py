"""The programs that turn git into objects on the hub."""

from collections.abc import Iterable

from reconciler.model.manifests import Manifest

# The kinds that apply a source, with the module that has their `read`. It is imported when one is first met.
READERS: dict[tuple[str, str], str] = {
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): "flux.kustomization",
    ("helm.toolkit.fluxcd.io", "HelmRelease"): "flux.helm_release",
    ("fluxcd.controlplane.io", "ResourceSet"): "flux.resource_set",
    ("argoproj.io", "Application"): "argocd.application",
    ("argoproj.io", "ApplicationSet"): "argocd.applicationset",
}
_KINDS = {kind for _, kind in READERS}
_SIGNS = tuple({f"{group}/v".encode() for group, _ in READERS})


def is_applier(manifest: Manifest) -> bool:
    body = manifest.body
    return body["kind"] in _KINDS and (body["apiVersion"].rpartition("/")[0], body["kind"]) in READERS


def may_hold_appliers(contents: Iterable[bytes]) -> bool:
    """Whether any of these files may define an applier object."""
    return any(sign in data for data in contents for sign in _SIGNS)
