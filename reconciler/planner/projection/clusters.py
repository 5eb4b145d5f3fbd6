"""Member clusters after git's are applied."""

from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from reconciler.api import names
from reconciler.api.clusters import MEMBER_AGENT, AgentStatus, MemberCluster
from reconciler.api.condition_types import HEALTHY, JOINED
from reconciler.api.hub import Hub
from reconciler.api.meta import TRUE, Condition
from reconciler.api.selectors import is_dns_label
from reconciler.api.versions import HubRules
from reconciler.model.inputs import DesiredState


class ClusterChange(NamedTuple):
    old: MemberCluster | None
    new: MemberCluster | None

    def changed_labels(self) -> list[str]:
        old, new = (side.labels if side else {} for side in self)
        return sorted({key for key, _ in old.items() ^ new.items()})


def joined(cluster: MemberCluster, now: datetime) -> MemberCluster:
    """The cluster once its agent has joined and is healthy."""
    conditions = tuple(Condition(type_, TRUE, last_transition_time=now) for type_ in (JOINED, HEALTHY))
    return replace(cluster, status=replace(cluster.status, agent_status=(AgentStatus(MEMBER_AGENT, conditions, now),)))


def cluster_changes(export: Hub, desired: DesiredState, rules: HubRules) -> dict[str, ClusterChange]:
    changes = {
        key.name: ClusterChange(export.clusters[key.name], None)
        for key in desired.removed
        if isinstance(export.get(key), MemberCluster)
    }
    for key, admitted in desired.admission.fleet.items():
        cluster, old = admitted.stored, export.clusters.get(key.name)
        if not isinstance(cluster, MemberCluster) or cluster is old:
            continue
        if rules.member_name_label:
            labels = {**cluster.labels, names.MEMBER_NAME: cluster.name}
            cluster = replace(cluster, metadata=replace(cluster.metadata, labels=labels))
        joins = old is None and is_dns_label(names.MEMBER_NAMESPACE + key.name)
        changes[key.name] = ClusterChange(old, joined(cluster, export.taken_at) if joins else cluster)
    return dict(sorted(changes.items()))
