"""Turns faults into findings that sit on the manifest line which causes them."""

from collections.abc import Iterable, Iterator
from typing import Any

from reconciler.api.meta import Key, to_wire
from reconciler.api.placements import Placement
from reconciler.api.runs import Run, RunStatus
from reconciler.judge.staging import ClusterFault, cluster_key, labels_read
from reconciler.model.codes import CODES
from reconciler.model.findings import FieldPath, Finding, HubFault, Position, Severity
from reconciler.model.words import some
from reconciler.project.projection import Projection


def finding(
    code: str, message: str, hint: str, at: Position | None, about: Key | None, severity: Severity | None = None
) -> Finding:
    """With the code's usual severity, unless the case is milder."""
    return Finding(code, severity or CODES[code].severity, message, hint, at, about)


def first_difference(old: Any, new: Any) -> FieldPath:
    """The path to the first value in `new` that differs."""
    if isinstance(old, dict) and isinstance(new, dict):
        pairs: Iterable[tuple[str | int, Any, Any]] = ((key, old.get(key), value) for key, value in new.items())
    elif isinstance(old, list) and isinstance(new, list):
        pairs = zip(range(len(new)), [*old, *[None] * len(new)], new, strict=False)
    else:
        return ()
    return next(((key, *first_difference(was, now)) for key, was, now in pairs if was != now), ())


class Blame:
    def __init__(self, projection: Projection):
        self._projection, self._admission = projection, projection.admission

    def at(self, fault: HubFault, otherwise: Key) -> Position | None:
        if fault.culprit is None:
            return self._admission.at(otherwise, *fault.path)
        return self.edit_in(fault.culprit, *fault.path) or self._admission.at(otherwise)

    def edit_in(self, key: Key, *path: str | int) -> Position | None:
        """The line of a field or, if this change edits something inside it, the line of that."""
        admitted = self._admission.fleet.get(key)
        if admitted and admitted.previous and admitted.stored is not admitted.previous:
            old, new = (_dig(to_wire(side), path) for side in (admitted.previous, admitted.stored))
            path += first_difference(old, new)
        return self._admission.at(key, *path)

    def change_to(self, cluster: str, run: Run, labels: set[str]) -> Position | None:
        """The line by which this change does something to a cluster of the run's, if there is one."""
        projection, key = self._projection, cluster_key(cluster)
        evicted = projection.evicted.get(run.placement, {})
        if cluster in evicted:
            return self._admission.at(evicted[cluster], "spec", "clusterName")
        change = projection.cluster_changes.get(cluster)
        if change is None:
            return None
        if change.old is None:
            return self._admission.at(key, "metadata", "name")
        if relabelled := [label for label in change.changed_labels() if label in labels]:
            return self._admission.at(key, "metadata", "labels", relabelled[0])
        return self.edit_in(key, "spec") if change.new and change.new.spec != change.old.spec else None

    def labels_of(self, run: Run, status: RunStatus) -> set[str]:
        """The cluster labels on which the run depends."""
        strategy, placement = status.staged_update_strategy_snapshot, self._projection.hub.placements.get(run.placement)
        return (labels_read(strategy) if strategy else set()) | (placement.policy.label_keys() if placement else set())

    def run_findings(
        self, run: Run, status: RunStatus, faults: list[HubFault], lead: str, severity: Severity | None
    ) -> Iterator[Finding]:
        """A cluster that this change touches gets a finding on its own line; the others are told of together."""
        labels = self.labels_of(run, status)
        alike: dict[tuple[str, str, str], list[ClusterFault]] = {}
        causes: dict[str, Position] = {}
        for fault in faults:
            if not isinstance(fault, ClusterFault):
                at = self.at(fault, run.key)
            elif at := self.change_to(fault.cluster, run, labels):
                causes.setdefault(fault.code, at)
            else:
                shifted = fault.after.startswith(" moved from position")
                alike.setdefault((fault.code, fault.before, "" if shifted else fault.after), []).append(fault)
                continue
            yield finding(fault.code, lead + fault.message, fault.hint, at, run.key, severity)
        for (code, before, after), group in alike.items():
            first = group[0]
            if not before and not after:
                # The clusters that make room for a relabelled one need no mention.
                if code in causes:
                    continue
                message = some([each.message for each in group], 4, "; ")
            else:
                message = before + ", ".join(each.cluster for each in group) + after
            yield finding(code, lead + message, first.hint, self._bystanders(first, run, labels), run.key, severity)

    def _bystanders(self, fault: ClusterFault, run: Run, labels: set[str]) -> Position | None:
        """For clusters that git does not change: the strategy, or whatever made the scheduler pick anew."""
        if fault.culprit and fault.culprit != cluster_key(fault.cluster):
            return self.at(fault, run.key)
        projection, placement = self._projection, Placement.key_for(run.placement)
        admitted = self._admission.fleet.get(placement)
        if admitted and admitted.stored is not admitted.previous:
            return self.edit_in(placement, "spec", "policy")
        touched = (*projection.evicted.get(run.placement, ()), *projection.cluster_changes)
        cause = next((at for name in touched if (at := self.change_to(name, run, labels))), None)
        unchanged = self._admission.at(cluster_key(fault.cluster), "metadata", "labels")
        return cause or unchanged or self._admission.at(run.key)


def _dig(value: Any, path: FieldPath) -> Any:
    for step in path:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value
