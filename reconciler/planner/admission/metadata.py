"""What Kubernetes asks of every object's metadata."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from reconciler.api.meta import Json
from reconciler.api.secrets.marks import is_secret
from reconciler.api.selectors import is_dns_label, is_dns_subdomain, is_label_key, is_label_value
from reconciler.model.manifests import Manifest
from reconciler.planner.admission.field_errors import FieldError, dotted, quoted, unknown_field, wrong_type

LABEL_VALUE_RULE = "use at most 63 letters, digits, '-', '_' or '.', with a letter or digit at both ends"
LABEL_KEY_RULE = LABEL_VALUE_RULE + ", after an optional prefix such as example.com/"
DNS_LABEL_RULE = "use at most 63 lower-case letters, digits or '-', with a letter or digit at both ends"
SUBDOMAIN_RULE = "use at most 253 lower-case letters, digits, '-' or '.', with a letter or digit at both ends"

_FIELDS: dict[str, tuple[type, str]] = {
    **dict.fromkeys(("name", "namespace", "generateName", "uid", "resourceVersion", "selfLink"), (str, "string")),
    **dict.fromkeys(("creationTimestamp", "deletionTimestamp"), (str, "string")),
    **dict.fromkeys(("generation", "deletionGracePeriodSeconds"), (int, "integer")),
    **dict.fromkeys(("labels", "annotations"), (dict, "object")),
    **dict.fromkeys(("finalizers", "ownerReferences", "managedFields"), (list, "array")),
}
_MOST_ANNOTATION_BYTES = 256 * 1024
# Built-in groups in which some names, such as `system:viewer`, need only fit into a URL.
_LOOSELY_NAMED = {
    *("rbac.authorization.k8s.io", "apiregistration.k8s.io", "certificates.k8s.io", "coordination.k8s.io"),
    *("policy", "storage.k8s.io"),
}
_PATH_SEGMENT = re.compile(r"(?!\.\.?\Z)[^/%]+")
_LONGEST_NAME = {("batch", "CronJob"): 52}

# A repository uses the same names and labels many times.
_is_label_key, _is_label_value, _is_dns_label, _is_dns_subdomain = (
    lru_cache(4096)(check) for check in (is_label_key, is_label_value, is_dns_label, is_dns_subdomain)
)


def validate_metadata(manifest: Manifest, group: str, namespaced: bool | None) -> Iterator[FieldError]:
    metadata = manifest.body.get("metadata")
    if metadata is None:
        metadata = {}
    if not isinstance(metadata, dict):
        yield wrong_type(manifest, ("metadata",), metadata, "object")
        return
    for field, value in metadata.items():
        if field not in _FIELDS:
            yield unknown_field(("metadata",), field, _FIELDS)
        elif value is None:
            continue
        elif not _has_type(value, field):
            yield wrong_type(manifest, ("metadata", field), value, _FIELDS[field][1])
        elif field == "labels":
            yield from _validate_labels(manifest, value)
        elif field == "annotations":
            yield from _validate_annotations(manifest, value)
        elif field == "namespace" and value and namespaced is not False and not _is_dns_label(value):
            yield FieldError(
                "refused-name", ("metadata", field), f"{quoted(value)} is no valid namespace", DNS_LABEL_RULE
            )
    name = metadata.get("name")
    if name is None or name == "":
        hint = "an applier cannot use generateName; set a name" if "generateName" in metadata else "give it a name"
        yield FieldError("refused-name", ("metadata", "name"), "metadata.name is missing", hint)
    elif isinstance(name, str) and (rule := _broken_name_rule(group, manifest.body["kind"], name)):
        yield FieldError("refused-name", ("metadata", "name"), f"{quoted(name)} is no valid name", rule)


def _has_type(value: Any, field: str) -> bool:
    return type(value) is _FIELDS[field][0]


def _broken_name_rule(group: str, kind: str, name: str) -> str | None:
    if group == "" and kind in ("Namespace", "Service"):
        return None if _is_dns_label(name) else DNS_LABEL_RULE
    if group in _LOOSELY_NAMED or kind == "IPAddress":
        return None if _PATH_SEGMENT.fullmatch(name) else "a name cannot be '.' or '..', or hold '/' or '%'"
    if len(name) > (longest := _LONGEST_NAME.get((group, kind), 253)):
        return f"use at most {longest} characters"
    return None if _is_dns_subdomain(name) else SUBDOMAIN_RULE


def _validate_labels(manifest: Manifest, labels: Json) -> Iterator[FieldError]:
    # A Secret's value can end up here through one line that is indented too far.
    secret = is_secret(manifest.body["kind"])
    for key, value in labels.items():
        path = ("metadata", "labels", key)
        if not _is_label_key(key):
            message = f"{'one of the keys' if secret else quoted(key)} is no label key"
            yield FieldError("refused-label", path, message, LABEL_KEY_RULE)
            if secret:
                continue
        if not isinstance(value, str | None):
            yield wrong_type(manifest, path, value, "string", secret=secret)
        elif value and not _is_label_value(value):
            message = f"{dotted(path) if secret else quoted(value)} is no label value"
            yield FieldError("refused-label", path, message, LABEL_VALUE_RULE)


def _validate_annotations(manifest: Manifest, annotations: Json) -> Iterator[FieldError]:
    # A Secret's annotations can hold a copy of its values.
    secret = is_secret(manifest.body["kind"])
    for key, value in annotations.items():
        path = ("metadata", "annotations", key)
        if not _is_label_key(key.lower()):
            message = f"{'one of the keys' if secret else quoted(key)} is no annotation key"
            yield FieldError("refused-label", path, message, LABEL_KEY_RULE)
        elif not isinstance(value, str | None):
            yield wrong_type(manifest, path, value, "string", secret=secret)
    size = sum(_size(key) + _size(value) for key, value in annotations.items())
    if size > _MOST_ANNOTATION_BYTES:
        message = f"the annotations take {size:,} bytes, over the limit of {_MOST_ANNOTATION_BYTES:,}"
        yield FieldError("refused-label", ("metadata", "annotations"), message, "move the large value into a ConfigMap")


def _size(text: Any) -> int:
    return len(text.encode(errors="replace")) if isinstance(text, str) else 0
