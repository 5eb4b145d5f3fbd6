"""A workload from git as a resource snapshot would hold it, before the API server's defaults."""

import base64
from typing import Any

from reconciler.api import names
from reconciler.api.meta import PLACEMENT_GROUP, Json, Key
from reconciler.api.scopes import BUILT_IN
from reconciler.api.versions import HubRules

_SERVER_METADATA = (
    *("resourceVersion", "generation", "uid", "selfLink", "creationTimestamp", "deletionTimestamp"),
    *("managedFields", "ownerReferences", "namespace"),
)
# Mappings of the user's own keys, where an empty value is a value.
_FREE_FORM = {
    *("labels", "annotations", "data", "stringData"),
    *("binaryData", "matchLabels", "nodeSelector", "parameters", "volumeAttributes"),
}
# Go leaves these out when they are false or 0. Others, such as `replicas` or `privileged`, are pointers and stay.
_OMITTED_WHEN_ZERO = {
    *("hostNetwork", "hostPID", "hostIPC", "hostPort", "readOnly", "stdin"),
    *(
        "stdinOnce",
        "tty",
        "paused",
        "minReadySeconds",
        "initialDelaySeconds",
        "publishNotReadyAddresses",
        "globalDefault",
    ),
}
_KEPT_WHEN_EMPTY = frozenset(("storageClassName", "apiGroup", "group"))


def is_built_in(key: Key) -> bool:
    """Whether the API server keeps the object as a Go type, and so normalises and defaults it."""
    return (key.group, key.kind) in BUILT_IN and key.group != PLACEMENT_GROUP


def stored_form(key: Key, body: Json, rules: HubRules) -> Json:
    typed = is_built_in(key) and key.kind != "CustomResourceDefinition"
    stored: Json = {name: _as_go_writes(value, name) if typed else value for name, value in body.items()}
    stored.pop("status", None)
    metadata = stored["metadata"] = _as_go_writes(body["metadata"], "metadata")
    for name in _SERVER_METADATA:
        metadata.pop(name, None)
    if key.namespace:
        metadata["namespace"] = key.namespace
    if isinstance(annotations := metadata.get("annotations"), dict):
        annotations.pop(names.LAST_APPLIED, None)
        if rules.revision_annotation_is_stripped:
            annotations.pop("deployment.kubernetes.io/revision", None)
        if not annotations:
            del metadata["annotations"]
    if (key.group, key.kind) == ("", "Secret"):
        _encode_secret(stored)
    elif (key.group, key.kind) == ("", "Service") and isinstance(stored.get("spec"), dict):
        _strip_addresses(stored["spec"])
    return {name: value for name, value in stored.items() if not (typed and _is_omitted(name, value))}


def _as_go_writes(value: Any, name: str) -> Any:
    if isinstance(value, list):
        return [_as_go_writes(each, "") for each in value]
    if not isinstance(value, dict):
        return value
    if name in _FREE_FORM:
        return {key: each for key, each in value.items() if each is not None}
    return {key: _as_go_writes(each, key) for key, each in value.items() if not _is_omitted(key, each)}


def _is_omitted(name: str, value: Any) -> bool:
    if value:
        return False
    if isinstance(value, dict):
        return name in _FREE_FORM
    if isinstance(value, str):
        return name not in _KEPT_WHEN_EMPTY
    return not isinstance(value, int) or name in _OMITTED_WHEN_ZERO


def _encode_secret(secret: Json) -> None:
    encoded, plain = secret.get("data") or {}, secret.pop("stringData", None) or {}
    if isinstance(encoded, dict) and isinstance(plain, dict):
        secret["data"] = {name: "".join(str(value).split()) for name, value in encoded.items()} | {
            name: base64.b64encode(str(value).encode(errors="replace")).decode() for name, value in plain.items()
        }


def _strip_addresses(spec: Json) -> None:
    """Each member cluster gives these out for itself."""
    if spec.get("clusterIP") != "None":
        spec.pop("clusterIP", None)
        spec.pop("clusterIPs", None)
    spec.pop("healthCheckNodePort", None)
    for port in spec["ports"] if isinstance(spec.get("ports"), list) else ():
        if isinstance(port, dict):
            port.pop("nodePort", None)
