"""The scheduler's plugins together: which clusters pass the filters, and how PickN ranks those."""

from collections.abc import Collection
from operator import itemgetter
from typing import NamedTuple

from reconciler.api.policy import Policy
from reconciler.api.snapshots import PolicySnapshot, Score
from reconciler.planner.scheduler.cluster_affinity import NO_AFFINITY, required_matches, term_scores
from reconciler.planner.scheduler.fleet import Fleet
from reconciler.planner.scheduler.topology_spread import Domains, TopologySpread, is_refused


class FilterResult(NamedTuple):
    """The clusters that pass the filters, and why the others do not."""

    passed: frozenset[str]
    matching_affinity: frozenset[str]
    # For each later filter, its reasons by cluster.
    refusals: tuple[dict[str, str], ...]

    def refusal(self, cluster: str) -> str | None:
        if cluster not in self.matching_affinity:
            return NO_AFFINITY
        return next((reasons[cluster] for reasons in self.refusals if cluster in reasons), None)


def run_filters(snapshot: PolicySnapshot, fleet: Fleet) -> FilterResult:
    """The result of `runFilterPlugins`: affinity, eligibility, namespace, then taints. Raises HubFault."""
    policy, namespace = snapshot.policy, snapshot.metadata.namespace
    matching = required_matches(policy.required_terms, fleet)
    refusals = (fleet.ineligible, fleet.lacking_namespace(namespace), fleet.untolerated(policy.tolerations or ()))
    return FilterResult(matching.difference(*refusals), matching, refusals)


class Rank(NamedTuple):
    """A candidate's place, as in `ClusterScore`.

    Fields are compared in order and never summed. The greatest wins, so a tie goes to the name that sorts last.
    """

    topology: int
    affinity: int
    has_obsolete_binding: bool
    cluster: str

    @property
    def score(self) -> Score:
        return Score(self.affinity, self.topology)


class Ranking:
    """The scored clusters that pass the filters and hold no active binding. Raises HubFault."""

    def __init__(self, policy: Policy, passed: frozenset[str], held: Collection[str], fleet: Fleet):
        candidates = passed.difference(held)
        terms = term_scores(policy, candidates, fleet)
        self._spread = TopologySpread(policy, held, fleet)
        # Best last. Spread moves a whole group alike, so a cycle need look only at the end of each.
        self._groups: dict[Domains, list[tuple[int, str]]] = {}
        for entry in sorted((sum(term.get(name, 0) for term in terms), name) for name in candidates):
            self._groups.setdefault(self._spread.domains(entry[1]), []).append(entry)

    def ranked(self, obsolete: Collection[str] = ()) -> list[Rank]:
        """The candidates, best first, without those that topology spread refuses."""
        ranks = (
            Rank(score, affinity, name in obsolete, name)
            for score, group in zip(self._spread.scores(self._groups), self._groups.values(), strict=True)
            if not is_refused(score)
            for affinity, name in group
        )
        return sorted(ranks, reverse=True)

    def best(self, obsolete: Collection[str]) -> list[Rank]:
        """The first of `ranked`, found without ranking the rest."""
        if obsolete or not self._groups:
            return self.ranked(obsolete)[:1]
        leaders = map(itemgetter(-1), self._groups.values())
        score, (affinity, name) = max(zip(self._spread.scores(self._groups), leaders, strict=True))
        return [] if is_refused(score) else [Rank(score, affinity, False, name)]

    def refusals(self) -> dict[str, str]:
        """The candidates that topology spread refuses, each with the hub's reason."""
        judged = ((self._spread.refusal(domains), group) for domains, group in self._groups.items())
        return {name: why for why, group in judged if why for _, name in group}

    def take(self, rank: Rank) -> None:
        domains = self._spread.domains(rank.cluster)
        self._groups[domains].remove((rank.affinity, rank.cluster))
        if not self._groups[domains]:
            del self._groups[domains]
        self._spread.add(rank.cluster)
