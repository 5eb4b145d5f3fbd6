"""The cluster to which a Flux object applies its source."""

from reconciler.adapters.appliers.context import Context
from reconciler.api.meta import dig
from reconciler.model.manifests import Manifest


def other_cluster(manifest: Manifest, context: Context) -> str:
    """What holds its `kubeConfig`, as `namespace/name`, unless that leads to the hub."""
    if not (access := dig(manifest.body, "spec", "kubeConfig")):
        return ""
    name = str(dig(access, "secretRef", "name") or dig(access, "configMapRef", "name"))
    full_name = f"{context.key.namespace}/{name}"
    return full_name if {name, full_name}.isdisjoint(context.config.hub_destinations) else ""
