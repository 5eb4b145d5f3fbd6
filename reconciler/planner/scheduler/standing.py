"""Where every cluster stands with a policy, given the bindings as they are. Nothing is picked or dropped here."""

from collections.abc import Iterable

from reconciler.api import names
from reconciler.api.policy import PICK_FIXED, PICK_N
from reconciler.api.snapshots import Binding, Decision, PolicySnapshot
from reconciler.model.findings import HubFault
from reconciler.planner.scheduler import decisions
from reconciler.planner.scheduler.filters import Screening
from reconciler.planner.scheduler.fleet import Fleet
from reconciler.planner.scheduler.plugins import Ranking

_FULL = "the placement has all the clusters it asks for"


def standing(snapshot: PolicySnapshot, bindings: Iterable[Binding], fleet: Fleet) -> dict[str, Decision]:
    """A decision for each cluster. It is selected if it holds a binding, whatever the filters would say today."""
    held = {each.spec.target_cluster: decisions.held_by(each) for each in bindings if each.is_selected}
    try:
        others = _fixed(snapshot, fleet) if snapshot.policy.type == PICK_FIXED else _open(snapshot, held, fleet)
    except HubFault as fault:
        others = {name: Decision(name, False, f"scheduling aborts: {fault.message}") for name in fleet.clusters}
    return dict(sorted((others | held).items()))


def _fixed(snapshot: PolicySnapshot, fleet: Fleet) -> dict[str, Decision]:
    found = {name: Decision(name, False, "the policy's clusterNames do not list it") for name in fleet.clusters}
    for name in snapshot.policy.cluster_names or ():
        if name not in fleet.names:
            found[name] = decisions.named_but_missing(name)
        elif name in fleet.ineligible:
            found[name] = decisions.named_but_ineligible(name, fleet.ineligible[name])
        else:
            found[name] = _waiting(name)
    return found


def _open(snapshot: PolicySnapshot, held: dict[str, Decision], fleet: Fleet) -> dict[str, Decision]:
    screening = Screening(snapshot.policy, snapshot.metadata.namespace, fleet)
    found = {
        name: decisions.filtered(name, why) if (why := screening.refusal(name)) else _waiting(name)
        for name in fleet.clusters
        if name not in held
    }
    if snapshot.policy.type == PICK_N:
        ranking = Ranking(snapshot.policy, screening.passed, held, fleet)
        satisfied = len(held) >= decisions.annotated_number(snapshot, names.NUMBER_OF_CLUSTERS)
        for name, why in ranking.refusals().items():
            full = Decision(name, False, f"{_FULL}, and one more here would have {why}")
            found[name] = full if satisfied else decisions.filtered(name, why)
        for rank in ranking.ranked():
            reason = f"it qualifies, but {_FULL}" if satisfied else found[rank.cluster].reason
            found[rank.cluster] = Decision(rank.cluster, False, reason, rank.score)
    return found


def _waiting(cluster: str) -> Decision:
    return Decision(cluster, False, "it qualifies, but the scheduler has not run since it began to")
