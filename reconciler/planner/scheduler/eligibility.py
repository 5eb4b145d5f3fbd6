"""Whether the scheduler may use a cluster, and which changes of a cluster wake it."""

from datetime import datetime, timedelta

from reconciler.api.clusters import MemberCluster
from reconciler.api.condition_types import HEALTHY, JOINED
from reconciler.api.meta import TRUE, find, status_of
from reconciler.api.quantities import parse_quantity
from reconciler.api.versions import HubRules

_PATIENCE = timedelta(minutes=5)
# Go measures from year 1 when a time is absent, and its durations stop here.
_LONGEST = timedelta(microseconds=2**63 // 1000)
_DISCONNECTED = "cluster is not connected to the fleet: "


def ineligibility(cluster: MemberCluster, now: datetime) -> str | None:
    """The reason for which `IsEligible` passes over the cluster, if it has one."""
    if cluster.deleting:
        return "cluster has left the fleet"
    agent = cluster.status.member_agent
    if agent is None:
        return _DISCONNECTED + "member agent not online yet"
    if silent := _overdue(agent.last_received_heartbeat, now):
        return f"{_DISCONNECTED}no recent heartbeat signals (last received {silent})"
    if status_of(agent.conditions, JOINED) != TRUE:
        return _DISCONNECTED + "member agent not joined yet"
    healthy = find(agent.conditions, HEALTHY)
    if healthy is None:
        return _DISCONNECTED + "health condition from member agent is not available"
    if healthy.status != TRUE and (unwell := _overdue(healthy.last_transition_time, now)):
        return f"{_DISCONNECTED}unhealthy for a prolonged period of time (last transitioned {unwell})"
    return None


def _overdue(moment: datetime | None, now: datetime) -> str | None:
    age = now - moment if moment else _LONGEST
    return f"{age.total_seconds() / 60:.2f} minutes ago" if age > _PATIENCE else None


def cycle_is_triggered(old: MemberCluster | None, new: MemberCluster, now: datetime, rules: HubRules) -> bool:
    """Whether this change starts a cycle for every PickAll placement and every one that is short of clusters."""
    if old is None:
        return ineligibility(new, now) is None
    if new.deleting:
        return not old.deleting and not rules.deleting_cluster_waits_until_gone
    return (
        old.labels != new.labels
        or not _taints(old) <= _taints(new)
        or old.status.properties != new.status.properties
        or (rules.namespace_affinity and (old.status.namespaces or {}) != (new.status.namespaces or {}))
        or (old.status.resource_usage != new.status.resource_usage and _usage(old) != _usage(new))
        or (ineligibility(old, now) is not None and ineligibility(new, now) is None)
    )


def _taints(cluster: MemberCluster) -> set[tuple[str, str, str]]:
    return {(taint.key, taint.value or "", taint.effect) for taint in cluster.spec.taints or ()}


def _usage(cluster: MemberCluster) -> list[dict[str, object]]:
    usage = cluster.status.resource_usage
    return [
        {name: quantity.exact if (quantity := parse_quantity(str(text))) else text for name, text in table.items()}
        for table in (usage.capacity, usage.allocatable, usage.available)
    ]
