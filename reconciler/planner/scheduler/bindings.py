"""One placement's bindings while the scheduler works on them."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import count
from typing import Any

from msgspec.structs import replace

from reconciler.api import names
from reconciler.api.meta import Meta
from reconciler.api.selectors import is_dns_label
from reconciler.api.snapshots import BOUND, SCHEDULED, UNSCHEDULED, Binding, BindingSpec, Decision, PolicySnapshot
from reconciler.model.findings import HubFault
from reconciler.planner.scheduler.fleet import Fleet


@dataclass
class BindingSet:
    """One placement's bindings by class, and the changes that the cycles have made to them."""

    snapshot: PolicySnapshot
    given: tuple[Binding, ...]
    now: datetime
    # Scheduled or Bound under this snapshot, and under an older one.
    active: list[Binding] = field(default_factory=list)
    obsolete: list[Binding] = field(default_factory=list)
    unscheduled: list[Binding] = field(default_factory=list)
    _written: dict[str, Binding] = field(default_factory=dict)

    def result(self) -> tuple[Binding, ...]:
        """All bindings in name order: the tuple that was given, if none changed."""
        if not self._written:
            return self.given
        merged = {binding.metadata.name: binding for binding in self.given} | self._written
        return tuple(merged[name] for name in sorted(merged))

    def held(self) -> set[str]:
        """The clusters that have an active binding."""
        return {binding.spec.target_cluster for binding in self.active}

    def in_state(self, state: str) -> list[Binding]:
        bindings = (binding for binding in self.active if binding.spec.state == state)
        return sorted(bindings, key=lambda binding: binding.metadata.name)

    def bind(self, picks: Sequence[Decision], *, one_each: bool = False) -> list[Binding]:
        """Binds the picked clusters and unschedules the other obsolete bindings. A fault changes nothing.

        Returns the created, the carried over and the revived. PickFixed reuses one old binding for each cluster;
        the other policies reuse all that it has.
        """
        picked = {decision.cluster_name: decision for decision in picks}
        reused = [binding for binding in (*self.obsolete, *self.unscheduled) if binding.spec.target_cluster in picked]
        if one_each:
            by_preference = sorted(reused, key=lambda binding: binding.spec.state != UNSCHEDULED)
            reused = list({binding.spec.target_cluster: binding for binding in by_preference}.values())
        renewed = [self._renewed(binding, picked[binding.spec.target_cluster]) for binding in reused]
        covered = {binding.spec.target_cluster for binding in reused}
        created = [self._created(decision) for decision in picks if decision.cluster_name not in covered]

        self.unscheduled = [binding for binding in self.unscheduled if binding.spec.target_cluster not in covered]
        self.unschedule(binding for binding in self.obsolete if binding.spec.target_cluster not in picked)
        self.obsolete = []
        bound = created + renewed
        self._written |= {binding.name: binding for binding in bound}
        self.active += bound
        return bound

    def downscale(self, surplus: int) -> list[Binding]:
        """Drops the obsolete bindings and the worst active ones, Scheduled before Bound. Returns the survivors."""
        self.unschedule(self.obsolete)
        survivors: list[Binding] = []
        for state in (SCHEDULED, BOUND):
            group = self.in_state(state)
            if surplus > 0:
                group.sort(key=stored_rank)
                self.unschedule(group[:surplus])
            survivors += group[max(surplus, 0) :]
            surplus -= len(group)
        self.active, self.obsolete = survivors, []
        return survivors

    def unschedule(self, bindings: Iterable[Binding]) -> None:
        for binding in bindings:
            marked = replace(binding.metadata, annotations={names.PREVIOUS_BINDING_STATE: binding.spec.state})
            self._written[binding.name] = _edited(replace(binding, metadata=marked), state=UNSCHEDULED)
            self.unscheduled.append(self._written[binding.name])

    def _renewed(self, binding: Binding, decision: Decision) -> Binding:
        state = binding.spec.state
        if state == UNSCHEDULED:
            state = binding.metadata.annotations.get(names.PREVIOUS_BINDING_STATE, "")
        if not state:
            raise HubFault(
                "binding-state-lost",
                f"{binding.key} must be revived but lacks the annotation {names.PREVIOUS_BINDING_STATE}",
                "annotate it on the hub with the state it had, Scheduled or Bound",
            )
        latest = self.snapshot.name
        return _edited(binding, state=state, scheduling_policy_snapshot_name=latest, cluster_decision=decision)

    def _created(self, decision: Decision) -> Binding:
        placement, cluster = self.snapshot.placement, decision.cluster_name
        stem = f"{placement.name[:26]}-{cluster[:27]}-"
        if not is_dns_label(stem + "0"):
            raise HubFault(
                "binding-name-invalid",
                f"the binding for cluster {cluster} would be named {stem}..., which is no DNS label",
                "use a placement name and cluster names without dots",
                path=("metadata", "name"),
            )
        # The hub's suffix is random. Ours is repeatable, and avoids the name of a binding that is being deleted.
        seeds = (f"{self.snapshot.name}/{cluster}/{attempt}".encode() for attempt in count())
        candidates = (f"{stem}{zlib.crc32(seed):08x}" for seed in seeds)
        name = next(candidate for candidate in candidates if candidate not in self._taken)
        labels = {names.PARENT_PLACEMENT: placement.name}
        return Binding(
            Meta(name, placement.namespace, generation=1, creation_timestamp=self.now, labels=labels),
            BindingSpec(SCHEDULED, cluster, self.snapshot.name, cluster_decision=decision),
        )

    @cached_property
    def _taken(self) -> set[str]:
        return {binding.metadata.name for binding in self.given}


def classify_bindings(snapshot: PolicySnapshot, bindings: tuple[Binding, ...], fleet: Fleet) -> BindingSet:
    """The bindings in the classes of `classifyBindings`, with those whose cluster has left unscheduled."""
    classes = BindingSet(snapshot, bindings, fleet.now)
    latest, staying = snapshot.name, fleet.staying
    for binding in bindings:
        spec = binding.spec
        if binding.metadata.deletion_timestamp is not None:
            continue
        if spec.state == UNSCHEDULED:
            classes.unscheduled.append(binding)
        elif spec.target_cluster not in staying:
            classes.unschedule([binding])
        elif spec.scheduling_policy_snapshot_name != latest:
            classes.obsolete.append(binding)
        else:
            classes.active.append(binding)
    return classes


def _edited(binding: Binding, **spec: Any) -> Binding:
    metadata = replace(binding.metadata, generation=binding.metadata.generation + 1)
    return replace(binding, metadata=metadata, spec=replace(binding.spec, **spec))


def stored_rank(binding: Binding) -> tuple[tuple[int, ...], str]:
    """The key of `sortByClusterScoreAndName`: the stored topology and affinity scores, if any, and the name."""
    decision = binding.spec.cluster_decision
    score = decision.cluster_score if decision else None
    return (score.priority_score or 0, score.affinity_score or 0) if score else (), binding.spec.target_cluster
