"""Tells a hub that changed from one that only breathed."""

import re
from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from reconciler.api.clusters import MemberCluster
from reconciler.api.hub import EPOCH, Hub
from reconciler.api.masked_hub import mask_hub
from reconciler.api.meta import Condition, Json
from reconciler.api.snapshots import Binding, PolicySnapshot
from reconciler.planner.scheduler.eligibility import ineligibility

# So that a clone without the traces of later passes has an export that is a day old at most.
REFRESH_AFTER = timedelta(days=1)

_MINUTES_AGO = re.compile(r"[\d.]+ minutes ago")


def only_drifted(old: Hub, new: Hub) -> bool:
    """True if `old` can stay: it is less than a day old, and only heartbeats and measured values have moved."""
    if abs(new.taken_at - old.taken_at) >= REFRESH_AFTER or old.listed_kinds != new.listed_kinds:
        return False
    if _cluster_facts(old) != _cluster_facts(new):
        return False
    before, after = (mask_hub(hub) for hub in (old, new))
    for hub in (before, after):
        hub.taken_at, hub.clusters = EPOCH, {}
        hub.policy_snapshots = {ref: tuple(map(_ageless, family)) for ref, family in hub.policy_snapshots.items()}
        hub.bindings = {ref: tuple(map(_unobserved, family)) for ref, family in hub.bindings.items()}
    return before == after


def _cluster_facts(hub: Hub) -> dict[str, Any]:
    return {name: _facts(cluster, hub.taken_at) for name, cluster in hub.clusters.items()}


def _facts(cluster: MemberCluster, now: datetime) -> Any:
    status, usage = cluster.status, cluster.status.resource_usage
    return (
        cluster.metadata,
        cluster.spec,
        _MINUTES_AGO.sub("", ineligibility(cluster, now) or ""),
        _states(status.conditions),
        {agent.type: _states(agent.conditions) for agent in status.agent_status},
        [set(measured) for measured in (status.properties, usage.capacity, usage.allocatable, usage.available)],
        status.namespaces,
    )


def _states(conditions: tuple[Condition, ...]) -> dict[str, str]:
    return {each.type: each.status for each in conditions}


def _ageless(snapshot: PolicySnapshot) -> PolicySnapshot:
    """Each scheduling cycle says anew for how many minutes a lost cluster has been silent."""
    decisions = tuple(
        [
            each if each.selected else replace(each, reason=_MINUTES_AGO.sub("", each.reason))
            for each in snapshot.status.decisions
        ]
    )
    return replace(snapshot, status=replace(snapshot.status, decisions=decisions))


def _unobserved(binding: Binding) -> Binding:
    """A member agent stamps a drift each time that it looks."""
    status = binding.status
    if not (status.drifted_placements or status.diffed_placements):
        return binding
    drifted, diffed = map(_without_time, (status.drifted_placements, status.diffed_placements))
    return replace(binding, status=replace(status, drifted_placements=drifted, diffed_placements=diffed))


def _without_time(reports: tuple[Json, ...]) -> tuple[Json, ...]:
    return tuple({**report, "observationTime": None} for report in reports)
