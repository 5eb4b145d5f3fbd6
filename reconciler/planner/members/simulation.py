"""Some placements' bindings and members while rollouts work on them."""

from collections.abc import Collection, Iterable, Mapping
from typing import Protocol

from reconciler.api.meta import Key, Ref
from reconciler.api.placements import ApplyStrategy
from reconciler.model.members import Delivery, Health, Stamp
from reconciler.planner.members.applier import Applier, Member, Placed


class Controller(Protocol):
    def step(self) -> bool:
        """Takes one wave. False if it can take none now."""

    def notice(self, cluster: str) -> None:
        """The health of its placement's binding has changed."""


class Simulation:
    def __init__(
        self,
        members: Mapping[str, Member],
        bound: dict[Ref, dict[str, Stamp]],
        applier: Applier,
        silent: Collection[str],
        gone: Collection[str],
    ):
        """`silent` members apply nothing. Those that are `gone` from the fleet keep what they have."""
        self.members = dict(members)
        # What the bindings with content list, by placement and cluster.
        self.bound = bound
        self._applier, self._silent, self._gone = applier, silent, gone
        self._controllers: list[tuple[Ref, Controller]] = []
        # Clusters that are alike go through the same states, so each transition is worked out once.
        self._transitions: dict[tuple[object, ...], tuple[Member, set[Ref]]] = {}

    def health(self, placement: Ref, cluster: str) -> Health:
        member = self.members.get(cluster)
        return member.health(placement) if member else Health.UNBOUND

    def placed(self, placement: Ref, cluster: str) -> Placed | None:
        member = self.members.get(cluster)
        return member.placed.get(placement) if member else None

    def send(self, placement: Ref, cluster: str, delivery: Delivery, strategy: ApplyStrategy, cause: Key) -> None:
        """Binds the cluster to the delivery's names. The Works follow if those are new, and can be written."""
        self.bound[placement][cluster] = delivery.stamp
        old = self.placed(placement, cluster)
        if delivery.fault:
            kept = old.delivery if old else Delivery(Stamp(""))
            self._change(placement, cluster, Placed(kept, strategy, Health.NOT_WRITTEN), cause)
        elif old is None or old.delivery.stamp != delivery.stamp or old.ailment is Health.NOT_WRITTEN:
            kept = old.delivery if old and old.delivery.stamp == delivery.stamp else delivery
            self._change(placement, cluster, Placed(kept, strategy), cause)
        else:
            self.set_strategy(placement, cluster, strategy, cause)

    def set_strategy(self, placement: Ref, cluster: str, strategy: ApplyStrategy, cause: Key) -> None:
        if (old := self.placed(placement, cluster)) and old.strategy != strategy:
            ailment = old.ailment if old.ailment is Health.NOT_WRITTEN else None
            self._change(placement, cluster, Placed(old.delivery, strategy, ailment), cause)

    def remove(self, placement: Ref, cluster: str, cause: Key) -> None:
        self.bound[placement].pop(cluster, None)
        if self.placed(placement, cluster):
            self._change(placement, cluster, None, cause)

    def settle(self, controllers: Iterable[tuple[Ref, Controller]]) -> None:
        """Lets them take turns until none can do more."""
        self._controllers = list(controllers)
        while sum(controller.step() for _, controller in self._controllers):
            pass
        self._controllers = []

    def _change(self, placement: Ref, cluster: str, placed: Placed | None, cause: Key) -> None:
        before, is_deaf = self.members[cluster], cluster in self._silent or cluster in self._gone
        transition = before, placement, placed, cause, is_deaf
        if (known := self._transitions.get(transition)) is None:
            if is_deaf:
                after = _unheard(before, placement, placed)
            else:
                after = self._applier.receive(before, placement, placed, cause)
            moved = {ref for ref in (placement, *after.placed) if after.health(ref) is not before.health(ref)}
            known = self._transitions[transition] = after, moved
        self.members[cluster], moved = known
        for ref, controller in self._controllers if moved else ():
            if ref in moved:
                controller.notice(cluster)


def _unheard(member: Member, placement: Ref, placed: Placed | None) -> Member:
    shares = dict(member.placed)
    old = shares.pop(placement, None)
    if placed:
        shares[placement] = Placed(old.delivery if old else Delivery(Stamp("")), placed.strategy, Health.SILENT)
    return Member(shares, member.objects, member.failures, member.losses)
