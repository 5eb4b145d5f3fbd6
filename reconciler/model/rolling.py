"""A rolling update in words, which findings and views share."""

from reconciler.model.members import Health, Obstacle, Rollout, Wave
from reconciler.model.words import count, join_truncated

_AILMENTS = {
    Health.NOT_WRITTEN: "has no up-to-date Works",
    Health.NOT_APPLIED: "fails to apply",
    Health.NOT_AVAILABLE: "is not available",
    Health.SILENT: "is not connected",
}


def clusters_in(wave: Wave) -> tuple[str, ...]:
    return tuple(sorted((*wave.added, *wave.updated, *wave.removed)))


def summary(rollout: Rollout) -> str:
    """How many waves of how many clusters, and how it ends."""
    stall, sizes = rollout.stall, [len(clusters_in(wave)) for wave in rollout.waves]
    if stall and not sizes:
        return f"cannot start, with {count(len(stall.waiting), 'cluster')} waiting: {why_stalled(rollout)}"
    if not sizes:
        return "nothing to roll out" + f", and {unready(rollout)}" * bool(rollout.unready)
    pace = f"{count(len(sizes), 'wave')} of {'up to ' * (len(set(sizes)) > 1)}{count(max(sizes), 'cluster')}"
    if stall:
        return f"halts after {pace}, with {count(len(stall.waiting), 'cluster')} waiting: {why_stalled(rollout)}"
    if rollout.unready:
        return f"{pace}; it reaches them all, but {unready(rollout)}"
    delivers = any(wave.added or wave.updated for wave in rollout.waves)
    return f"{pace}; it finishes if each becomes available" if delivers else pace


def unready(rollout: Rollout) -> str:
    return join_truncated([f"{cluster} {_AILMENTS[health]}" for cluster, health in rollout.unready.items()], 3)


def why_stalled(rollout: Rollout) -> str:
    stall, limits = rollout.stall, rollout.limits
    assert stall is not None
    assert limits is not None
    match stall.obstacle:
        case Obstacle.ASLEEP:
            return "nothing wakes the rollout controller"
        case Obstacle.FAULT:
            return "the hub cannot pick the overrides, or read the snapshot"
        case Obstacle.NO_ROOM:
            return "maxUnavailable and maxSurge are both 0"
        case Obstacle.NONE_UNAVAILABLE:
            return "maxUnavailable is 0, and an update counts as unavailable"
        case Obstacle.SHORT:
            cause = f"it has {limits.picked} of {limits.target} clusters"
        case Obstacle.UNREADY:
            cause = unready(rollout) or "too few clusters are ready"
    return f"{cause}, which uses up maxUnavailable ({limits.max_unavailable})"
