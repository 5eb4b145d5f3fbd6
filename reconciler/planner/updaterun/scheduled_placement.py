"""What every pass of a run checks first: the placement, its latest policy snapshot and its bindings."""

from dataclasses import dataclass, field

from reconciler.api import names
from reconciler.api.hub import Hub
from reconciler.api.meta import Ref
from reconciler.api.placements import ApplyStrategy, Placement
from reconciler.api.policy import PICK_FIXED, PICK_N
from reconciler.api.scalars import parse_integer
from reconciler.api.snapshots import UNSCHEDULED, Binding, PolicySnapshot
from reconciler.api.versions import HubRules
from reconciler.model.findings import FieldPath, HubFault
from reconciler.model.words import count, join_truncated

STALE_BINDING = "binding-stale"
_POLICY = ("spec", "policy")
_DAMAGED = "edit the placement's policy, so that the hub makes a new snapshot"


@dataclass
class ScheduledPlacement:
    """A run's placement with its policy snapshot and bindings, as far as they can be had.

    The faults are in three lists because a run in flight makes its own comparisons between them.
    """

    placement: Placement | None = None
    apply_strategy: ApplyStrategy | None = None
    policy: PolicySnapshot | None = None
    # None under PickAll.
    wanted: int | None = None
    # False if a fault keeps us from knowing the run's clusters.
    has_clusters: bool = False
    selected: list[Binding] = field(default_factory=list)
    leaving: list[Binding] = field(default_factory=list)
    placement_faults: list[HubFault] = field(default_factory=list)
    policy_faults: list[HubFault] = field(default_factory=list)
    binding_faults: list[HubFault] = field(default_factory=list)

    @property
    def clusters(self) -> list[str]:
        return sorted({binding.spec.target_cluster for binding in self.selected})


def scheduled_placement(hub: Hub, ref: Ref, rules: HubRules) -> ScheduledPlacement:
    """What `validatePlacement`, `determinePolicySnapshot` and `collectScheduledClusters` find."""
    placement = hub.placements.get(ref)
    if placement is None:
        hint = "correct placementName, or add the placement in an earlier commit; both must be of one scope"
        missing, path = f"{Placement.key_for(ref)} does not exist", ("spec", "placementName")
        return ScheduledPlacement(placement_faults=[HubFault("placement-not-found", missing, hint, path=path)])
    scheduled = ScheduledPlacement(placement)
    if not placement.is_external:
        message = f"{placement.key} rolls out by itself, without stages"
        hint, path = "set its spec.strategy.type to External", ("spec", "strategy")
        scheduled.placement_faults.append(_fault(placement, "placement-not-external", message, hint, path))
    strategy = placement.apply_strategy
    if rules.apply_strategy_is_defaulted:
        scheduled.apply_strategy = (strategy or ApplyStrategy()).defaulted()
    elif strategy:
        scheduled.apply_strategy = strategy.as_stored()
    try:
        scheduled.policy = policy = _latest_policy_snapshot(hub, placement)
        scheduled.wanted = _cluster_count(placement, policy)
    except HubFault as fault:
        scheduled.policy_faults.append(fault)
        return scheduled
    if not policy.is_fully_scheduled:
        scheduled.policy_faults.append(not_fully_scheduled(placement, policy))
    _collect_bindings(scheduled, placement, policy, hub.bindings.get(ref, ()), rules)
    return scheduled


def _fault(placement: Placement, code: str, message: str, hint: str, path: FieldPath = _POLICY) -> HubFault:
    return HubFault(code, message, hint, placement.key, path)


def _latest_policy_snapshot(hub: Hub, placement: Placement) -> PolicySnapshot:
    latest = hub.latest_policy_snapshots(placement.ref)
    if not latest:
        message = f"{placement.key} has no policy snapshot"
        hint = "the hub makes one once the placement's resource selectors are valid"
        raise _fault(placement, "policy-snapshot-missing", message, hint, ("spec", "resourceSelectors"))
    if len(latest) > 1:
        message = f"policy snapshots {join_truncated([snapshot.name for snapshot in latest])} are all marked latest"
        raise _fault(placement, "policy-snapshot-ambiguous", message, f"remove {names.IS_LATEST} from the older ones")
    if not latest[0].index:
        raise _fault(placement, "policy-index-missing", f"{latest[0].key} has no label {names.POLICY_INDEX}", _DAMAGED)
    return latest[0]


def _cluster_count(placement: Placement, snapshot: PolicySnapshot) -> int | None:
    if snapshot.policy.type == PICK_FIXED:
        return len(snapshot.policy.cluster_names or ())
    if snapshot.policy.type != PICK_N:
        return None
    wanted = parse_integer(snapshot.metadata.annotations.get(names.NUMBER_OF_CLUSTERS, ""))
    if wanted is None or wanted < 0:
        message = f"{snapshot.key} has no usable annotation {names.NUMBER_OF_CLUSTERS}"
        raise _fault(placement, "cluster-count-invalid", message, _DAMAGED)
    return wanted


def not_fully_scheduled(placement: Placement, snapshot: PolicySnapshot) -> HubFault:
    policy, decisions = placement.policy, snapshot.status.decisions
    picked = sum(decision.selected for decision in decisions)
    refused = [decision.cluster_name for decision in decisions if not decision.selected]
    if policy.type == PICK_FIXED and refused:
        message = (
            f"{placement.key} names clusters that are unknown or not eligible: {join_truncated(refused, len(refused))}"
        )
        hint, field = "correct clusterNames, or wait until those clusters have joined", "clusterNames"
    elif policy.type == PICK_N and picked < (policy.number_of_clusters or 0):
        message = f"{placement.key} asks for {count(policy.number_of_clusters or 0, 'cluster')} and gets {picked}"
        hint = "lower numberOfClusters or relax the policy; `reconciler explain` says why a cluster is left out"
        field = "numberOfClusters"
    else:
        message = f"the scheduler has not finished with {placement.key}"
        hint, field = "see to the placement's own findings, or wait and export again", "placementType"
    return _fault(placement, "not-fully-scheduled", message, hint, (*_POLICY, field))


def no_bindings(placement: Placement) -> HubFault:
    hint = "change the policy so that it picks a cluster that has joined"
    return _fault(placement, "no-bindings", f"{placement.key} picks no cluster", hint)


def _collect_bindings(
    scheduled: ScheduledPlacement,
    placement: Placement,
    policy: PolicySnapshot,
    bindings: tuple[Binding, ...],
    rules: HubRules,
) -> None:
    faults = scheduled.binding_faults
    for binding in bindings:
        cluster, leaves = binding.spec.target_cluster, binding.spec.state == UNSCHEDULED
        is_latest = binding.spec.scheduling_policy_snapshot_name == policy.name
        (scheduled.leaving if leaves else scheduled.selected).append(binding)
        if not leaves and not is_latest:
            message = f"the binding of {cluster} still belongs to an older policy of {placement.key}"
            faults.append(_fault(placement, STALE_BINDING, message, "wait for the scheduler, and export again"))
        elif leaves and is_latest and not rules.unscheduled_latest_binding_is_deleted:
            message = f"{cluster} has left {placement.key} under its latest policy"
            faults.append(
                _fault(placement, "binding-state-invalid", message, f"{_DAMAGED}: hub {rules.tag} needs that")
            )
    scheduled.has_clusters = not any(fault.code == STALE_BINDING for fault in faults)
    if faults or scheduled.policy_faults:
        return
    if not bindings:
        faults.append(no_bindings(placement))
    elif scheduled.wanted not in (None, len(scheduled.selected)):
        message = f"{placement.key} has {count(len(scheduled.selected), 'binding')} where it needs {scheduled.wanted}"
        hint = "wait until the hub has finished adding or removing clusters, and export again"
        faults.append(_fault(placement, "binding-count-mismatch", message, hint))
