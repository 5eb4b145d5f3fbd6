"""How much a run's gates hold it up."""

from typing import NamedTuple

from reconciler.api.scalars import parse_duration
from reconciler.api.versions import HubRules
from reconciler.model.outline import Outline, StageOutline


class Pace(NamedTuple):
    approvals: int
    # The sum of the timed waits, in nanoseconds. Approvals and updating come on top.
    waiting: int


def is_skipped(stage: StageOutline, rules: HubRules) -> bool:
    return not stage.clusters and rules.empty_stages_are_skipped


def pace_of(outline: Outline, rules: HubRules) -> Pace:
    gates = [gate for stage in outline.stages if not is_skipped(stage, rules) for gate in (*stage.before, *stage.after)]
    waits = (parse_duration(gate.removeprefix("wait ")) or 0 for gate in gates if gate != "approval")
    return Pace(gates.count("approval"), sum(max(wait, 0) for wait in waits))
