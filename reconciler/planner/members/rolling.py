"""The rollout controller: a rolling update, wave by wave."""

import math
from collections.abc import Iterable
from itertools import islice

from reconciler.api.placements import Placement, RollingUpdate
from reconciler.api.policy import PICK_ALL, PICK_N
from reconciler.api.scalars import parse_integer
from reconciler.model.members import Health, Limits, Obstacle, Stall, Wave
from reconciler.planner.members.goals import Goal
from reconciler.planner.members.simulation import Simulation
from reconciler.planner.members.today import defaulted

_DEFAULT_LIMIT = "25%"


def limits_of(placement: Placement, picked: int) -> Limits:
    policy, strategy = placement.policy, placement.spec.strategy
    target = picked
    if policy.type != PICK_ALL:
        target = policy.number_of_clusters or 0 if policy.type == PICK_N else len(policy.cluster_names or ())
    given = (strategy and strategy.rolling_update) or RollingUpdate()
    return Limits(target, picked, _scaled(given.max_unavailable, target), _scaled(given.max_surge, target))


def _scaled(amount: int | str | None, target: int) -> int:
    """A percentage rounds up. The hub reads other text, even "2", as zero."""
    amount = _DEFAULT_LIMIT if amount is None else amount
    if isinstance(amount, int):
        return amount
    return math.ceil((parse_integer(amount[:-1]) or 0) * target / 100) if amount.endswith("%") else 0


class RollingUpdateController:
    """`pickBindingsToRoll`, once for each time that the members have come to rest."""

    def __init__(self, simulation: Simulation, goal: Goal, is_awake: bool, waves: list[Wave], *, is_unhindered: bool):
        """It adds to `waves`. An unhindered one ignores its limits, and needs no waking."""
        self._simulation, self._goal, self._is_unhindered = simulation, goal, is_unhindered
        self._ref, self._key = goal.placement.ref, goal.placement.key
        self._strategy = defaulted(goal.placement.apply_strategy)
        self._is_awake = is_awake or goal.wakes or is_unhindered
        self._waves = waves
        self.limits = limits_of(goal.placement, sum(binding.is_selected for binding in goal.bindings))
        bound, self._stamps = simulation.bound[self._ref], goal.stamps or {}
        # Ordered sets of clusters.
        self._to_add: dict[str, None] = {}
        self._to_update: dict[str, None] = {}
        self._to_remove: dict[str, None] = {}
        for binding in goal.bindings:
            cluster = binding.spec.target_cluster
            if not binding.is_selected:
                if cluster in bound and not binding.deleting:
                    self._to_remove[cluster] = None
            elif cluster not in bound:
                self._to_add[cluster] = None
            elif bound[cluster] != self._stamps.get(cluster):
                self._to_update[cluster] = None
        self._by_health: dict[Health, set[str]] = {health: set() for health in Health}
        self._failed = [clusters for health, clusters in self._by_health.items() if health.has_failed]
        # While its Works take a new apply strategy, a binding reports ApplyInProgress, which counts as a failure.
        self._reapplying: set[str] = set()
        for cluster in list(bound):
            placed = simulation.placed(self._ref, cluster)
            is_new = placed and placed.strategy != self._strategy and self._strategy.type != "ReportDiff"
            if is_new and not goal.snapshot_is_late:
                self._reapplying.add(cluster)
            # A new apply strategy reaches all bindings at once, outside the limits.
            simulation.set_strategy(self._ref, cluster, self._strategy, self._key)
            self._by_health[simulation.health(self._ref, cluster)].add(cluster)

    def notice(self, cluster: str) -> None:
        self._is_awake = True
        for clusters in self._by_health.values():
            clusters.discard(cluster)
        self._by_health[self._simulation.health(self._ref, cluster)].add(cluster)

    def step(self) -> bool:
        if not self._is_awake or self._goal.stamps is None:
            return False
        wave = self._hurried_wave() or self._next_wave()
        if not any(wave):
            return False
        self._waves.append(wave)
        for cluster in wave.removed:
            del self._to_remove[cluster]
            self._simulation.remove(self._ref, cluster, self._key)
        for waiting, clusters in ((self._to_update, wave.updated), (self._to_add, wave.added)):
            for cluster in clusters:
                del waiting[cluster]
                if stamp := self._stamps.get(cluster):
                    delivery = self._goal.generator.write(self._goal.snapshot, stamp, cluster)
                    self._simulation.send(self._ref, cluster, delivery, self._strategy, self._key)
        return True

    def _hurried_wave(self) -> Wave | None:
        """The updates that a new apply strategy lets past the limits."""
        hurried, self._reapplying = tuple(sorted(self._to_update.keys() & self._reapplying)), set()
        return Wave(updated=hurried, repaired=hurried) if hurried else None

    def _next_wave(self) -> Wave:
        if self._is_unhindered:
            return Wave(tuple(self._to_add), tuple(self._to_update), tuple(self._to_remove))
        target, _, max_unavailable, max_surge = self.limits
        applying = len(self._by_health[Health.READY])
        room = applying + len(self._by_health[Health.DIFF_REPORTED]) - (target - max_unavailable)
        repaired = {cluster for clusters in self._failed for cluster in self._to_update.keys() & clusters}
        removed = _first(self._to_remove, room)
        updated = _first((cluster for cluster in self._to_update if cluster not in repaired), room - len(removed))
        added = _first(self._to_add, target + max_surge - applying)
        return Wave(added, (*sorted(repaired), *updated), removed, tuple(sorted(repaired)))

    @property
    def is_awake(self) -> bool:
        """The controller stops looking once nothing is left."""
        return self._is_awake and bool(self._to_add or self._to_update or self._to_remove)

    @property
    def stall(self) -> Stall | None:
        waiting = tuple(sorted((*self._to_add, *self._to_update, *self._to_remove)))
        return Stall(self._obstacle(), waiting, self.unready) if waiting else None

    @property
    def unready(self) -> dict[str, Health]:
        failed = (
            (cluster, health) for health, them in self._by_health.items() if health.has_failed for cluster in them
        )
        return dict(sorted(failed))

    def _obstacle(self) -> Obstacle:
        target, picked, max_unavailable, max_surge = self.limits
        if self._goal.stamps is None:
            return Obstacle.FAULT
        if not self._is_awake:
            return Obstacle.ASLEEP
        if self._to_add and not (max_unavailable or max_surge):
            return Obstacle.NO_ROOM
        if target - picked >= max(max_unavailable, 1):
            return Obstacle.SHORT
        return Obstacle.NONE_UNAVAILABLE if self._to_update and not max_unavailable else Obstacle.UNREADY


def _first(clusters: Iterable[str], number: int) -> tuple[str, ...]:
    return tuple(islice(clusters, max(number, 0)))
