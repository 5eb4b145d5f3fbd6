"""The work generator: which Work carries each object of a snapshot to a cluster."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from reconciler.api.hub import Hub
from reconciler.api.meta import Json, Key, Ref
from reconciler.api.overrides import OverrideSnapshot
from reconciler.api.scopes import Scopes
from reconciler.api.secrets.comparing import equal_but_for_masks
from reconciler.api.selectors import is_label_value
from reconciler.api.versions import HubRules
from reconciler.model.findings import HubFault
from reconciler.model.members import Carried, Delivery, Stamp, WorkName
from reconciler.planner.overrides.envelopes import is_envelope
from reconciler.planner.overrides.picking import OverridePicker, PickedOverrides
from reconciler.planner.overrides.rendering import RenderedResources, Renderer
from reconciler.planner.overrides.targets import identify
from reconciler.planner.overrides.works import override_snapshot, parts_of


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A master resource snapshot with its parts."""

    placement: Ref
    name: str
    parts: Sequence[Sequence[Json]] = ()
    # Why it cannot be read.
    fault: HubFault | None = None

    @classmethod
    def named(cls, name: str, placement: Ref, hub: Hub) -> "Snapshot":
        master = next((each for each in hub.resource_snapshots.get(placement, ()) if each.name == name), None)
        try:
            return cls(placement, name, parts_of(master, name, placement, hub))
        except HubFault as fault:
            return cls(placement, name, fault=fault)

    @cached_property
    def resources(self) -> tuple[Json, ...]:
        return tuple(resource for part in self.parts for resource in part)


class WorkGenerator:
    """Writes Works from one hub's cluster labels and override snapshots."""

    def __init__(self, hub: Hub, scopes: Scopes, rules: HubRules):
        self.hub, self._scopes, self._rules = hub, scopes, rules
        self._writers: dict[tuple[Snapshot, Stamp], _Writer] = {}
        self._candidates: dict[Snapshot, tuple[OverrideSnapshot, ...]] = {}

    @cached_property
    def _picker(self) -> OverridePicker:
        return OverridePicker(self.hub, self._scopes, self._rules)

    def stamp(self, snapshot: Snapshot, cluster: str) -> Stamp:
        """The names that a rollout would list for the cluster now. Raises HubFault."""
        if (candidates := self._candidates.get(snapshot)) is None:
            candidates = self._candidates[snapshot] = self._picker.candidates(
                str(snapshot.placement), snapshot.resources
            )
        return Stamp(snapshot.name, *self._picker.pick(candidates, cluster))

    def stamps(self, snapshot: Snapshot, clusters: Sequence[str]) -> dict[str, Stamp]:
        if clusters and (first := self.stamp(snapshot, clusters[0])) and not self._candidates[snapshot]:
            return dict.fromkeys(clusters, first)
        return {cluster: self.stamp(snapshot, cluster) for cluster in clusters}

    def write(self, snapshot: Snapshot, stamp: Stamp, cluster: str) -> Delivery:
        if (writer := self._writers.get((snapshot, stamp))) is None:
            writer = self._writers[snapshot, stamp] = _Writer(snapshot, stamp, self.hub, self._scopes, self._rules)
        return writer.write(cluster)

    def write_newest(self, snapshot: Snapshot, clusters: Iterable[str]) -> dict[str, Delivery]:
        """Under the newest overrides. A cluster without a MemberCluster is left out."""
        found: dict[str, Delivery] = {}
        failed: dict[str, Delivery] = {}
        for cluster in filter(self.hub.clusters.__contains__, clusters):
            try:
                found[cluster] = self.write(snapshot, self.stamp(snapshot, cluster), cluster)
            except HubFault as fault:
                found[cluster] = failed.setdefault(fault.message, Delivery(Stamp(""), fault=fault))
        return found


class _Writer:
    """For the clusters whose bindings list the same names."""

    def __init__(self, snapshot: Snapshot, stamp: Stamp, hub: Hub, scopes: Scopes, rules: HubRules):
        self._stamp, self._clusters = stamp, hub.clusters
        self._written: dict[RenderedResources, Delivery] = {}
        self._by_cluster: dict[str, Delivery] = {}
        self._for_all: Delivery | None = None
        try:
            if snapshot.fault:
                raise snapshot.fault
            picks = PickedOverrides(stamp.cluster_overrides, stamp.overrides)
            overrides = [override_snapshot(hub, ref) for ref in picks.refs()]
            self._carriers = list(_carriers(snapshot, rules))
        except HubFault as fault:
            self._for_all = Delivery(stamp, fault=fault)
            return
        parts = (WorkName(snapshot.placement, part) for part in range(len(snapshot.parts)))
        self._works = frozenset((*parts, *(work for work, _ in self._carriers)))
        self._renderer = Renderer(snapshot.resources, overrides, scopes, rules)

    def write(self, cluster: str) -> Delivery:
        if known := self._for_all or self._by_cluster.get(cluster):
            return known
        rendered = self._renderer.render(self._clusters[cluster])
        if rendered not in self._written:
            carriers = map(self._carriers.__getitem__, rendered.origins)
            manifests = tuple(
                Carried(work, key or identify(body).key, body)
                for (work, key), body in zip(carriers, rendered.resources, strict=True)
            )
            self._written[rendered] = Delivery(self._stamp, self._works, manifests, rendered.fault)
            if not self._stamp.has_overrides:
                self._for_all = self._written[rendered]
        self._by_cluster[cluster] = self._written[rendered]
        return self._written[rendered]


def _carriers(snapshot: Snapshot, rules: HubRules) -> Iterator[tuple[WorkName, Key | None]]:
    """For each resource its Work and, unless it is an envelope, its key, which no override may patch."""
    for number, part in enumerate(snapshot.parts):
        for resource in part:
            itself = identify(resource)
            if not is_envelope(resource, itself, rules):
                yield WorkName(snapshot.placement, number), itself.key
            elif is_label_value(itself.name):
                yield WorkName(snapshot.placement, envelope=itself.key), None
            else:
                message = f"{itself.key} gets no Work, since its name does not fit a label"
                hint = "give it a name of at most 63 characters"
                raise HubFault("envelope-name-too-long", message, hint, itself.key, ("metadata", "name"))


def is_same(one: object, other: object) -> bool:
    return one is other or one == other or equal_but_for_masks(one, other)


def differing(one: Delivery, other: Delivery) -> tuple[Key, ...]:
    """The objects that only one of the two has, or that they have in different versions."""
    ours, theirs = ({manifest.key: manifest.body for manifest in side.manifests} for side in (one, other))
    both = ours.keys() & theirs.keys()
    return tuple(sorted(key for key in ours | theirs if key not in both or not is_same(ours[key], theirs[key])))
