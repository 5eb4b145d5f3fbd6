"""What the formats that CI systems read have in common."""

import hashlib
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator

from reconciler.model.escaping import printable
from reconciler.model.findings import Finding, Position

# Code scanning and code quality drop a finding that has no file.
_ANYWHERE = Position("reconciler.yaml", 1)


def place(finding: Finding, prefix: str) -> Position:
    """The finding's line, counted from 1, in a file named from the root of the git repository."""
    at = finding.at or _ANYWHERE
    return Position(posixpath.normpath(posixpath.join(prefix, at.file)), at.line or 1, at.column)


def sentence(finding: Finding, separator: str = "\n") -> str:
    return printable(finding.message) + (f"{separator}Fix: {printable(finding.hint)}" if finding.hint else "")


def fingerprinted(findings: Iterable[Finding], prefix: str) -> Iterator[tuple[Finding, str]]:
    """Each gets its own, which outlives a moved line and a reworded message."""
    seen: Counter[str] = Counter()
    for finding in findings:
        identity = ascii((finding.code, str(finding.object), place(finding, prefix).file))
        seen[identity] += 1
        yield finding, hashlib.sha256(f"{identity}{seen[identity]}".encode()).hexdigest()[:32]
