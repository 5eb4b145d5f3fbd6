"""What the records of runs and of placements share."""

from collections.abc import Iterable

from reconciler.analysis.status.documents import ConditionRecord, FindingRecord
from reconciler.api.meta import Condition
from reconciler.model.findings import Finding


def record_conditions(
    conditions: Iterable[Condition], old: Iterable[ConditionRecord], *, timed: bool
) -> tuple[ConditionRecord, ...]:
    """The records, each with its old time until its status or reason moves. Only `timed` ones get a new one."""
    since = {(condition.type, condition.status, condition.reason): condition.since for condition in old}
    return tuple(
        ConditionRecord(*facts, since.get(facts) or (condition.last_transition_time if timed else None))
        for condition in conditions
        for facts in [(condition.type, condition.status, condition.reason)]
    )


def record_findings(findings: Iterable[Finding], *, name_objects: bool = False) -> tuple[FindingRecord, ...]:
    records = {
        FindingRecord(
            finding.code,
            finding.severity,
            str(finding.object) if finding.object and name_objects else "",
            finding.at.file if finding.at and not finding.object else "",
            finding.message,
            finding.hint,
        )
        for finding in findings
    }
    return tuple(sorted(records, key=lambda f: (f.severity.rank, f.object, f.code, f.file, f.message, f.hint)))
