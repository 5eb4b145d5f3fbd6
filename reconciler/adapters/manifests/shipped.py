"""Which applier objects are workloads for the members, as far as the manifests alone tell."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from reconciler.api.meta import PLACEMENT_GROUP, Key, dig
from reconciler.api.placements import NAMESPACE_ONLY, WITH_SELECTORS, Placement, ResourceSelector
from reconciler.model.manifests import Manifest

_PLACEMENTS = {(PLACEMENT_GROUP, Placement.CLUSTER_KIND), (PLACEMENT_GROUP, Placement.NAMESPACED_KIND)}


class Shipped:
    def __init__(self, objects: Mapping[Key, Manifest]):
        self._objects = objects
        self._whole: list[ResourceSelector] = []
        self._names: set[str] = set()
        self._inside: dict[str, list[ResourceSelector]] = {}
        for key, manifest in objects.items():
            if key[:2] in _PLACEMENTS:
                self._add(key, list(_selectors(dig(manifest.body, "spec", "resourceSelectors"))))

    def with_namespace(self, key: Key) -> bool:
        """Whether a placement selects the object's namespace with all that is in it."""
        namespace = Key("", "Namespace", "", key.namespace)
        return key.namespace in self._names or any(self._selects(selector, namespace) for selector in self._whole)

    def by_itself(self, key: Key) -> bool:
        return any(self._selects(selector, key) for selector in self._inside.get(key.namespace, ()))

    def _add(self, key: Key, selectors: list[ResourceSelector]) -> None:
        if key.namespace:
            self._inside.setdefault(key.namespace, []).extend(selectors)
            return
        for selector in (selector for selector in selectors if selector.is_namespace):
            if selector.selection_scope == WITH_SELECTORS:
                self._inside.setdefault(selector.name or "", []).extend(selectors)
            elif selector.selection_scope != NAMESPACE_ONLY:
                self._names.add(selector.name) if selector.name else self._whole.append(selector)

    def _selects(self, selector: ResourceSelector, key: Key) -> bool:
        if key[:2] != (selector.group, selector.kind) or selector.name:
            return key[:2] == (selector.group, selector.kind) and selector.name == key.name
        written = dig(self._objects[key].body, "metadata", "labels") if key in self._objects else None
        labels = {"kubernetes.io/metadata.name": key.name} if selector.is_namespace else {}
        labels |= {name: str(value) for name, value in written.items()} if isinstance(written, dict) else {}
        return selector.label_selector is None or selector.label_selector.matches(labels)


def _selectors(written: Any) -> Iterator[ResourceSelector]:
    """The well-formed ones. Admission reports the others."""
    for selector in written if isinstance(written, list) else ():
        try:
            yield msgspec.convert(selector, ResourceSelector)
        except msgspec.ValidationError:
            continue
