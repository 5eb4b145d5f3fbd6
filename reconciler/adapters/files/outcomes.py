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
        documents=tuple(manifest for part in parts for manifest in part.documents),
        findings=tuple(dict.fromkeys(fault for part in parts for fault in part.findings)),
        unreadable=tuple(sorted({file for part in parts for file in part.unreadable})),
        skipped=tuple(sorted({skip for part in parts for skip in part.skipped})),
        sources=tuple(source for part in parts for source in part.sources),
    )
