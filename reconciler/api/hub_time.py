"""When an export from kubectl was taken, as far as its objects tell."""

from collections.abc import Sequence
from datetime import datetime
from itertools import chain
from typing import Any

from reconciler.api.clusters import MemberClusterStatus
from reconciler.api.hub import EPOCH
from reconciler.api.meta import FleetObject
from reconciler.api.runs import RunStatus


def newest_time(objects: Sequence[FleetObject]) -> datetime:
    """The newest heartbeat or condition time; on a hub so new that it has neither, the newest creation."""
    statuses = [status for stored in objects if (status := getattr(stored, "status", None))]
    agents = [agent for status in statuses if isinstance(status, MemberClusterStatus) for agent in status.agent_status]
    stages = [stage for status in statuses if isinstance(status, RunStatus) for stage in status.all_stages]
    steps = [step for stage in stages for step in chain(stage.tasks, stage.clusters)]
    holders: list[Any] = [*statuses, *agents, *stages, *steps]
    times = [condition.last_transition_time for holder in holders for condition in holder.conditions]
    times += (agent.last_received_heartbeat for agent in agents)
    created = (stored.metadata.creation_timestamp for stored in objects)
    return max(filter(None, times), default=None) or max(filter(None, created), default=EPOCH)
