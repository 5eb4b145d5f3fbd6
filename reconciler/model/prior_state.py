"""What a plan needs to know of the status that was last recorded."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from reconciler.api.meta import Key, Ref
from reconciler.model.outline import Outline, Verdict

# The field names that git sets in an object, nested as there and without values. Plain JSON; empty for fleet objects.
Fields = dict[str, Any]
# The objects that git applies, and those that left git and that the hub still shows.
Inventory = Mapping[Key, Fields]


@dataclass(frozen=True)
class RecordedRun:
    """The like-named facts of the RunPlan that was recorded."""

    verdict: Verdict
    cause: str | None = None
    uid: str = ""
    outline: Outline | None = None
    plan_changes: tuple[str, ...] = ()
    unreviewed: tuple[str, ...] = ()
    finished: bool = False


@dataclass(frozen=True)
class PriorState:
    runs: Mapping[Ref, RecordedRun] = field(default_factory=dict)
    inventory: Inventory = field(default_factory=dict)
