"""A placement's resource selectors, applied as the hub applies them."""

from collections.abc import Iterator

from reconciler.api.condition_types import SCHEDULED_CONDITION
from reconciler.api.meta import Json, Key, current
from reconciler.api.placements import NAMESPACE_ONLY, WITH_SELECTORS, Placement, ResourceSelector
from reconciler.api.scopes import SETTLED_VERSIONS, Scopes
from reconciler.model.findings import HubFault
from reconciler.planner.selection.skipping import is_reserved, is_skipped_kind
from reconciler.planner.selection.workloads import Objects, namespace_key

INVALID = "resource-selection-invalid"
_ON_EVERY_HUB = ("default", "kube-system", "kube-public", "kube-node-lease")


def select(placement: Placement, objects: Objects, scopes: Scopes) -> dict[Key, Json]:
    """Raises HubFault where the hub reports InvalidResourceSelectors."""
    return _Selection(placement, objects, scopes).run()


def _is_about(refusal: str, key: Key, body: Json, is_selected: bool) -> bool:
    if f"Kind:{key.kind} Name:{key.name} Namespace:{key.namespace}" in refusal:
        return True
    if key == namespace_key(key.name):
        return f"namespace {key.name} is not" in refusal or (is_selected and "no namespaces were selected" in refusal)
    match body:
        case {"kind": "CustomResourceDefinition", "spec": {"names": {"kind": kind}}}:
            return f'no matches for kind "{kind}"' in refusal
    return False


class _Selection:
    def __init__(self, placement: Placement, objects: Objects, scopes: Scopes):
        self.placement, self.objects, self.scopes = placement, objects, scopes
        self.settings = objects.git.settings
        # What the hub has said of these very selectors.
        self.verdict = current(
            placement.status.conditions, placement.key.kind + SCHEDULED_CONDITION, placement.metadata.generation
        )

    def run(self) -> dict[Key, Json]:
        self._check_status_namespace()
        inside = self.placement.metadata.namespace or self._opened_namespace()
        selected: dict[Key, Json] = {}
        first_by: dict[Key, int] = {}
        for index, selector in enumerate(self.placement.spec.resource_selectors):
            if is_skipped_kind(selector.group, selector.version, selector.kind, self.settings):
                continue
            for key in self._keys(index, selector, inside):
                body = self.objects.get(key)
                if body is None or (key[:2] == ("", "Endpoints") and self.objects.get(key._replace(kind="Service"))):
                    continue
                if key in selected:
                    twice = f"selects {key} twice, with selectors {first_by[key] + 1} and {index + 1}"
                    raise self._invalid(index, twice, "narrow or remove one of the two")
                selected[key], first_by[key] = body, index
        self._check_hub_agrees(selected)
        return selected

    def _keys(self, index: int, selector: ResourceSelector, inside: str) -> Iterator[Key]:
        matches = self._matches(selector, self._namespace_to_search(index, selector, inside))
        if not selector.is_namespace or selector.selection_scope in (NAMESPACE_ONLY, WITH_SELECTORS):
            yield from matches
            return
        for key in matches:
            self._check_not_reserved(index, key.name)
            if self.objects.get(key):
                yield key
                yield from sorted(self.objects.keys(key.name))

    def _matches(self, selector: ResourceSelector, namespace: str) -> list[Key]:
        if selector.name:
            return [Key(selector.group, selector.kind, namespace, selector.name)]
        keys = {key for key in self.objects.keys(namespace) if key[:2] == (selector.group, selector.kind)}
        if selector.is_namespace and not self._was_accepted():
            keys.update(map(namespace_key, _ON_EVERY_HUB))
        labels = selector.label_selector
        return sorted(key for key in keys if labels is None or labels.matches(self.objects.labels(key)))

    def _namespace_to_search(self, index: int, selector: ResourceSelector, inside: str) -> str:
        group, kind = selector.group, selector.kind
        if self.scopes.cannot_exist(group, kind):
            raise self._invalid(index, f"selects {kind}, which API group {group!r} does not have", "correct the kind")
        namespaced = self.scopes.is_namespaced(group, kind)
        if namespaced is not None and selector.version not in (
            served := SETTLED_VERSIONS.get(group, (selector.version,))
        ):
            what = f"selects {kind} in version {selector.version}, which the hub does not serve"
            raise self._invalid(index, what, f"use version {served[0]}")
        if namespaced is None:
            namespaced = bool(inside) and not any(key[:2] == (group, kind) for key in self.objects.keys(""))
        if namespaced and not inside:
            hint = f"select its Namespace, use a ResourcePlacement, or add a selector with scope {WITH_SELECTORS}"
            raise self._invalid(index, f"selects {kind}, which is namespaced", hint)
        if not namespaced and self.placement.metadata.namespace:
            raise self._invalid(index, f"selects {kind}, which is cluster-scoped", "use a ClusterResourcePlacement")
        return inside if namespaced else ""

    def _opened_namespace(self) -> str:
        """The namespace in which a cluster-scoped placement's selectors of namespaced kinds look."""
        for index, selector in enumerate(self.placement.spec.resource_selectors):
            if selector.is_namespace and selector.selection_scope == WITH_SELECTORS:
                name = selector.name or ""
                self._check_not_reserved(index, name)
                known = self.objects.get(namespace_key(name)) or self._was_accepted()
                if not known or namespace_key(name) in self.objects.git.removed:
                    missing = f"looks inside namespace {name}, which neither git nor the export has"
                    raise self._invalid(index, missing, "add the Namespace to git")
                return name
        return ""

    def _was_accepted(self) -> bool:
        """The hub has gone past this very selection, so what it needs exists."""
        return self.verdict is not None and self.verdict.reason.startswith("SchedulingPolicy")

    def _check_hub_agrees(self, selected: dict[Key, Json]) -> None:
        """The hub sees objects that we do not, so its refusal stands unless git has the object at fault."""
        if self.verdict is None or self.verdict.reason != "InvalidResourceSelectors":
            return
        why = self.verdict.message
        if not any(_is_about(why, key, body, key in selected) for key, body in self.objects.git.bodies.items()):
            key = self.placement.key
            message = f"the hub refuses the resource selectors of {key}: {why}"
            raise HubFault(INVALID, message, "correct the selectors", key, ("spec", "resourceSelectors"))

    def _check_not_reserved(self, index: int, namespace: str) -> None:
        if is_reserved(namespace, self.settings):
            hint = "select a namespace of your own: default, kube-* and fleet-* are reserved"
            raise self._invalid(index, f"selects the reserved namespace {namespace}", hint)

    def _check_status_namespace(self) -> None:
        if not self.placement.reports_into_namespace:
            return
        placed = next((key.name for key in self.objects.held if key == namespace_key(key.name)), None)
        for index, selector in enumerate(self.placement.spec.resource_selectors):
            if selector.is_namespace and (not selector.name or placed not in (None, selector.name)):
                why = "reports its status into a namespace, so it must go on naming one and the same"
                raise self._invalid(index, why, f"set name: {placed or 'NAMESPACE'}")

    def _invalid(self, index: int, what: str, hint: str) -> HubFault:
        key = self.placement.key
        return HubFault(INVALID, f"{key} {what}", hint, key, ("spec", "resourceSelectors", index))
