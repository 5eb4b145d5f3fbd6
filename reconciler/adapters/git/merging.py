"""What merging the work tree into a branch would make, worked out in git's objects."""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

from reconciler.adapters.files.tree_paths import SUFFIXES
from reconciler.adapters.git.commit_tree import LINK, SUBMODULE, CommitTree
from reconciler.adapters.git.repository import GitFailed, Repository, terminated
from reconciler.model.findings import CannotRun, Position

_DEEPEN = (
    "fetch the history: fetch-depth: 0 for actions/checkout, GIT_DEPTH: 0 on GitLab, fetchDepth: 0 on Azure, "
    "or git fetch --unshallow"
)
_NOBODY = {f"GIT_{role}_{part}": "reconciler" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


@dataclass
class Merge:
    """The trees of a merge. Paths are from the manifest repository; those outside it start with `../`."""

    repository: Repository
    base: CommitTree
    head_commit: str
    # HEAD with the uncommitted work.
    proposed: CommitTree
    merged: CommitTree
    uncommitted: tuple[str, ...]
    conflicts: tuple[str, ...]
    _line_maps: dict[str, dict[int, int]] = field(default_factory=dict)

    @cached_property
    def edited(self) -> frozenset[str]:
        """The files that merging changes."""
        return self._differing(self.base)

    def has_local_files(self, folder: str) -> bool:
        """Whether someone has put data files there by hand, and none that the change commits is still among them."""
        local = self.repository.uncommitted(folder, ignored=True, submodules=False)
        touched = (path for path in local if path.lower().endswith(SUFFIXES))
        committed = (path for path in self.merged.below(folder) if path in self.edited)
        return not all(map(self._is_as_checked_out, touched)) and not any(map(self._is_as_checked_out, committed))

    def _is_as_checked_out(self, path: str) -> bool:
        """Whether a file is as HEAD has it. Attributes can make `git status` show an edit in a fresh clone."""
        file, blob = self.repository.root / path, self._head.blobs.get(path)
        if blob is None or not os.path.lexists(file):
            return False
        if blob.mode in (LINK, SUBMODULE) or not file.is_file():
            return True
        data, name = file.read_bytes(), f"{self.head_commit}:{self.repository.prefix}{path}"
        return data == self._head.read(path) or data == self.repository.run("cat-file", "--filters", name)

    @cached_property
    def _head(self) -> CommitTree:
        return self.repository.tree(self.head_commit)

    def in_work_tree(self, at: Position) -> Position:
        """A line of the merge where the author has it, since the base may have moved it."""
        if not at.line or at.file not in self._moved_on or at.file not in self.proposed.blobs:
            return at
        if at.file not in self._line_maps:
            merged, own = (tree.read(at.file).splitlines() for tree in (self.merged, self.proposed))
            blocks = SequenceMatcher(None, merged, own).get_matching_blocks()
            self._line_maps[at.file] = {b.a + n: b.b + n for b in blocks for n in range(1, b.size + 1)}
        line = self._line_maps[at.file].get(at.line)
        return at._replace(line=line) if line else Position(at.file)

    @cached_property
    def _moved_on(self) -> frozenset[str]:
        return self._differing(self.proposed)

    def _differing(self, other: CommitTree) -> frozenset[str]:
        return frozenset(_relative(self.repository, path) for path in self.repository.diff(other.id, self.merged.id))


def find_base(repository: Repository, ref: str, remote: str) -> tuple[str, str]:
    """The base's name and commit. A CI job has the remote's branches and none of its own."""
    for name in (ref, f"{remote}/{ref.removeprefix('refs/heads/')}"):
        if commit := repository.resolve(name):
            return name, commit
    branch = ref.removeprefix("refs/heads/").removeprefix(f"{remote}/")
    fetch = f"git fetch {remote} {branch}:refs/remotes/{remote}/{branch}"
    if repository.is_shallow:
        raise CannotRun(f"this shallow clone does not have the base {ref}", f"{_DEEPEN}, then {fetch}")
    raise CannotRun(f"the base {ref} is no branch, tag or commit here", f"check the name, or run {fetch}")


@contextmanager
def merging(repository: Repository, base: str, left_out: Collection[str]) -> Iterator[Merge]:
    """The merge of the work tree, but for edits below `left_out`. Its trees can be read until the block ends."""
    head = repository.resolve("HEAD")
    if head is None:
        raise CannotRun("this branch has no commit yet", "commit first, or plan without --base")
    objects = (repository.top / repository.text("rev-parse", "--git-path", "objects")).resolve()
    with tempfile.TemporaryDirectory(prefix="reconciler-") as scratch:
        # New objects go to a store of their own, so that the repository stays as it is and may be read-only.
        Path(scratch, "objects/info").mkdir(parents=True)
        Path(scratch, "objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
        repository.close()
        try:
            with repository.git.custom_environment(GIT_OBJECT_DIRECTORY=f"{scratch}/objects"):
                uncommitted = tuple(repository.uncommitted("", excluding=left_out, submodules=False))
                proposed = _commit_work(repository, head, uncommitted, f"{scratch}/index") if uncommitted else head
                merged, conflicts = _merge(repository, base, proposed)
                old = repository.tree(base)
                trees = {id_: old.beside(id_) for id_ in (proposed, merged)}
                yield Merge(repository, old, head, trees[proposed], trees[merged], uncommitted, conflicts)
        finally:
            repository.close()


def _commit_work(repository: Repository, head: str, paths: tuple[str, ...], index: str) -> str:
    env = {"GIT_INDEX_FILE": index, **_NOBODY}
    # A split index would leave its shared half in the repository.
    whole = ("-c", "core.splitIndex=false")
    names = terminated(repository.prefix + path for path in paths)
    repository.run(*whole, "read-tree", head, env=env)
    repository.run(*whole, "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=names, env=env)
    tree = repository.text(*whole, "write-tree", env=env)
    parents = [part for parent in (head, repository.resolve("MERGE_HEAD")) if parent for part in ("-p", parent)]
    return repository.text("commit-tree", "--no-gpg-sign", "-m", "Uncommitted work", *parents, tree, env=env)


def _merge(repository: Repository, base: str, proposed: str) -> tuple[str, tuple[str, ...]]:
    ancestor = repository.merge_base(base, proposed)
    if ancestor == base:
        return proposed, ()
    if ancestor == proposed:
        return base, ()
    # A newer common ancestor may lie behind a cut between the two.
    cuts = repository.shallow_commits
    if cuts and (ancestor is None or cuts.intersection(repository.text("rev-list", f"{base}...{proposed}").split())):
        raise CannotRun("this shallow clone does not show where the branch left its base", _DEEPEN)
    if ancestor is None:
        raise CannotRun("this branch and the base have no history in common", "name the branch that it goes into")
    if repository.git.version_info < (2, 38):
        hint = "upgrade git, or merge the base into this branch first"
        raise CannotRun("the base has moved on, and merging without a checkout needs git 2.38", hint)
    try:
        output = repository.run("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", base, proposed)
    except GitFailed as error:
        # Exit code 1 with a tree means conflicts.
        if error.status != 1 or not error.stdout:
            raise
        output = error.stdout
    tree, *conflicts = os.fsdecode(output).rstrip("\0").split("\0")
    return tree, tuple(_relative(repository, path) for path in conflicts)


def _relative(repository: Repository, path: str) -> str:
    prefix = repository.prefix
    return path.removeprefix(prefix) if path.startswith(prefix) else "../" * prefix.count("/") + path
