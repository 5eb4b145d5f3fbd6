"""The `topologyspreadconstraints` plugin: what one more pick does to the balance between domains."""

from collections.abc import Collection, Iterator
from itertools import repeat

from reconciler.api.policy import Policy, SpreadConstraint
from reconciler.planner.scheduler.fleet import Fleet

# A cluster's value for each constraint's label. Clusters with the same values fare the same.
Domains = tuple[str | None, ...]

# In the reason that the hub stores with a refusal, which has no other field to tell it by.
SPREAD_REFUSAL = "topology spread"

_PENALTY = -1000
# So low that a sum which includes it is below every real score.
_VETO = -(2**40)


def is_refused(score: int) -> bool:
    return score < _VETO // 2


class TopologySpread:
    def __init__(self, policy: Policy, held: Collection[str], fleet: Fleet):
        self._constraints = policy.topology_spread_constraints or ()
        self._fleet = fleet
        self._counts = [
            {
                domain: len(members.intersection(held))
                for domain, members in fleet.domains(constraint.topology_key).items()
            }
            for constraint in self._constraints
        ]
        self._points = list(map(_points, self._constraints, self._counts))

    def domains(self, cluster: str) -> Domains:
        labels = self._fleet.clusters[cluster].labels
        return tuple([labels.get(constraint.topology_key) for constraint in self._constraints])

    def add(self, cluster: str) -> None:
        for counts, domain in zip(self._counts, self.domains(cluster), strict=True):
            if domain is not None:
                counts[domain] += 1
        self._points = list(map(_points, self._constraints, self._counts))

    def scores(self, candidates: Collection[Domains]) -> Iterator[int]:
        """The score of each candidate. This runs once for every pick, so the loops are left to C."""
        values = zip(*candidates, strict=True)
        columns = (map(points.__getitem__, column) for points, column in zip(self._points, values, strict=False))
        return map(sum, zip(repeat(0, len(candidates)), *columns, strict=True))

    def refusal(self, domains: Domains) -> str | None:
        for constraint, points, domain in zip(self._constraints, self._points, domains, strict=True):
            if points[domain] == _VETO:
                key, limit = constraint.topology_key, constraint.max_skew or 1
                return f'violated doNotSchedule {SPREAD_REFUSAL} constraint "{key}" (max skew {limit})'
        return None


def _points(constraint: SpreadConstraint, counts: dict[str, int]) -> dict[str | None, int]:
    """What a candidate in each domain gets. One without the label gets nothing, and is never refused."""
    ordered = sorted(counts.values())
    violation = _PENALTY if constraint.when_unsatisfiable == "ScheduleAnyway" else _VETO
    by_count = {}
    for count in set(ordered):
        change = 1 if count == ordered[-1] else -1 if count < ordered[1] else 0
        by_count[count] = violation if ordered[-1] - ordered[0] + change > (constraint.max_skew or 1) else -change
    points: dict[str | None, int] = {domain: by_count[count] for domain, count in counts.items()}
    return points | {None: 0}
