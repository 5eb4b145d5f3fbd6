"""Topology spread: what picking one more cluster does to the balance between domains."""

from collections.abc import Collection

from reconciler.api.policy import Policy
from reconciler.project.scheduler.fleet import Fleet

# A cluster's value for each constraint's label. Clusters with the same values fare the same.
Domains = tuple[str | None, ...]

_PENALTY = -1000


class Spread:
    def __init__(self, policy: Policy, held: Collection[str], fleet: Fleet):
        self._constraints = policy.topology_spread_constraints or ()
        self._fleet = fleet
        self._counts = [
            {domain: len(members.intersection(held)) for domain, members in fleet.domains(each.topology_key).items()}
            for each in self._constraints
        ]
        self._effects = self._weigh()

    def domains(self, cluster: str) -> Domains:
        labels = self._fleet.clusters[cluster].labels
        return tuple([labels.get(each.topology_key) for each in self._constraints])

    def add(self, cluster: str) -> None:
        for counts, domain in zip(self._counts, self.domains(cluster), strict=True):
            if domain is not None:
                counts[domain] += 1
        self._effects = self._weigh()

    def judge(self, domains: Domains) -> int | str:
        """The score of a candidate in these domains, or the hub's reason to refuse it."""
        total = 0
        for domain, counts, effects in zip(domains, self._counts, self._effects, strict=True):
            if domain is not None:
                effect = effects[counts[domain]]
                if isinstance(effect, str):
                    return effect
                total += effect
        return total

    def _weigh(self) -> list[dict[int, int | str]]:
        """For each constraint, a candidate's score or refusal by the count of its domain."""
        weighed = []
        for constraint, counts in zip(self._constraints, self._counts, strict=True):
            ordered, limit = sorted(counts.values()), constraint.max_skew or 1
            effects: dict[int, int | str] = {}
            for count in set(ordered):
                change = 1 if count == ordered[-1] else -1 if count < ordered[1] else 0
                if ordered[-1] - ordered[0] + change <= limit:
                    effects[count] = -change
                elif constraint.when_unsatisfiable == "ScheduleAnyway":
                    effects[count] = _PENALTY
                else:
                    key = constraint.topology_key
                    effects[count] = f'violated doNotSchedule topology spread constraint "{key}" (max skew {limit})'
            weighed.append(effects)
        return weighed
