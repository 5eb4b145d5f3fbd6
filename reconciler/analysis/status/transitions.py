"""What happened between two statuses."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from reconciler.analysis.status.documents import Event, FindingRecord, PlacementRecord, RunRecord, Status
from reconciler.analysis.status.placements import NOT_SELECTED
from reconciler.analysis.status.wording import details, sentence
from reconciler.api.meta import FALSE, Key
from reconciler.api.placements import Placement
from reconciler.api.runs import Run
from reconciler.model.findings import Severity
from reconciler.model.words import count, join_truncated

_WAITS = {"approval-requested": "approval", "stuck": "stuck"}


@dataclass(frozen=True)
class Transition:
    # None for a finding about no run or placement.
    object: Key | None
    # A run's timeline event; a placement's KubeFleet event, "recorded", "clusters-changed", "content-changed" or
    # "held-up"; or "removed", "finding", "finding-resolved".
    event: str
    # A phrase that follows the object's name.
    text: str
    at: datetime | None = None
    stage: str = ""
    # False if it is already over, as a request that was approved before this pass saw it.
    current: bool = True

    def __str__(self) -> str:
        if self.object is None:
            return self.text
        return f"{'placement ' * self.object.kind.endswith('Placement')}{self.object.ref}: {self.text}"


def new_events(old: RunRecord | None, new: RunRecord) -> tuple[Event, ...]:
    known = old.timeline if old else ()
    return new.timeline[len(known) :] if new.timeline[: len(known)] == known else new.timeline


def transitions(old: Status, new: Status) -> tuple[Transition, ...]:
    found: list[Transition] = []
    for ref in sorted(old.runs.keys() | new.runs.keys()):
        found += _of_run(Run.key_for(ref), old.runs.get(ref), new.runs.get(ref))
    for ref in sorted(old.placements.keys() | new.placements.keys()):
        found += _of_placement(Placement.key_for(ref), old.placements.get(ref), new.placements.get(ref))
    return (*found, *_of_findings(None, old.fleet.findings, new.fleet.findings))


def _of_run(key: Key, old: RunRecord | None, new: RunRecord | None) -> Iterator[Transition]:
    if new is None:
        yield Transition(key, "removed", sentence(Event("removed")))
        return
    events = new_events(old, new)
    passed = {(entry.stage, entry.gate) for entry in events if entry.event == "approved"}
    for event in events:
        over = event.event in _WAITS and (new.finished or (event.stage, event.gate) in passed)
        text = ": ".join(filter(None, [sentence(event), details(event)]))
        yield Transition(key, event.event, text, event.at, event.stage, current=not over)
    yield from _of_findings(key, old.findings if old else (), new.findings)


def _of_placement(key: Key, old: PlacementRecord | None, new: PlacementRecord | None) -> Iterator[Transition]:
    if new is None:
        yield Transition(key, "removed", sentence(Event("removed")))
        return
    was, now = ({name for group in side.clusters for name in group.names} if side else set() for side in (old, new))
    if old is None:
        yield Transition(key, "recorded", f"recorded with {count(len(now), 'cluster')}")
    elif was != now:
        changes = (
            f"{verb} {join_truncated(sorted(names))}"
            for verb, names in (("gains", now - was), ("loses", was - now))
            if names
        )
        yield Transition(key, "clusters-changed", ", ".join(changes))
    if old and new.changed_in_git and new.changed_in_git != old.changed_in_git:
        yield Transition(key, "content-changed", f"git changes {join_truncated(new.changed_in_git, 3)}")
    for event in new.events:
        if old is None or event not in old.events:
            yield Transition(key, event.event, event.event, event.at)
    failing = next((condition for condition in new.conditions if condition.status == FALSE), None)
    if failing and (
        old is None or replace(failing, since=None) not in (replace(c, since=None) for c in old.conditions)
    ):
        groups = (g for g in new.clusters if g.status == FALSE and failing.type == new.kind + g.condition)
        names = sorted(name for group in groups if group.reason != NOT_SELECTED for name in group.names)
        text = failing.reason + (f" on {join_truncated(names, 2)}" if names else "")
        yield Transition(key, "held-up", text, failing.since)
    yield from _of_findings(key, old.findings if old else (), new.findings)


def _of_findings(
    key: Key | None, old: tuple[FindingRecord, ...], new: tuple[FindingRecord, ...]
) -> Iterator[Transition]:
    if old == new:
        return
    was, now = (
        dict.fromkeys(
            f"{finding.severity} {finding.code}" + (f" in {where}" if (where := finding.object or finding.file) else "")
            for finding in side
            if finding.severity != Severity.NOTE
        )
        for side in (old, new)
    )
    yield from (Transition(key, "finding", text) for text in now if text not in was)
    yield from (Transition(key, "finding-resolved", f"{text} is gone") for text in was if text not in now)
