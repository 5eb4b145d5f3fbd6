"""The commits that `verify` must look at: all that change the status, and all that claim to be ours."""

from dataclasses import dataclass

from reconciler.adapters.status import trailers
from reconciler.adapters.status.layout import PROVENANCE
from reconciler.operations.audit.trail import Trail


@dataclass(frozen=True)
class StatusCommit:
    id: str
    # The commit whose status this one should follow from. None for the first.
    parent: str | None
    subject: str
    author: str
    # Ours only.
    trailers: dict[str, str]
    is_merge: bool


def status_commits(trail: Trail, revisions: str) -> list[StatusCommit]:
    headers = trail.log.headers(revisions)
    changing = set(trail.log.changing(trail.folder, revisions, discarded=True))
    # Another hub may keep its record in another folder of the branch.
    of_any_hub = set(trail.log.changing_any(PROVENANCE, revisions))
    found = []
    for commit, parents, lines in headers:
        claimed = trailers.parse(lines)
        parent = parents[0] if parents else None
        if trail.move and trail.move.carried_over and commit.id == trail.move.first:
            parent = trail.move.last
        if len(parents) > 1:
            parent = _overruled_parent(trail, commit.id, parents) if commit.id in changing else None
            if parent is None:
                continue
        if commit.id in changing or (claimed and commit.id not in of_any_hub):
            found.append(StatusCommit(commit.id, parent, commit.subject, commit.author, claimed, len(parents) > 1))
    return found


def _overruled_parent(trail: Trail, merge: str, parents: list[str]) -> str | None:
    """A parent with a status of its own that the merge does not keep. None for a merge that loses nothing."""
    repository, folder = trail.repository, trail.folder
    merged, base = repository.object_id(merge, folder), repository.object_id(repository.merge_base(*parents), folder)
    sides = {parent: repository.object_id(parent, folder) for parent in parents}
    overruled = (parent for parent, side in sides.items() if side not in (merged, base))
    return next(overruled, None if merged in sides.values() else parents[0])
