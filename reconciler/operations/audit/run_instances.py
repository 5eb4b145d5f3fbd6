"""The runs that the versions of the status files tell of. A name that was used again has several."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from reconciler.adapters.git.log import Commit, FileChange
from reconciler.adapters.status.codec import Damaged, decode, decode_events, split_timeline
from reconciler.analysis.status.documents import Event, RunRecord

_COMING_AND_GOING = ("created", "gone-from-hub", "back-on-hub")


@dataclass
class RunInstance:
    """One run under a name, told from its namesakes by its uid."""

    # The last one from before the hub lost the run: what follows that is a plan for a new run.
    record: RunRecord
    first_commit: Commit
    uid: str = ""
    # Each with the commit that first recorded it.
    events: list[tuple[Event, Commit]] = field(default_factory=list)
    removed: bool = False

    def update(self, record: RunRecord) -> None:
        if record.on_hub or not self.uid:
            self.record = record


class RunInstances:
    """Collects them from the versions of run files, oldest first. In `afresh` the timelines may start again."""

    def __init__(self, afresh: str | None) -> None:
        self._afresh = afresh
        self.faults: list[str] = []
        self._files: dict[str, _File] = {}

    def add(self, change: FileChange, data: bytes | None) -> None:
        file = self._files.get(change.path) or self._files.setdefault(change.path, _File(change.path, self.faults))
        if change.commit.id == self._afresh:
            file.forget_timeline()
        try:
            file.take(change.commit, data) if data is not None else file.delete(change.commit)
        except Damaged:
            self.faults.append(f"{change.path} is damaged in commit {change.commit.id[:12]}; that version is left out")

    def all(self) -> list[RunInstance]:
        for file in self._files.values():
            file.settle()
        return [instance for file in self._files.values() for instance in file.instances]


class _File:
    """One run file through its versions. Of the thousands that only append events, just the end is parsed."""

    def __init__(self, path: str, faults: list[str]):
        self.path, self.faults = path, faults
        self.instances: list[RunInstance] = []
        self._current: RunInstance | None = None
        self._timeline = b""
        self._unparsed: bytes | None = None

    def take(self, commit: Commit, data: bytes) -> None:
        timeline = split_timeline(data)
        if self._current and timeline and timeline == self._timeline:
            self._unparsed = data
            return
        appended = self._timeline and timeline.startswith(self._timeline)
        events = decode_events(timeline[len(self._timeline) :]) if appended else None
        if self._current and events is not None and not any(event.event in _COMING_AND_GOING for event in events):
            self._current.events += ((event, commit) for event in events)
            self._unparsed = data
        else:
            record = decode(data, RunRecord, self.path)
            self.settle()
            self._take_record(commit, record)
        self._timeline = timeline

    def delete(self, commit: Commit) -> None:
        self.settle()
        if self._current:
            self._current.events.append((Event("removed"), commit))
            self._current.removed = True
        self._current = None

    def forget_timeline(self) -> None:
        self._timeline = b""

    def settle(self) -> None:
        data, self._unparsed = self._unparsed, None
        if data is not None and self._current:
            try:
                self._current.update(decode(data, RunRecord, self.path))
            except Damaged:
                self.faults.append(f"a late version of {self.path} is damaged; the verdict shown is an earlier one's")

    def _take_record(self, commit: Commit, record: RunRecord) -> None:
        uid, current = record.timeline_uid, self._current
        instance = next((known for known in self.instances if uid and known.uid == uid), None)
        if instance is None and current and not current.uid:
            instance = current
        if instance is None:
            instance = RunInstance(record, commit)
            self.instances.append(instance)
        if instance is current and not self._goes_on(instance, record):
            self.faults.append(f"commit {commit.id[:12]} rewrites the timeline in {self.path}; run `reconciler verify`")
        instance.events += ((event, commit) for event in _not_yet_in(instance, record.timeline))
        instance.uid, instance.removed, self._current = uid or instance.uid, False, instance
        instance.update(record)

    def _goes_on(self, instance: RunInstance, record: RunRecord) -> bool:
        known = decode_events(self._timeline)
        known = instance.record.timeline if known is None else known
        return record.timeline[: len(known)] == known


def _not_yet_in(instance: RunInstance, timeline: Iterable[Event]) -> list[Event]:
    left = Counter(event for event, _ in instance.events)
    new = []
    for event in timeline:
        left[event] -= 1
        if left[event] < 0:
            new.append(event)
    return new
