"""Finds the manifests and settings from which a status commit was made."""

from reconciler.adapters.git.commit_tree import CommitTree
from reconciler.adapters.status import trailers
from reconciler.adapters.status.layout import PROVENANCE
from reconciler.analysis.status.documents import Provenance, Status
from reconciler.model.findings import CannotRun
from reconciler.operations.audit.facts import Difference
from reconciler.operations.audit.replay import Replay
from reconciler.operations.audit.status_commits import StatusCommit
from reconciler.operations.audit.trail import Trail

_FETCH = "check out the manifests' branch with its whole history, and pull"


class Sources:
    """Claims that have to be taken on trust are added to `notes`."""

    def __init__(self, trail: Trail, commit: StatusCommit, tree: CommitTree, notes: list[str]):
        self._trail, self._repository = trail, trail.repository
        self._commit, self._tree, self._notes = commit, tree, notes

    def find(self, provenance: Provenance, status: Status, *, masked_less: bool) -> Replay | list[Difference]:
        """Beside the manifests, the commit's own tree. On a status branch, or after a rebase, the commit it names."""
        trail, commit = self._trail, self._commit
        claimed = {} if trailers.contradiction(commit.trailers, provenance) else commit.trailers
        named = provenance.source_commit or claimed.get(trailers.SOURCE)
        source = self._repository.resolve(named) if named else None
        if not provenance.status_branch and (not trail.config.status_branch or self._is_checked_out(commit.id)):
            own, moved = self._replay(commit.id, provenance), source and self._differs(source)
            if not own.wrong_inputs(status, masked_less=masked_less and not moved):
                if named and not source:
                    self._notes.append("the source commit that it names is not in this clone, as after a rebase")
                if source and moved and self._replay(source, provenance).wrong_inputs(status):
                    text = f"the trailer {trailers.SOURCE} names a commit with other manifests or settings"
                    return [Difference(f"{trail.folder}/{PROVENANCE}", text)]
                return own
            self._notes.append("the manifests or settings in this commit are not those that it claims to be made from")
        if source is None:
            raise CannotRun(
                f"its source commit {named} is not in this clone" if named else "it names no source", _FETCH
            )
        replay = self._replay(source, provenance)
        if wrong := replay.wrong_inputs(status, masked_less=masked_less):
            return wrong
        # Whoever can push any branch could give it the manifests or settings that suit a false verdict.
        if not self._is_checked_out(source):
            raise CannotRun(f"its source commit {source[:12]} is not in the history of HEAD", _FETCH)
        return replay

    def remark_if_older(self, provenance: Provenance, earlier: Provenance | None) -> None:
        """Planning from yesterday's manifests would hide what today's break."""
        was, now = earlier.source_commit if earlier else None, provenance.source_commit
        if was and now and earlier and earlier.manifests_digest != provenance.manifests_digest:
            commits = self._repository.resolve(now), self._repository.resolve(was)
            if commits[0] and commits[1] and self._repository.is_ancestor(commits[0], commits[1]):
                self._notes.append(f"its source commit {now[:12]} is older than that of the status before it")

    def _replay(self, source: str, provenance: Provenance) -> Replay:
        return Replay(self._trail, self._commit, self._tree, source, provenance)

    def _is_checked_out(self, commit: str) -> bool:
        """Whether it is on the manifests' branch, here or, if this one lags, as it was fetched."""
        tips = map(self._repository.resolve, ("HEAD", f"refs/remotes/{self._trail.config.remote}/HEAD"))
        return any(tip and self._repository.is_ancestor(commit, tip) for tip in tips)

    def _differs(self, source: str) -> bool:
        """Whether the commit differs from its source in more than the status and the export."""
        ours = (self._trail.folder + "/", self._trail.config.paths.hub + "/")
        differing = self._tree.blobs.items() ^ self._repository.tree(source).blobs.items()
        return not all(path.startswith(ours) for path, _ in differing)
