"""What the records of runs and of placements share."""

from collections.abc import Iterable

from reconciler.analysis.status.documents import ConditionRecord, FindingRecord
from reconciler.api.meta import Condition
from reconciler.model.findings import Finding


def record_conditions(
    conditions: Iterable[Condition], old: Iterable[ConditionRecord], *, timed: bool
) -> tuple[ConditionRecord, ...]:
    """The records, each with its old time until its status or reason moves. Only `timed` ones get a new one."""
    since = {(each.type, each.status, each.reason): each.since for each in old}
    return tuple(
        ConditionRecord(*facts, since.get(facts) or (each.last_transition_time if timed else None))
        for each in conditions
        for facts in [(each.type, each.status, each.reason)]
    )


def record_findings(findings: Iterable[Finding], *, name_objects: bool = False) -> tuple[FindingRecord, ...]:
    records = {
        FindingRecord(
            each.code,
            each.severity,
            str(each.object) if each.object and name_objects else "",
            each.at.file if each.at and not each.object else "",
            each.message,
            each.hint,
        )
        for each in findings
    }
    return tuple(sorted(records, key=lambda f: (f.severity.rank, f.object, f.code, f.file, f.message, f.hint)))
