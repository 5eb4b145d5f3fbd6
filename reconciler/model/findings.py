"""What we tell the user, and the two ways in which work stops."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from reconciler.api.meta import Key
from reconciler.model.harm import Allowance, Harm
from reconciler.model.words import count

FieldPath = tuple[str | int, ...]


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"

    @property
    def rank(self) -> int:
        """0 for the gravest."""
        return list(Severity).index(self)


class Position(NamedTuple):
    """A place in a file, which is named from the repository with `/`. Lines and columns count from 1; 0 is unknown."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return ":".join(str(part) for part in self if part)


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    message: str
    hint: str = ""
    at: Position | None = None
    # The object that suffers, which need not be the one at `at`: a relabel aborts a run.
    object: Key | None = None
    # What it does that cannot be undone.
    harms: frozenset[Harm] = frozenset()

    @property
    def allowance(self) -> Allowance | None:
        """What a change must say to mean its harm. None if it has none."""
        return Allowance(self.code, str(self.object.ref)) if self.harms and self.object else None


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The findings, gravest first, without repeats, and independent of where in the files the objects stand."""
    return tuple(
        sorted(
            set(findings),
            key=lambda found: (
                found.severity.rank,
                found.object or (),
                found.code,
                found.message,
                found.at or (),
                found.hint,
            ),
        )
    )


def any_at_least(findings: Iterable[Finding], threshold: Severity) -> bool:
    return any(finding.severity.rank <= threshold.rank for finding in findings)


def tally(findings: Iterable[Finding], least: Severity = Severity.NOTE) -> str:
    """Such as " (1 error, 2 warnings)", to end a line with. Empty if no finding is that grave."""
    numbers = Counter(finding.severity for finding in findings if finding.severity.rank <= least.rank)
    parts = [count(numbers[severity], severity) for severity in Severity if numbers[severity]]
    return f" ({', '.join(parts)})" if parts else ""


class HubFault(Exception):
    """A step that fails on the hub, with the object and the field to blame."""

    def __init__(self, code: str, message: str, hint: str = "", culprit: Key | None = None, path: FieldPath = ()):
        super().__init__(message)
        self.code, self.message, self.hint, self.culprit, self.path = code, message, hint, culprit, path


class CannotRun(Exception):
    """The command cannot do its job: exit code 3, with the cause and the fix and no traceback."""

    def __init__(self, message: str, hint: str = "", at: Position | None = None):
        super().__init__(f"{at}: {message}" if at else message)
        self.message, self.hint, self.at = message, hint, at
