"""A branch of our own beside the record, for what passes share between clones. It has no history in common with others.

It is a branch because a plain clone and the forges' checkouts fetch no other kind of ref.
"""

from reconciler.adapters.git import committing
from reconciler.adapters.git.checkout import move_ref
from reconciler.adapters.git.remote import Remote
from reconciler.adapters.git.repository import Repository
from reconciler.model.findings import CannotRun
from reconciler.model.settings import Config

TRACE_BRANCH, OUTBOX_BRANCH = "reconciler-seen", "reconciler-outbox"
SIDE_BRANCHES = (TRACE_BRANCH, OUTBOX_BRANCH)


class SideBranch:
    """With a remote it is the branch there, and otherwise the local one. Writing needs the lock of a pass."""

    def __init__(self, repository: Repository, config: Config, name: str, remote: Remote | None):
        if config.status_branch == name:
            raise CannotRun(f"reconciler keeps the branch {name} for itself", "name another status branch")
        self._repository, self._config, self._name, self._remote = repository, config, name, remote
        self.local, self.tracking = f"refs/heads/{name}", f"refs/remotes/{config.remote}/{name}"
        self.ref = self.tracking if remote else self.local

    @property
    def tip(self) -> str | None:
        return self._repository.resolve(self.ref)

    def fetch(self) -> None:
        if self._remote:
            self._remote.mirror(self._name)

    def write(self, changes: committing.Changes, message: str, after: str | None, *, anew: bool = False) -> None:
        """Raises Overtaken if the branch has left `after`, or PushRefused.

        `anew` keeps the files and drops the history, by deleting the branch first, if the remote allows that.
        """
        repository, remote = self._repository, self._remote
        tree = committing.write_tree(repository, after, changes)
        parent = None if after and anew and (remote is None or remote.delete(self._name)) else after
        commit = committing.commit_tree(repository, tree, parent, f"{message} [skip ci]\n", self._config.commit)
        if remote:
            remote.push(commit, self._name, parent)
        else:
            move_ref(repository, self.local, after, commit)
        committing.tidy(repository)
