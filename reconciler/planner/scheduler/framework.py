"""The scheduling cycles of PickAll, PickFixed and PickN, repeated until the scheduler rests."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from reconciler.api import names
from reconciler.api.placements import Placement
from reconciler.api.policy import PICK_FIXED, PICK_N, Policy
from reconciler.api.snapshots import BOUND, SCHEDULED, Binding, Decision, PolicySnapshot, Score
from reconciler.model.findings import HubFault
from reconciler.planner.scheduler import decisions
from reconciler.planner.scheduler.bindings import BindingSet, classify_bindings
from reconciler.planner.scheduler.fleet import Fleet
from reconciler.planner.scheduler.plugins import FilterResult, Ranking, run_filters


@dataclass(frozen=True)
class Scheduling:
    """A placement's policy snapshot and bindings once the scheduler rests."""

    snapshot: PolicySnapshot
    # In name order. The tuple that was given, if none changed.
    bindings: tuple[Binding, ...]
    # The cycle aborts. What it had done to bindings until then stays done, and it writes no status.
    fault: HubFault | None
    # The cluster properties on which the result depends.
    properties_read: frozenset[str]


def schedule(snapshot: PolicySnapshot, bindings: tuple[Binding, ...], fleet: Fleet) -> Scheduling:
    """The result of `RunSchedulingCycleFor`, repeated for as long as the hub would requeue it."""
    cycles = _Cycles(snapshot, classify_bindings(snapshot, bindings, fleet), fleet)
    fault = None
    try:
        snapshot = {PICK_FIXED: cycles.pick_fixed, PICK_N: cycles.pick_n}.get(snapshot.policy.type, cycles.pick_all)()
    except HubFault as cause:
        placement = Placement.key_for(snapshot.placement)
        message = f"the scheduler gives up on {placement}: {cause.message}"
        fault = HubFault(cause.code, message, cause.hint, placement, cause.path)
    return Scheduling(snapshot, cycles.bindings.result(), fault, cycles.properties_read)


@dataclass
class _Cycles:
    """One placement's scheduling cycles. Each way to pick returns the snapshot with its last status."""

    snapshot: PolicySnapshot
    bindings: BindingSet
    fleet: Fleet
    properties_read: frozenset[str] = frozenset()

    def pick_all(self) -> PolicySnapshot:
        filtered, kept = self._filter(), self._kept()
        new = sorted(filtered.passed - self.bindings.held())
        bound = self.bindings.bind([decisions.picked(name, Score(0, 0)) for name in new])
        return self._finish(bound + kept, self._refused(filtered, {}), wanted=0)

    def pick_fixed(self) -> PolicySnapshot:
        named = self.snapshot.policy.cluster_names
        if not named:
            return self.snapshot
        refusals = [(name, decisions.refusal_of_named(name, self.fleet)) for name in named]
        valid = [decisions.picked(name, None) for name, refusal in refusals if refusal is None]
        # The hub lists the clusters that are not eligible before those that it does not know.
        refusals.sort(key=lambda entry: entry[0] not in self.fleet.names)
        held = self.bindings.held()
        self.bindings.bind([decision for decision in valid if decision.cluster_name not in held], one_each=True)
        listed = (*valid, *(refusal for _, refusal in refusals if refusal))
        return decisions.with_status(self.snapshot, listed, len(valid), len(valid) == len(named), self.fleet.now)

    def pick_n(self) -> PolicySnapshot:
        wanted = decisions.annotated_number(self.snapshot, names.NUMBER_OF_CLUSTERS)
        surplus = len(self.bindings.active) - wanted
        if surplus > 0 or (surplus == 0 and self.bindings.obsolete):
            return self._finish(self.bindings.downscale(surplus), (), wanted)
        if surplus == 0:
            return self._finish(self.bindings.in_state(BOUND) + self.bindings.in_state(SCHEDULED), (), wanted)
        return self._pick_more(self.snapshot.policy, wanted)

    def _pick_more(self, policy: Policy, wanted: int) -> PolicySnapshot:
        filtered = self._filter()
        sorters = (preferred.preference.property_sorter for preferred in policy.preferences)
        self.properties_read |= {sorter.name for sorter in sorters if sorter}
        ranking = Ranking(policy, filtered.passed, self.bindings.held(), self.fleet)
        while True:
            short = wanted - len(self.bindings.active)
            obsolete = {binding.spec.target_cluster for binding in self.bindings.obsolete}
            # With spread the hub picks one cluster, counts the domains again and starts another cycle.
            one_by_one = bool(policy.topology_spread_constraints)
            picks = ranking.best(obsolete) if one_by_one else ranking.ranked(obsolete)[:short]
            bound = self.bindings.bind([decisions.picked(rank.cluster, rank.score) for rank in picks])
            if not (one_by_one and short > 1 and len(bound) == 1):
                break
            ranking.take(picks[0])
        outscored = [decisions.outscored(rank.cluster, rank.score) for rank in ranking.ranked(obsolete)[len(picks) :]]
        unbalanced = ranking.refusals()
        new = {binding.name for binding in bound}
        kept = [binding for binding in self._kept() if binding.name not in new]
        return self._finish(bound + kept, chain(outscored, self._refused(filtered, unbalanced)), wanted)

    def _filter(self) -> FilterResult:
        terms = self.snapshot.policy.required_terms
        self.properties_read |= {expression.name for term in terms for expression in term.property_expressions}
        return run_filters(self.snapshot, self.fleet)

    def _kept(self) -> list[Binding]:
        return self.bindings.in_state(SCHEDULED) + self.bindings.in_state(BOUND)

    def _refused(self, filtered: FilterResult, unbalanced: dict[str, str]) -> Iterator[Decision]:
        for name in self.fleet.clusters:
            why = unbalanced.get(name) if name in filtered.passed else filtered.refusal(name)
            if why:
                yield decisions.filtered(name, why)

    def _finish(self, held: list[Binding], unselected: Iterable[Decision], wanted: int) -> PolicySnapshot:
        listed = decisions.as_stored(list(map(decisions.held_by, held)), unselected)
        return decisions.with_status(self.snapshot, listed, len(held), len(held) >= wanted, self.fleet.now)
