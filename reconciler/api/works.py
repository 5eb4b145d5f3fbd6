"""Work: what the hub hands to one member for one part of a snapshot, or for one envelope."""

import hashlib
from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from reconciler.api.meta import PLACEMENT_GROUP, Condition, Json, Key, Meta, Ref, Wire
from reconciler.api.names import ENVELOPE_KINDS, PARENT_PLACEMENT, PREFIX
from reconciler.api.placements import NamespacedName
from reconciler.api.scalars import parse_integer

PARENT_BINDING = PREFIX + "parent-resource-binding"
# The labels and annotations that say whose Work it is, and from what it was written.
_ORIGIN = (PREFIX + "parent-", PREFIX + "envelope-")


class Workload(Wire, frozen=True):
    manifests: tuple[Json, ...] = ()


class WorkSpec(Wire, frozen=True):
    workload: Workload = Workload()


class ManifestIdentifier(Wire, frozen=True):
    group: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""

    @property
    def key(self) -> Key:
        return Key(self.group, self.kind, self.namespace, self.name)


class ManifestCondition(Wire, frozen=True):
    identifier: ManifestIdentifier = ManifestIdentifier()
    conditions: tuple[Condition, ...] = ()


class WorkStatus(Wire, frozen=True):
    manifest_conditions: tuple[ManifestCondition, ...] = ()


class Work(Wire, frozen=True):
    metadata: Meta
    spec: WorkSpec = WorkSpec()
    status: WorkStatus = WorkStatus()
    # Ours, not KubeFleet's: where in its manifests, as `/0/data/region`, it has other values than its binding's names
    # render to. They were compared before masking.
    differences: tuple[str, ...] = ()

    @property
    def manifests(self) -> tuple[Json, ...]:
        return self.spec.workload.manifests

    def with_manifests(self, manifests: Iterable[Json]) -> "Work":
        return replace(self, spec=WorkSpec(Workload(tuple(manifests))))

    def bare(self) -> "Work":
        """The Work with no metadata but its name and its origin."""
        meta = self.metadata
        labels, annotations = (
            {key: value for key, value in entries.items() if key.startswith(_ORIGIN)}
            for entries in (meta.labels, meta.annotations)
        )
        return replace(self, metadata=Meta(meta.name, meta.namespace, labels=labels, annotations=annotations))

    @property
    def placement(self) -> Ref:
        labels = self.metadata.labels
        return Ref(labels.get(PREFIX + "parent-placement-namespace", ""), labels.get(PARENT_PLACEMENT, ""))

    @property
    def binding(self) -> str:
        return self.metadata.labels.get(PARENT_BINDING, "")

    @property
    def snapshot(self) -> str:
        """The name of the master resource snapshot from which it was written."""
        return self.metadata.annotations.get(PREFIX + "parent-resource-snapshot-name", "")

    @property
    def envelope(self) -> Key | None:
        kind, namespace, name = (
            self.metadata.labels.get(f"{PREFIX}envelope-{field}", "") for field in ("work", "namespace", "name")
        )
        return envelope_key(kind, namespace, name) if name else None

    @property
    def part(self) -> int:
        """0 for the master snapshot's Work and for an envelope's. The others' names end in their subindex."""
        subindex = None if self.envelope else parse_integer(self.metadata.name.rpartition("-")[2])
        return 0 if subindex is None else subindex + 1

    def lists(self, cluster_scoped: Sequence[str], namespaced: Sequence[NamespacedName]) -> bool:
        """Whether it was written under these override snapshots, of which it keeps only a hash of the names."""
        return all(
            self.metadata.annotations.get(f"{PREFIX}parent-{kind}-override-snapshot-hash")
            == hashlib.sha256(msgspec.json.encode(listed or None)).hexdigest()
            for kind, listed in (("cluster-resource", cluster_scoped), ("resource", namespaced))
        )


def envelope_key(kind: str, namespace: str, name: str) -> Key:
    return Key(PLACEMENT_GROUP if kind in ENVELOPE_KINDS else "", kind, namespace, name)


def distinct_manifests(works: Iterable[Work]) -> list[Json]:
    """Each once, as far as Works share them."""
    return list({id(body): body for work in works for body in work.manifests}.values())


def by_placement(works: Iterable[Work]) -> dict[Ref, tuple[Work, ...]]:
    """In name order, without those that are being deleted and those that no placement has made."""
    found: dict[Ref, list[Work]] = {}
    for work in sorted(works, key=lambda work: (work.metadata.namespace, work.metadata.name)):
        if work.binding and work.metadata.deletion_timestamp is None:
            found.setdefault(work.placement, []).append(work)
    return {placement: tuple(family) for placement, family in found.items()}
