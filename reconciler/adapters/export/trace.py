"""What a pass saw of a hub that had only drifted, so that the export which it kept is known to be current."""

from dataclasses import replace

import msgspec

from reconciler.api.clusters import AgentStatus, MemberCluster, Property, ResourceUsage
from reconciler.api.hub import Hub
from reconciler.api.meta import Time, Wire


class Readings(Wire, frozen=True):
    """The fields of a cluster's status that drift, and that a plan reads."""

    agent_status: tuple[AgentStatus, ...]
    properties: dict[str, Property]
    resource_usage: ResourceUsage

    @classmethod
    def of(cls, cluster: MemberCluster) -> "Readings":
        return cls(cluster.status.agent_status, cluster.status.properties, cluster.status.resource_usage)

    def over(self, cluster: MemberCluster) -> MemberCluster:
        status = msgspec.structs.replace(cluster.status, **msgspec.structs.asdict(self))
        return msgspec.structs.replace(cluster, status=status)


class Trace(Wire, frozen=True):
    # The digest of the one export that this vouches for.
    export: str
    seen_at: Time
    clusters: dict[str, Readings]

    @classmethod
    def of(cls, seen: Hub, export: str) -> "Trace":
        return cls(export, seen.taken_at, {name: Readings.of(cluster) for name, cluster in seen.clusters.items()})

    def over(self, hub: Hub) -> Hub:
        """The export's hub as the pass saw it."""
        if self.seen_at < hub.taken_at or self.clusters.keys() != hub.clusters.keys():
            return hub
        clusters = {name: self.clusters[name].over(cluster) for name, cluster in hub.clusters.items()}
        return replace(hub, taken_at=self.seen_at, clusters=clusters)


def measures_differ(old: Hub, new: Hub) -> bool:
    """Whether a property selector or sorter could tell the two apart."""
    before, after = (
        {name: (each.status.properties, each.status.resource_usage) for name, each in hub.clusters.items()}
        for hub in (old, new)
    )
    return before != after
