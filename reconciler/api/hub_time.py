"""When an export from kubectl was taken, as far as its objects tell."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from reconciler.api.clusters import MemberCluster
from reconciler.api.hub import EPOCH
from reconciler.api.meta import Condition, FleetObject
from reconciler.api.runs import Run


def newest_time(objects: Sequence[FleetObject]) -> datetime:
    """The newest heartbeat or condition time; on a hub so new that it has neither, the newest creation."""
    conditions = [
        condition for each in objects if (status := getattr(each, "status", None)) for condition in status.conditions
    ]
    times = [condition.last_transition_time for condition in conditions]
    for each in objects:
        if isinstance(each, MemberCluster | Run):
            times.extend(_inner_times(each))
    created = (each.metadata.creation_timestamp for each in objects)
    return max(filter(None, times), default=None) or max(filter(None, created), default=EPOCH)


def _inner_times(each: MemberCluster | Run) -> Iterator[datetime | None]:
    if isinstance(each, MemberCluster):
        for agent in each.status.agent_status:
            yield agent.last_received_heartbeat
            yield from _times(agent.conditions)
        return
    for stage in filter(None, (*(each.status.stages_status or ()), each.status.deletion_stage_status)):
        yield from _times(stage.conditions)
        for task in stage.tasks:
            yield from _times(task.conditions)
        for cluster in stage.clusters:
            yield from _times(cluster.conditions)


def _times(conditions: Iterable[Condition]) -> list[datetime | None]:
    return [condition.last_transition_time for condition in conditions]
