"""The order in which PickN takes its candidates."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from reconciler.api.policy import Policy
from reconciler.api.snapshots import Score
from reconciler.project.scheduler.affinity import term_scores
from reconciler.project.scheduler.fleet import Fleet
from reconciler.project.scheduler.spread import Domains, Spread


class Rank(NamedTuple):
    """Compared field by field and never summed. The greatest wins, so a tie goes to the name that sorts last."""

    topology: int
    affinity: int
    has_obsolete_binding: bool
    cluster: str

    @property
    def score(self) -> Score:
        return Score(self.affinity, self.topology)


class Ranking:
    """The clusters that pass the filters and hold no active binding. Raises HubFault if they cannot be scored."""

    def __init__(self, policy: Policy, passed: frozenset[str], held: Collection[str], fleet: Fleet):
        candidates = passed.difference(held)
        terms = term_scores(policy, candidates, fleet)
        self.spread = Spread(policy, held, fleet)
        # Best last. Spread moves a whole group alike, so a cycle need look only at the end of each.
        self._groups: dict[Domains, list[tuple[int, str]]] = {}
        for entry in sorted((sum(term.get(name, 0) for term in terms), name) for name in candidates):
            self._groups.setdefault(self.spread.domains(entry[1]), []).append(entry)

    def ranked(self, obsolete: Collection[str] = ()) -> list[Rank]:
        """Best first, without the candidates that spread refuses."""
        ranks = (
            Rank(score, affinity, name in obsolete, name) for score, group in self._open() for affinity, name in group
        )
        return sorted(ranks, reverse=True)

    def best(self, obsolete: Collection[str]) -> list[Rank]:
        """The first of `ranked`, found without ranking the rest."""
        if obsolete:
            return self.ranked(obsolete)[:1]
        leader = max(((score, *group[-1]) for score, group in self._open()), default=None)
        return [Rank(leader[0], leader[1], False, leader[2])] if leader else []

    def refusals(self) -> dict[str, str]:
        judged = ((self.spread.judge(domains), group) for domains, group in self._groups.items())
        return {name: why for why, group in judged if isinstance(why, str) for _, name in group}

    def take(self, rank: Rank) -> None:
        self._groups[self.spread.domains(rank.cluster)].remove((rank.affinity, rank.cluster))
        self.spread.add(rank.cluster)

    def _open(self) -> Iterator[tuple[int, list[tuple[int, str]]]]:
        for domains, group in self._groups.items():
            if group and isinstance(score := self.spread.judge(domains), int):
                yield score, group
