"""What the hub does with each manifest: stores it, merged and defaulted, or refuses it."""

from collections.abc import Collection

import msgspec

from reconciler.api.hub import TYPES, Hub
from reconciler.api.meta import Json, Key, to_wire
from reconciler.api.scopes import Scopes
from reconciler.model.manifests import Admission, Admitted, Manifest, Manifests
from reconciler.model.settings import Settings


def _key(manifest: Manifest, settings: Settings) -> Key:
    key = manifest.written_key
    namespaced = Scopes().is_namespaced(key.group, key.kind)
    if namespaced is None:
        return key
    return key._replace(namespace=(key.namespace or settings.default_namespace) if namespaced else "")


def identities(manifests: Manifests, settings: Settings) -> frozenset[Key]:
    return frozenset(_key(each, settings) for each in manifests.documents)


def _merge(old: Json, new: Json) -> Json:
    return old | {
        name: _merge(old[name], value) if isinstance(value, dict) and isinstance(old.get(name), dict) else value
        for name, value in new.items()
    }


def admit(manifests: Manifests, hub: Hub | None, settings: Settings, removed: Collection[Key] = ()) -> Admission:
    fleet, workloads = {}, {}
    for manifest in manifests.documents:
        key = _key(manifest, settings)
        type_ = TYPES.get(key.kind)
        if type_ is None or type_.GROUP != key.group:
            workloads[key] = manifest
            continue
        previous = hub.get(key) if hub else None
        body = _merge(to_wire(previous) if previous else {}, {n: manifest.body[n] for n in ("metadata", "spec")})
        body["metadata"] = {**body["metadata"], "namespace": key.namespace}
        spec = body["spec"]
        if key.kind.endswith("UpdateRun"):
            body["spec"] = {"state": "Initialize", **spec}
        if key.kind.endswith("Strategy"):
            body["spec"] = {"stages": [{"maxConcurrency": 1, **stage} for stage in spec["stages"]]}
        if previous is None or to_wire(previous)["spec"] != body["spec"]:
            body["metadata"]["generation"] = body["metadata"].get("generation", 0) + 1
        stored = msgspec.convert(body, type_)
        fleet[key] = Admitted(manifest, previous if previous and stored == previous else stored, previous)
    return Admission(fleet, workloads, {}, Scopes(), manifests.findings, not manifests.unreadable)
