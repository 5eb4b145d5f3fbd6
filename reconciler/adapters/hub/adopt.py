"""A hub's placements, strategies and overrides as manifests that a person could have written."""

import re
from collections.abc import Mapping

from reconciler.adapters.export.stable_export import file_name
from reconciler.api.hub import Hub
from reconciler.api.masked_hub import mask_hub
from reconciler.api.meta import Json, Ref, to_wire
from reconciler.api.overrides import Override
from reconciler.api.placements import Placement
from reconciler.api.runs import Strategy
from reconciler.api.secrets.marks import holds_mask
from reconciler.api.versions import HubRules, rules_for
from reconciler.api.yaml.writer import dump_yaml

# Labels and annotations that appliers and the hub keep for themselves.
_BOOKKEEPING = re.compile(
    r"(kubectl\.kubernetes\.io|kubernetes-fleet\.io|kapp\.k14s\.io|meta\.helm\.sh|\w+\.toolkit\.fluxcd\.io)/"
    r"|argocd\.argoproj\.io/(tracking-id|instance|installation-id)$"
)
_APPLIED = {
    "kustomize.toolkit.fluxcd.io/name",
    "helm.toolkit.fluxcd.io/name",
    "meta.helm.sh/release-name",
    "argocd.argoproj.io/tracking-id",
    "argocd.argoproj.io/instance",
}


def adopt(hub: Hub, rules: HubRules | None = None, *, skip_applied: bool = False) -> tuple[dict[str, bytes], list[str]]:
    """One file for each object, by its path below the manifests folder, and why each other object was left out.

    `skip_applied` leaves out what Flux, Helm or Argo CD have marked as theirs.
    """
    hub, rules = mask_hub(hub), rules or rules_for(None)
    files: dict[str, bytes] = {}
    skipped = []
    tables: dict[str, Mapping[Ref, Placement | Strategy | Override]] = {
        "placements": hub.placements,
        "strategies": hub.strategies,
        "overrides": hub.overrides,
    }
    for folder, table in tables.items():
        for ref, stored in sorted(table.items()):
            manifest = _manifest(stored, rules)
            path = "/".join((folder, *(file_name(part) for part in ref if part))) + ".yaml"
            if stored.deleting:
                skipped.append(f"{stored.key}: it is being deleted")
            elif skip_applied and not _APPLIED.isdisjoint((*stored.metadata.labels, *stored.metadata.annotations)):
                skipped.append(f"{stored.key}: Flux, Helm or Argo CD applies it already")
            elif holds_mask(manifest):
                skipped.append(f"{stored.key}: it may hold a credential, which does not belong in git")
            elif path in files:
                skipped.append(f"{stored.key}: {path} is taken by an object with nearly the same name")
            else:
                files[path] = dump_yaml(manifest).encode()
    return files, skipped


def _manifest(stored: Placement | Strategy | Override, rules: HubRules) -> Json:
    meta = stored.metadata
    metadata = {
        "name": meta.name,
        "namespace": meta.namespace,
        "labels": _own(meta.labels),
        "annotations": _own(meta.annotations),
    }
    # Overrides came to v1beta1 in the release that brought the namespaced kinds.
    version = "v1alpha1" if isinstance(stored, Override) and not rules.namespaced_kinds else "v1beta1"
    return {
        "apiVersion": f"{stored.GROUP}/{version}",
        "kind": stored.key.kind,
        "metadata": {field: value for field, value in metadata.items() if value},
        "spec": to_wire(stored.spec),
    }


def _own(entries: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in sorted(entries.items()) if not _BOOKKEEPING.match(key)}
