"""Flux Operator's ResourceSet, whose templates are not rendered."""

from reconciler.adapters.appliers.context import Applied, Context, Elsewhere
from reconciler.model.manifests import Manifest, Owner


def read(manifest: Manifest, context: Context) -> Applied:
    owner = Owner(context.key, prunes=True, cascades=True, server_side=True)
    hint = "commit what `flux-operator build resourceset` prints, or review it by hand"
    # The Kustomizations that it makes may apply any folder.
    path = "" if "toolkit.fluxcd.io" in str(manifest.body) else None
    return Elsewhere("its templates are not rendered", hint, manifest.at("spec")).applied(owner, context, path)
