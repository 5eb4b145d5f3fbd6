"""Which of git's commits a snapshot has. Order counts before clocks, and where they disagree it is open."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from reconciler.api.hub import EPOCH, Hub
from reconciler.api.masked_values import MaskableSnapshot
from reconciler.api.meta import Json, Key, Ref
from reconciler.api.overrides import Override
from reconciler.api.placements import Placement
from reconciler.api.runs import Run
from reconciler.api.scalars import parse_integer
from reconciler.api.snapshots import ResourceSnapshot
from reconciler.api.versions import HubRules
from reconciler.model.prior_state import GitHistory

# An applier may take this long to bring a commit to the hub.
_APPLIER_LAG = timedelta(minutes=15)


class Lacks(NamedTuple):
    """How many of the newest commits a snapshot lacks."""

    at_least: int
    at_most: int


def families(hub: Hub) -> dict[Key, list[MaskableSnapshot]]:
    """The snapshots of each placement and override, oldest first."""
    found: dict[Key, list[MaskableSnapshot]] = {
        Placement.key_for(ref): list(family) for ref, family in hub.resource_snapshots.items() if family
    }
    for snapshot in hub.override_snapshots.values():
        found.setdefault(Override.key_for(snapshot.override), []).append(snapshot)
    return {owner: sorted(family, key=lambda other: parse_integer(other.index) or 0) for owner, family in found.items()}


class Timeline:
    """Git's objects over time. A position is the number of commits that are undone; 0 is today."""

    def __init__(self, history: GitHistory, hub: Hub, git: Callable[[], Mapping[Key, Json]], rules: HubRules):
        self.history, self.hub, self.rules, self._git = history, hub, rules, git
        # For each object, the positions from which it was otherwise, and how.
        self.changes: dict[Key, list[tuple[int, Json | None]]] = {}
        for position, commit in enumerate(history.commits, 1):
            for key, body in commit.before.items():
                self.changes.setdefault(key, []).append((position, body))
        # All that any snapshot may lack.
        self.whole = Lacks(sum(commit.follows_export for commit in history.commits), len(history.commits))

    @cached_property
    def git(self) -> Mapping[Key, Json]:
        return self._git()

    def lacks(self, snapshot: MaskableSnapshot) -> Lacks:
        cut = snapshot.metadata.creation_timestamp or EPOCH
        least = most = self.commits_after(cut)
        # Any other snapshot is cut because a change has arrived.
        if isinstance(snapshot, ResourceSnapshot) and self._is_cut_by_run(snapshot):
            after_run = self._commits_after_run(snapshot)
            least = least if after_run is None else min(least, after_run)
            most = self.commits_after(cut - _APPLIER_LAG) if after_run is None else after_run
        return Lacks(max(least, self.whole.at_least), max(most, self.whole.at_least))

    def reaches(self, lacks: Lacks) -> bool:
        """Whether the history goes back as far as the snapshot."""
        return self.history.is_complete or lacks.at_most < len(self.history.commits)

    def versions(self, key: Key, lacks: Lacks) -> list[Json]:
        """What git had of an object over these positions, newest first. If nothing, the nearest that it had."""
        had = [(position, body) for position, body in ((0, self.git.get(key)), *self.changes.get(key, ())) if body]
        first = [body for position, body in had if position <= lacks.at_least][-1:]
        return first + [body for position, body in had if lacks.at_least < position <= lacks.at_most]

    def is_committed(self, key: Key) -> bool:
        """False for an object that only the work tree has ever had, as in a file that git ignores."""
        return self.changes.get(key) != [(1, None)] or self.history.commits[0].time is not None

    def commits_after(self, time: datetime) -> int:
        later = (n for n, commit in enumerate(self.history.commits, 1) if commit.time is None or commit.time > time)
        return max(later, default=0)

    def _is_cut_by_run(self, snapshot: ResourceSnapshot) -> bool:
        placement = self.hub.placements.get(snapshot.placement)
        return self.rules.runs_cut_resource_snapshots and placement is not None and placement.is_external

    def _commits_after_run(self, snapshot: ResourceSnapshot) -> int | None:
        """After the one that brought the run which cut the snapshot. None if that run is not known."""
        cut = snapshot.metadata.creation_timestamp or EPOCH
        runs = self._unpinned_runs.get((snapshot.placement, snapshot.index), ())
        run = min(runs, key=lambda run: run.metadata.creation_timestamp or EPOCH, default=None)
        if run is None or (run.metadata.creation_timestamp or EPOCH) > cut:
            return None
        if run.key not in self.changes and run.key not in self.git:
            return None
        position, before = self.changes.get(run.key, [(0, self.git.get(run.key))])[-1]
        return position - 1 if before is None else len(self.history.commits)

    @cached_property
    def _unpinned_runs(self) -> dict[tuple[Ref, str], list[Run]]:
        found: dict[tuple[Ref, str], list[Run]] = {}
        for run in self.hub.runs.values():
            if not run.spec.resource_snapshot_index:
                found.setdefault((run.placement, run.snapshot_index(run.status)), []).append(run)
        return found
