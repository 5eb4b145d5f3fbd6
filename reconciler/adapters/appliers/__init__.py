"""The programs that turn git into objects on the hub."""

from reconciler.model.manifests import Manifest

# The kinds that apply a source, with the module that has their `read`. It is imported when one is first met.
READERS: dict[tuple[str, str], str] = {
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): "flux.kustomization",
}
_KINDS = {kind for _, kind in READERS}
# What a file says if it may define such an object.
SIGNS = tuple({group.encode() for group, _ in READERS})


def is_applier(manifest: Manifest) -> bool:
    body = manifest.body
    return body["kind"] in _KINDS and (body["apiVersion"].rpartition("/")[0], body["kind"]) in READERS
