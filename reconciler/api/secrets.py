"""Takes Secret values out of objects. Key names stay, so a plan can still say which key changed."""

import json
import re
from collections.abc import Callable
from typing import Any

from reconciler.api import names
from reconciler.api.meta import Json

MASK = "(masked)"

_VALUE_FIELDS = ("data", "stringData")
_PUBLIC_FIELDS = {"apiVersion", "kind", "metadata", "type", "immutable"}
# Where other tools keep a copy or a hash of a Secret's content.
_COPYING_ANNOTATION = re.compile(r"applied|original|hash|checksum|sha256|token-secret\.value", re.IGNORECASE)
# A variable's label may be missing on a cluster, which fails the patch: that must show in a masked export too.
_LABEL_VARIABLE = re.compile(r"\$\{MEMBER-CLUSTER-LABEL-KEY-(?:[\w./-]*\}|(?![^}]*\}))")
_MAY_HOLD_A_SECRET = re.compile(r"secret|override|envelope|stringData", re.IGNORECASE)


def is_masked(value: Any) -> bool:
    """A masked patch value keeps its label variables after the mask."""
    return isinstance(value, str) and value.startswith(MASK)


def holds_mask(value: Any) -> bool:
    """Whether anything in a JSON value is masked, also inside text such as a last-applied annotation."""
    return MASK in json.dumps(value, default=str)


def equal_but_for_masks(one: Any, other: Any) -> bool:
    """Equality of JSON values in which a masked value stands for any."""
    if is_masked(one) or is_masked(other):
        return True
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(equal_but_for_masks(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(equal_but_for_masks, one, other))
    return bool(one == other)


def is_secret(kind: Any) -> bool:
    """Also a mistyped kind: the hub would refuse it, but the value is as secret."""
    return isinstance(kind, str) and kind.lower() == "secret"


def mask_object(body: Json) -> Json:
    """A copy without Secret values, however deep they lie. Masking twice changes nothing more."""
    masked: Json = _mask(body)
    return masked


def _mask(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_mask(each) for each in value]
    if not isinstance(value, dict):
        return value
    body = {key: _mask(each) if isinstance(each, dict | list | tuple) else each for key, each in value.items()}
    kind = body.get("kind")
    if isinstance(applied := body.get(names.LAST_APPLIED), str):
        body[names.LAST_APPLIED] = _mask_text(applied, json.loads)
    if "policy" in body:
        _mask_override_spec(body)
    if is_secret(kind):
        _mask_secret(body)
        _mask_stray_fields(body)
    elif kind in names.ENVELOPE_KINDS:
        for entry in _mapping(body, "data").values():
            if isinstance(entry, dict) and not entry.get("kind"):
                _mask_secret(entry)
    elif kind == "ConfigMap" and names.ENVELOPE_CONFIG_MAP in _mapping(body, "metadata", "annotations"):
        entries = _mapping(body, "data")
        entries.update({key: _mask_text(text, _load_yaml) for key, text in entries.items() if isinstance(text, str)})
    if "overrideHash" in body and holds_mask(body.get("overrideSpec")):
        body["overrideHash"] = MASK
    _mask_copies(body)
    return body


def _mask_copies(body: Json) -> None:
    """A short password can be guessed from a hash over it, such as a snapshot's resource-hash."""
    annotations = _mapping(body, "metadata", "annotations")
    copies = [key for key in annotations if _COPYING_ANNOTATION.search(str(key))]
    if copies and (is_secret(body.get("kind")) or holds_mask([body.get("spec"), body.get("data")])):
        for key in copies:
            was_parsed = key == names.LAST_APPLIED and _MAY_HOLD_A_SECRET.search(str(annotations[key]))
            if not was_parsed:
                annotations[key] = MASK


def _mapping(value: Any, *path: str) -> Json:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _mappings(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _mask_secret(body: Json) -> None:
    for field in _VALUE_FIELDS:
        if field in body:
            body[field] = _mask_leaves(body[field], lambda _: MASK)


def _mask_stray_fields(secret: Json) -> None:
    """A misspelt or misindented `stringData` is as secret. A reference has no metadata, a custom kind has a group."""
    if "metadata" in secret and "/" not in str(secret.get("apiVersion")):
        for field in secret.keys() - _PUBLIC_FIELDS:
            secret[field] = _mask_leaves(secret[field], lambda _: MASK)
        _mask_secret(_mapping(secret, "metadata"))


def _mask_leaves(value: Any, mask: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _mask_leaves(each, mask) for key, each in value.items()}
    if isinstance(value, list):
        return [_mask_leaves(each, mask) for each in value]
    return None if value is None else mask(value)


def _load_yaml(text: str) -> Any:
    import yaml

    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.SafeLoader)):
            raise ValueError("an alias can repeat a value anywhere, and without end")
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError from error


def _mask_text(text: str, parse: Callable[[str], Any]) -> str:
    """An object kept as text. It stays as written unless it holds something to mask."""
    if not _MAY_HOLD_A_SECRET.search(text):
        return text
    try:
        body = parse(text)
        masked = _mask(body)
        return text if masked == body else json.dumps(masked, separators=(",", ":"), default=str) + "\n"
    except (ValueError, TypeError, RecursionError):
        return MASK


def _mask_override_spec(spec: Json) -> None:
    selectors = _mappings(spec.get("resourceSelectors")) + _mappings(spec.get("clusterResourceSelectors"))
    kinds = [selector.get("kind") for selector in selectors]
    for rule in _mappings(_mapping(spec, "policy").get("overrideRules")):
        for patch in _mappings(rule.get("jsonPatchOverrides")):
            path, value = str(patch.get("path")).split("/")[1:], patch.get("value")
            if value is not None:
                for kind in kinds:
                    value = _mask_patch_value(kind, path, value)
                patch["value"] = value


def _mask_entry(value: Any) -> Any:
    holds_secret = isinstance(value, str) and re.search(r"kind\W+Secret\b", value)
    return _mask_text(value, _load_yaml) if holds_secret else value


def _mask_patch_value(kind: Any, path: list[str], value: Any) -> Any:
    if kind in names.ENVELOPE_KINDS:
        # Older hubs patch the envelope itself, at /data/ENTRY/..., and the entry's kind is not in the patch.
        return _mask_patch_value("Secret", path[2:], value) if path[:1] == ["data"] and len(path) > 2 else value
    if kind == "ConfigMap":
        # It may be an envelope, whose entries are objects as text.
        return _mask_leaves(value, _mask_entry)
    # An override of a Namespace patches everything in it.
    if not (is_secret(kind) or kind == "Namespace"):
        return value
    if path[:1] and path[0] in _VALUE_FIELDS:
        return _mask_leaves(value, lambda leaf: MASK + "".join(_LABEL_VARIABLE.findall(str(leaf))))
    copies = path[:2] == ["metadata", "annotations"] and _COPYING_ANNOTATION.search("/".join(path[2:]))
    return MASK if copies and is_secret(kind) else value
