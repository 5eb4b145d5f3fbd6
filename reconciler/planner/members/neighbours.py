"""Which placements can meet on a member: over one object, or over a Namespace or a CRD and what is in it."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress

from reconciler.api.condition_types import APPLIED
from reconciler.api.hub import Hub
from reconciler.api.meta import TRUE, Json, Key, Ref, dig, status_of
from reconciler.api.versions import HubRules
from reconciler.model.findings import HubFault
from reconciler.model.members import CRD
from reconciler.planner.members.applier import containers_of
from reconciler.planner.members.today import Today
from reconciler.planner.overrides.envelopes import is_envelope, unpacked
from reconciler.planner.overrides.targets import identify

_ON_EVERY_MEMBER = ("default", "kube-system", "kube-public", "kube-node-lease", "fleet-system")


class Neighbours:
    def __init__(self, contents: Mapping[Ref, Iterable[Json]], export: Hub, today: Today, rules: HubRules):
        """`contents` has the resources of all the snapshots that each placement has bound, or may bind."""
        self._export, self._today = export, today
        self.crds: dict[tuple[str, str], Key] = {}
        self._keys = {ref: set(self._keys_in(resources, rules)) for ref, resources in contents.items()}
        self._needs = {
            ref: {needed for key in keys for needed in containers_of(key, self.crds)}
            for ref, keys in self._keys.items()
        }
        self._carriers, self._users = _inverted(self._keys), _inverted(self._needs)

    def _keys_in(self, resources: Iterable[Json], rules: HubRules) -> Iterator[Key]:
        for resource in resources:
            objects = [(resource, identify(resource))]
            if is_envelope(*objects[0], rules):
                # An envelope that cannot be unpacked has a finding of its own.
                with suppress(HubFault):
                    objects = [(entry, identify(entry)) for entry in unpacked(resource)]
            for body, itself in objects:
                if itself.kind == CRD:
                    self.crds[str(dig(body, "spec", "group")), str(dig(body, "spec", "names", "kind"))] = itself.key
                yield itself.key

    def of(self, placement: Ref) -> set[Ref]:
        keys, needs = self._keys[placement], self._needs[placement]
        carriers = (ref for key in (*keys, *needs) for ref in self._carriers.get(key, ()))
        return {placement, *carriers, *(ref for key in keys for ref in self._users.get(key, ()))}

    def groups(self, moving: Collection[Ref]) -> Iterator[tuple[list[Ref], list[Ref]]]:
        """The moving placements that bear on each other, each time with those and all their neighbours."""
        left = set(moving)
        for first in sorted(moving):
            if first in left:
                left.remove(first)
                group, around = [first], set[Ref]()
                for ref in group:
                    near = self.of(ref)
                    around |= near
                    group += near & left
                    left -= near
                yield sorted(group), sorted(around)

    def needs_of(self, placements: Iterable[Ref]) -> frozenset[Key]:
        return frozenset(key for ref in placements for key in self._needs[ref])

    def comes_from_elsewhere(self, needed: Key) -> bool:
        """Whether members get a Namespace or a CRD otherwise than by a placement, as one of them shows that does."""
        if needed.kind != CRD and needed.name in _ON_EVERY_MEMBER:
            return True
        bindings, carriers = self._export.bindings, self._carriers.get(needed, [])
        if not (users := set(self._users[needed]).difference(carriers)):
            return False
        provided = {each.spec.target_cluster for ref in carriers for each in bindings.get(ref, ())}
        applied = (
            self._today.standings(ref).get(each.spec.target_cluster)
            for ref in users
            for each in bindings.get(ref, ())
            if each.spec.target_cluster not in provided and status_of(each.status.conditions, APPLIED) == TRUE
        )
        # A Work with nothing in it is reported as applied too.
        return any(
            needed in containers_of(manifest.key, self.crds)
            for standing in filter(None, applied)
            for manifest in standing.placed.delivery.manifests
        )


def _inverted(keys: Mapping[Ref, Iterable[Key]]) -> dict[Key, list[Ref]]:
    found: dict[Key, list[Ref]] = {}
    for ref, own in keys.items():
        for key in own:
            found.setdefault(key, []).append(ref)
    return found
