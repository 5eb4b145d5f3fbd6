"""What git had before, as far as it can matter to a plan."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from reconciler.api.meta import Json, Key
from reconciler.model.manifests import Owner

# The objects that were otherwise at an earlier point, as they were then. None for one that was not there.
Earlier = Mapping[Key, Json | None]


@dataclass(frozen=True)
class Commit:
    # When it reached the branch. None for uncommitted work.
    time: datetime | None
    before: Earlier
    # It came after the export was committed, so no snapshot has it, whatever the clocks say.
    follows_export: bool = False


@dataclass(frozen=True)
class History:
    # The branch's own commits, newest first. A merge stands for all that it brought.
    commits: tuple[Commit, ...] = ()
    # False if older commits may matter and were not read, as in a shallow clone.
    is_complete: bool = False
    # The manifests of which the status was recorded. None if their commit is not at hand.
    recorded: Earlier | None = None
    # The last owner of the objects that an applier object had.
    owners: Mapping[Key, Owner] = field(default_factory=dict)
