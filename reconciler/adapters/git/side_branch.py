"""A branch of our own beside the record, for what passes share between clones. It has no history in common with others.

It is a branch because a plain clone and the forges' checkouts fetch no other kind of ref.
"""

import random
import time
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import quote

from reconciler.adapters.git import committing
from reconciler.adapters.git.remote import PushRefused, Remote
from reconciler.adapters.git.repository import RefMoved, Repository
from reconciler.model.findings import CannotRun
from reconciler.model.settings import Config

TRACE_BRANCH, OUTBOX_BRANCH = "reconciler-seen", "reconciler-outbox"
SIDE_BRANCHES = (TRACE_BRANCH, OUTBOX_BRANCH)
_ATTEMPTS = 5

Result = TypeVar("Result")


class SideBranch:
    """The branch on the remote, or without one the local branch. Writing needs the lock of a pass."""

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

    def retrying(self, update: Callable[[], Result], refresh: Callable[[], None]) -> Result:
        """The result of `update`, which writes the branch. If others come first, it runs again after `refresh`."""
        for attempt in range(_ATTEMPTS):
            if attempt:
                time.sleep(random.uniform(0.02, 0.1) * attempt)
                refresh()
            try:
                return update()
            except (RefMoved, PushRefused) as error:
                # A rival that holds the ref's lock on the server looks like a refusal.
                cause = str(error) or f"others kept moving {self._name}"
        raise CannotRun(cause)

    def write(self, changes: committing.FileChanges, message: str, after: str | None, *, anew: bool = False) -> None:
        """Adds a commit. Raises RefMoved if the branch has left `after`, or PushRefused.

        `anew` keeps the files and drops the history, by deleting the branch first, if the remote allows that.
        """
        repository, remote = self._repository, self._remote
        tree = committing.write_tree(repository, after, changes)
        parent = None if after and anew and (remote is None or remote.delete(self._name)) else after
        commit = committing.commit_tree(repository, tree, parent, f"{message} [skip ci]\n", self._config.commit)
        if remote:
            remote.push(commit, self._name, parent)
        else:
            committing.move_ref(repository, self.local, after, commit)
        committing.tidy(repository)


def file_for(folder: str, branch: str | None) -> str:
    """The path on a side branch that belongs to a folder of a branch."""
    return f"{folder}/{quote(branch or 'HEAD', safe='')}.json"
