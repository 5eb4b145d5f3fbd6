"""The fields of built-in kinds that cannot change once the object exists."""

from collections.abc import Iterator
from typing import Any

from reconciler.api.meta import Json, Key, dig
from reconciler.api.secrets.comparing import equal_but_for_masks
from reconciler.api.versions import HubRules
from reconciler.model.findings import FieldPath
from reconciler.planner.admission.field_errors import FieldError, dotted
from reconciler.planner.apiserver.formats import holds_placeholder, is_filled_in_later
from reconciler.planner.apiserver.rules.common import amount
from reconciler.planner.selection.server_defaults import with_defaults
from reconciler.planner.selection.stored_form import stored_form

_RBAC = "rbac.authorization.k8s.io"
_FIXED = {
    ("apps", "Deployment"): "spec.selector",
    ("apps", "DaemonSet"): "spec.selector",
    ("apps", "ReplicaSet"): "spec.selector",
    ("apps", "StatefulSet"): "spec.selector spec.serviceName spec.podManagementPolicy spec.volumeClaimTemplates",
    ("batch", "Job"): "spec.completionMode spec.podFailurePolicy spec.successPolicy spec.backoffLimitPerIndex",
    ("", "Service"): "",
    ("", "ConfigMap"): "",
    ("", "Secret"): "type",
    ("", "PersistentVolumeClaim"): "spec.accessModes spec.volumeMode spec.selector spec.dataSource",
    ("", "PersistentVolume"): "spec.nfs spec.local spec.hostPath.path spec.csi.driver spec.csi.volumeHandle",
    ("", "ResourceQuota"): "spec.scopes",
    (_RBAC, "RoleBinding"): "roleRef",
    (_RBAC, "ClusterRoleBinding"): "roleRef",
    ("storage.k8s.io", "StorageClass"): "provisioner parameters reclaimPolicy volumeBindingMode",
    ("scheduling.k8s.io", "PriorityClass"): "value preemptionPolicy",
    ("networking.k8s.io", "IngressClass"): "spec.controller",
    ("node.k8s.io", "RuntimeClass"): "handler",
    ("discovery.k8s.io", "EndpointSlice"): "addressType",
    ("apiextensions.k8s.io", "CustomResourceDefinition"): "spec.scope spec.names.kind",
}
# The server adds nothing to these, so an entry that only its copy has is one that was taken away.
_ATOMIC = ("selector", "parameters", "immutable", "data", "binaryData")
_HINT = "put the old value back, or give the object a new name, which makes it anew"


def has_fixed_fields(key: Key) -> bool:
    return key[:2] in _FIXED


def validate_update(key: Key, old: Json, new: Json, rules: HubRules, *, is_stored: bool) -> Iterator[FieldError]:
    """The errors of an update. `old` is a manifest or, if `is_stored`, a server's copy, with fields of others."""
    if key.kind == "Service":
        yield from _cluster_ip(old, new)
    elif key.kind == "PersistentVolumeClaim":
        yield from _shrinking(old, new)
    paths = [tuple(path.split(".")) for path in (*_FIXED[key[:2]].split(), *_fixed_by_state(key.kind, old, new))]
    # Most objects need no defaults to be found unchanged.
    if not old.get("immutable") and all(dig(old, *path) == dig(new, *path) for path in paths):
        return
    is_marked = old.get("immutable") is True
    old, new = (with_defaults(key, stored_form(key, body, rules)) for body in (old, new))
    for path in paths:
        is_whole = not is_stored or path[-1] in _ATOMIC
        below = _difference(dig(old, *path), dig(new, *path), is_stored=is_stored, is_whole=is_whole)
        if below is not None:
            why = ", since the object is marked immutable" if is_marked and path != ("type",) else ""
            yield FieldError("refused-update", (*path, *below), f"{dotted(path)} cannot be changed{why}", _HINT)


def _fixed_by_state(kind: str, old: Json, new: Json) -> Iterator[str]:
    if kind == "Job":
        if not dig(old, "spec", "suspend"):
            yield "spec.template"
        if dig(old, "spec", "completionMode") != "Indexed":
            yield "spec.completions"
        if dig(old, "spec", "manualSelector"):
            yield "spec.selector"
    elif kind == "PersistentVolumeClaim":
        yield from (f"spec.{name}" for name in ("storageClassName", "volumeName") if dig(old, "spec", name) is not None)
    elif old.get("immutable") is True:
        yield "immutable"
        # Cipher text changes with each encryption.
        if kind != "Secret" or not ("sops" in new or holds_placeholder([new.get("data"), new.get("stringData")])):
            yield from ("data", "binaryData")


def _cluster_ip(old: Json, new: Json) -> Iterator[FieldError]:
    was, now = (dig(body, "spec", "clusterIP") for body in (old, new))
    if not now or was == now or "ExternalName" in (dig(body, "spec", "type") for body in (old, new)):
        return
    # An address that is new in the manifest may be the one that the server gave out.
    if (was or now == "None") and not holds_placeholder([was, now]):
        yield FieldError("refused-update", ("spec", "clusterIP"), "spec.clusterIP cannot be changed", _HINT)


def _shrinking(old: Json, new: Json) -> Iterator[FieldError]:
    path = ("spec", "resources", "requests", "storage")
    was, now = amount(dig(old, *path)), amount(dig(new, *path))
    if was and now and now < was:
        yield FieldError("refused-update", path, f"{dotted(path)} cannot shrink from {dig(old, *path)}", _HINT)


def _difference(old: Any, new: Any, *, is_stored: bool, is_whole: bool) -> FieldPath | None:
    """The path to the first difference. Unless `is_whole`, what only `old` has makes none."""
    if old == new or not (old or new) or (new is None and not is_whole):
        return None
    steps: list[Any]
    if isinstance(old, dict) and isinstance(new, dict):
        steps = [*new, *(old.keys() - new.keys())]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        steps = list(range(len(new)))
    else:
        is_unknown = equal_but_for_masks(old, new) or (is_stored and is_filled_in_later(new))
        return None if is_unknown and old is not None and new is not None else ()
    for step in steps:
        below = _difference(dig(old, step), dig(new, step), is_stored=is_stored, is_whole=is_whole)
        if below is not None:
            return (step, *below)
    return None
