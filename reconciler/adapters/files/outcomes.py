"""The parts from which the manifests of a tree are put together."""

from collections.abc import Sequence

from reconciler.model.codes import finding
from reconciler.model.findings import Finding, Position
from reconciler.model.manifests import Manifests


def unreadable(code: str, message: str, hint: str, at: Position) -> Manifests:
    return Manifests(findings=(finding(code, message, hint, at),), unreadable=(at.file,))


def skipped(file: str, reason: str, *findings: Finding) -> Manifests:
    """The reason continues a sentence that starts with the file's name."""
    return Manifests(findings=findings, skipped=((file, reason),))


def combined(parts: Sequence[Manifests]) -> Manifests:
    return Manifests(
        documents=tuple(each for part in parts for each in part.documents),
        findings=tuple(dict.fromkeys(each for part in parts for each in part.findings)),
        unreadable=tuple(sorted({each for part in parts for each in part.unreadable})),
        skipped=tuple(sorted({each for part in parts for each in part.skipped})),
        sources=tuple(source for part in parts for source in part.sources),
    )
