"""The objects that will be on the hub, as far as git and a placement's newest snapshot tell."""

from collections.abc import Iterable
from functools import cached_property

from reconciler.api.meta import Json, Key, group_and_version, key_of
from reconciler.model.inputs import DesiredState
from reconciler.model.prior_state import Fields
from reconciler.model.settings import Settings
from reconciler.planner.selection import field_paths
from reconciler.planner.selection.field_paths import FieldNames, filled_from, overlay
from reconciler.planner.selection.server_defaults import with_defaults
from reconciler.planner.selection.skipping import is_skipped_kind, is_skipped_object
from reconciler.planner.selection.stored_form import stored_form


def namespace_key(name: str) -> Key:
    return Key("", "Namespace", "", name)


def fields_set_in(stored: Json) -> Json:
    """The object's skeleton, without the fields that name it, which git cannot drop."""
    metadata = {name: value for name, value in stored["metadata"].items() if name not in ("name", "namespace")}
    return field_paths.skeleton({**stored, "apiVersion": None, "kind": None, "metadata": metadata})


class Workloads:
    """Git's side, shared by all placements."""

    def __init__(self, desired: DesiredState, settings: Settings):
        admission = desired.admission
        self.removed, self.settings, self._prior_inventory = desired.removed, settings, desired.prior_inventory
        self._base = desired.base.workloads if desired.base else {}
        self._manifests = admission.workloads
        self.bodies = {
            key: manifest.body
            for key, manifest in admission.workloads.items()
            if not is_skipped_kind(*group_and_version(manifest.body["apiVersion"]), key.kind, settings)
            and not is_skipped_object(key, manifest.body, settings)
        }
        self.by_namespace: dict[str, list[Key]] = {}
        for key in self.bodies:
            self.by_namespace.setdefault(key.namespace, []).append(key)
        self.used_namespaces = {key.namespace for key in (*admission.workloads, *admission.fleet)}
        self._stored: dict[Key, Json] = {}
        # For each object, the fields that git has dropped and that a snapshot still shows, by that snapshot.
        self._lingering: dict[Key, dict[str, list[FieldNames]]] = {}

    def stored(self, key: Key) -> Json:
        if key not in self._stored:
            self._stored[key] = stored_form(key, self.bodies[key], self.settings.rules)
        return self._stored[key]

    def over(self, key: Key, held: Json, snapshot: str) -> Json:
        """The hub's copy after git's is applied; `held` itself if nothing changes."""
        manifest = self._manifests[key]
        if manifest.owner and manifest.owner.creates_only:
            return held
        wanted, base = self.stored(key), held
        wanted = filled_from(wanted, held) if manifest.has_unknowns else wanted
        if dropped := [path for path in self._dropped(key, snapshot) if field_paths.has(held, path)]:
            self._lingering.setdefault(key, {})[snapshot] = dropped
        # The API server stores no empty value, so `wanted` lacks those that git sets.
        for path in (*dropped, *field_paths.emptied(self.bodies[key], held)):
            if path != ("rules",) or "aggregationRule" not in wanted:
                base = field_paths.without(base, path)
        # The snapshot has the group's preferred version, whichever git writes.
        merged: Json = overlay({**wanted, "apiVersion": held["apiVersion"]}, base)
        return held if merged == held or (merged := with_defaults(key, merged)) == held else merged

    def _dropped(self, key: Key, snapshot: str) -> list[FieldNames]:
        """A field counts as dropped only until the next snapshot: if that has it too, it is the server's."""
        recorded, on_base = self._prior_inventory.get(key, {}), self._base.get(key)
        olds = [recorded["fields"]] if "fields" in recorded else []
        if on_base and on_base.body != self.bodies[key]:
            olds.append(fields_set_in(stored_form(key, on_base.body, self.settings.rules)))
        if not olds:
            return []
        now = fields_set_in(self.stored(key))
        paths = {path for old in olds if old != now for path in field_paths.absent_from(now, old)}
        paths.update(map(tuple, recorded.get("dropped", {}).get(snapshot, ())))
        return sorted(path for path in paths if not field_paths.has(now, path))

    def fields(self, key: Key) -> Fields:
        """What the inventory keeps of a workload."""
        if key not in self.bodies:
            return {}
        lingering = sorted(self._lingering.get(key, {}).items())
        dropped = {"dropped": {name: list(map(list, paths)) for name, paths in lingering}} if lingering else {}
        return {"fields": fields_set_in(self.stored(key)), **dropped}


class Objects:
    """What one placement can select from."""

    def __init__(self, git: Workloads, resources: Iterable[Json], snapshot: str):
        self.git, self._snapshot = git, snapshot
        self.held = {key_of(body): body for body in resources}

    @cached_property
    def _held_by_namespace(self) -> dict[str, list[Key]]:
        index: dict[str, list[Key]] = {}
        for key in self.held:
            index.setdefault(key.namespace, []).append(key)
        return index

    def keys(self, namespace: str) -> set[Key]:
        return {*self.git.by_namespace.get(namespace, ()), *self._held_by_namespace.get(namespace, ())}

    def get(self, key: Key) -> Json | None:
        held = self.held.get(key)
        if key in self.git.removed or namespace_key(key.namespace) in self.git.removed:
            return None
        if key in self.git.bodies:
            return self.git.over(key, held, self._snapshot) if held else with_defaults(key, self.git.stored(key))
        if held is None and key == namespace_key(key.name) and key.name in self.git.used_namespaces:
            # Git applies objects to this namespace, so something else has made it.
            return with_defaults(key, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": key.name}})
        return held

    def labels(self, key: Key) -> dict[str, str]:
        """A Namespace of which we have no copy still has the label that the API server gives it."""
        labels = (self.get(key) or {}).get("metadata", {}).get("labels")
        if labels is None and key == namespace_key(key.name) and key not in self.git.removed:
            return {"kubernetes.io/metadata.name": key.name}
        return labels if isinstance(labels, dict) else {}
