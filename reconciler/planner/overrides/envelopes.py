"""Envelopes: objects that carry manifests to members without the hub storing them as objects."""

import json
from typing import Any

from reconciler.api import names
from reconciler.api.meta import PLACEMENT_GROUP, Json, Key
from reconciler.api.secrets.marks import is_masked, is_stand_in
from reconciler.api.secrets.objects import mask_text
from reconciler.api.versions import HubRules
from reconciler.model.findings import HubFault
from reconciler.planner.overrides.targets import Target, identify, is_object


def is_envelope(resource: Json, itself: Target, rules: HubRules) -> bool:
    if rules.envelope_kinds:
        return itself.kind in names.ENVELOPE_KINDS and itself.group == PLACEMENT_GROUP
    if itself[:3] != ("", "v1", "ConfigMap") or not itself.name:
        return False
    annotations = resource["metadata"].get("annotations")
    return isinstance(annotations, dict) and bool(annotations.get(names.ENVELOPE_CONFIG_MAP))


def entries_by_name(envelope: Json) -> dict[str, Json]:
    """The entries that can be read."""
    data = envelope.get("data")
    read = _parsed if envelope["kind"] == "ConfigMap" else lambda entry: entry
    entries = {name: read(entry) for name, entry in data.items()} if isinstance(data, dict) else {}
    return {name: entry for name, entry in entries.items() if is_object(entry)}


def readable_entries(envelope: Json) -> list[Target]:
    """What picking sees: it passes over the entries that rendering will fail on."""
    return [identify(entry) for entry in entries_by_name(envelope).values()]


def unpacked(envelope: Json) -> list[Json]:
    """The entries in the hub's order. Raises HubFault for one that is unreadable or misplaced."""
    wrapper, data = identify(envelope), envelope.get("data") or {}
    if not isinstance(data, dict):
        raise HubFault(
            "envelope-entry-unreadable",
            f"the data of {wrapper.key} is no mapping",
            "write data as a mapping from names to manifests",
            wrapper.key,
            ("data",),
        )
    # A masked entry is text that the export could not parse, so what it holds is unknown.
    entries = [_entry(wrapper, name, data[name]) for name in sorted(data) if not _is_hidden(data[name])]
    return sorted(entries, key=lambda entry: json.dumps(entry, sort_keys=True, separators=(",", ":")), reverse=True)


def _is_hidden(entry: Any) -> bool:
    return is_masked(mask_text(entry) if is_stand_in(entry) else entry)


def _entry(wrapper: Target, name: str, written: Any) -> Json:
    in_config_map = wrapper.kind == "ConfigMap"
    entry: Json = _parsed(written) if in_config_map else written
    if not is_object(entry):
        hint = "write it as a whole manifest" + ("" if in_config_map else ", not as text")
        raise _fault("envelope-entry-unreadable", wrapper.key, name, "is no object with a kind", hint)
    namespace = identify(entry).namespace
    if wrapper.kind == names.CLUSTER_ENVELOPE:
        if namespace:
            raise _fault(
                "envelope-entry-namespaced", wrapper.key, name, "has a namespace", "move it to a ResourceEnvelope"
            )
    elif not namespace and not in_config_map:
        hint = f"set its metadata.namespace to {wrapper.namespace}, or move it to a ClusterResourceEnvelope"
        raise _fault("envelope-entry-no-namespace", wrapper.key, name, "has no namespace", hint)
    elif namespace and namespace != wrapper.namespace:
        hint = f"set its metadata.namespace to {wrapper.namespace}, or move it to an envelope in {namespace}"
        raise _fault("envelope-entry-wrong-namespace", wrapper.key, name, f"is in namespace {namespace}", hint)
    return entry


def _parsed(text: Any) -> Any:
    """An entry of a ConfigMap, which the hub reads with kubectl's YAML library. None if it cannot."""
    from yaml import YAMLError

    from reconciler.api.yaml.reader import AliasBudget, Fault, YamlReader

    try:
        return YamlReader(text, AliasBudget(len(text))).read() if isinstance(text, str) else None
    except (Fault, YAMLError):
        return None


def _fault(code: str, envelope: Key, entry: str, what: str, hint: str) -> HubFault:
    return HubFault(code, f"entry {entry!r} of {envelope} {what}", hint, envelope, ("data", entry))
