"""The commits that `verify` must look at: all that change the status, and all that claim to be ours."""

from dataclasses import dataclass

from reconciler.adapters.git.log import log, pathspec
from reconciler.adapters.git.repository import GitFailed
from reconciler.adapters.status import trailers
from reconciler.adapters.status.layout import PROVENANCE
from reconciler.model.findings import CannotRun
from reconciler.operations.audit.trail import Trail

_OURS = (trailers.VERSION, trailers.SOURCE, trailers.CHECKSUM)


@dataclass(frozen=True)
class StatusCommit:
    id: str
    # The commit whose status this one should follow from. None for the first.
    parent: str | None
    subject: str
    author: str
    # Ours only. The values of a repeated trailer are joined.
    trailers: dict[str, str]
    is_merge: bool


def status_commits(trail: Trail, revisions: str) -> list[StatusCommit]:
    repository = trail.repository
    where = pathspec(repository, trail.folder)
    header = "--format=%H%x00%P%x00%s%x00%an <%ae>%x00%(trailers:only,unfold)"
    try:
        fields = log(repository, "-z", header, "--end-of-options", revisions, "--").split("\0")[:-1]
    except GitFailed:
        raise CannotRun(f"{revisions} is no range of commits here", "write one as for git log, such as A..B") from None
    # Without --full-history git would pass over a branch whose changes a merge threw away.
    changing = set(repository.text("rev-list", "--full-history", "--end-of-options", revisions, "--", where).split())
    # Another hub may keep its record in another folder of the branch.
    any_hub = repository.text(
        "rev-list", "--full-history", "--end-of-options", revisions, "--", f":(glob)**/{PROVENANCE}"
    )
    of_other_hubs = set(any_hub.split()) - changing

    found = []
    for first in range(0, len(fields), 5):
        commit, parent_ids, subject, author, lines = fields[first : first + 5]
        claimed: dict[str, str] = {}
        for name, _, value in (line.partition(": ") for line in lines.splitlines()):
            if name.title() in _OURS:
                claimed[name.title()] = f"{claimed.get(name.title(), '')} {value}".strip()
        parents = parent_ids.split()
        parent = parents[0] if parents else None
        if trail.move and trail.move.carried_over and commit == trail.move.first:
            parent = trail.move.last
        if len(parents) > 1:
            parent = _overruled_parent(trail, commit, parents) if commit in changing else None
            if parent is None:
                continue
        if commit in changing or (claimed and commit not in of_other_hubs):
            found.append(StatusCommit(commit, parent, subject, author, claimed, len(parents) > 1))
    return found


def _overruled_parent(trail: Trail, merge: str, parents: list[str]) -> str | None:
    """A parent with a status of its own that the merge does not keep. None for a merge that loses nothing."""
    repository = trail.repository

    def status(commit: str | None) -> str | None:
        path = f"{commit}:{repository.prefix}{trail.folder}"
        return repository.ask("rev-parse", "--verify", "--quiet", path) if commit else None

    merged, base = status(merge), status(repository.ask("merge-base", "--octopus", *parents))
    sides = {parent: status(parent) for parent in parents}
    overruled = (parent for parent, side in sides.items() if side not in (merged, base))
    return next(overruled, None if merged in sides.values() else parents[0])
