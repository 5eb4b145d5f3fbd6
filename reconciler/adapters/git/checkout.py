"""Moves a branch to a status commit, and with it the index and the files, if the branch is checked out.

Whatever needs disk space is prepared first. Then a journal names the move, and the branch, the index and the files
follow by renames. If the process dies among those, the next pass finishes them.
"""

import os
import shlex
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from reconciler.adapters.git.commit_tree import BlobChange
from reconciler.adapters.git.committing import move_ref, set_entries
from reconciler.adapters.git.locks import index_lock, remove_abandoned_index_lock, scratch
from reconciler.adapters.git.repository import GitFailed, RefMoved, Repository, terminated
from reconciler.adapters.git.state_files import load, save
from reconciler.model.findings import CannotRun
from reconciler.model.words import join_truncated

_JOURNAL = "reconciler-move.json"
_PARTIAL = ".reconciler-partial"
_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}


def work_tree_of(repository: Repository, branch: str) -> Repository | None:
    """The work tree in which a branch is checked out."""
    for record in repository.text("worktree", "list", "--porcelain").split("\n\n"):
        lines = record.split("\n")
        top = Path(lines[0].removeprefix("worktree "))
        if f"branch refs/heads/{branch}" in lines and top.is_dir():
            holder = Repository.open(top)
            holder.prefix = repository.prefix
            return holder
    return None


def check_untouched(repository: Repository, folders: Sequence[str]) -> None:
    for name, operation in _UNDER_WAY.items():
        if (repository.git_dir / name).exists():
            raise CannotRun(f"a git {operation} is under way in {repository.top}", "finish or abort it first")
    if edited := repository.uncommitted(*folders):
        raise _edited(edited, repository)


def move_checked_out(repository: Repository, old: str, new: str) -> None:
    changes = repository.diff(old, new)
    with index_lock(repository), scratch(repository) as staging:
        if repository.resolve("HEAD") != old:
            raise RefMoved
        # `git status` overlooks files that are ignored or assumed unchanged.
        if edited := _edited_files(repository, changes):
            raise _edited([path.removeprefix(repository.prefix) for path in edited], repository)
        _prepare(repository, changes, staging)
        save(repository.git_dir / _JOURNAL, (old, new))
        move_ref(repository, "HEAD", old, new)
        _install(repository, changes, staging)


def is_half_moved(repository: Repository) -> bool:
    return (repository.git_dir / _JOURNAL).exists()


def finish_move(repository: Repository) -> None:
    """Completes the move of a pass that died, but for the files that someone has touched since."""
    remove_abandoned_index_lock(repository)
    move = load(repository.git_dir / _JOURNAL, tuple[str, str])
    if move is None or repository.resolve("HEAD") == move[0]:
        # The journal stays: a git that outlived its pass may still be about to move the branch.
        return
    with index_lock(repository), scratch(repository) as staging:
        changes = {}
        if all(map(repository.resolve, move)):
            changes = repository.diff(*move)
            touched = {*repository.diff(move[1], "HEAD"), *_edited_files(repository, changes)}
            touched |= _staged_against(repository, move[0]) & _staged_against(repository, move[1])
            changes = {path: change for path, change in changes.items() if path not in touched}
        _prepare(repository, changes, staging)
        _install(repository, changes, staging)


def _staged_against(repository: Repository, commit: str) -> set[str]:
    return set(repository.fields("diff-index", "--cached", "--name-only", "-z", commit, "--"))


def _edited_files(repository: Repository, changes: dict[str, BlobChange]) -> list[str]:
    """The paths at which writing would lose something, or would follow a link."""
    top = os.path.realpath(repository.top)
    blocked, present = [], []
    for path in changes:
        place = os.path.join(top, path)
        if os.path.realpath(place) != place or os.path.isdir(place):
            blocked.append(path)
        elif os.path.exists(place):
            present.append(path)
    names = os.fsencode("".join(f"{path}\n" for path in present))
    ids = repository.text("hash-object", "--stdin-paths", stdin=names).split()
    known = ({blob.id for blob in changes[path] if blob} for path in present)
    return blocked + [path for path, found, ours in zip(present, ids, known, strict=True) if found not in ours]


def _prepare(repository: Repository, changes: dict[str, BlobChange], staging: Path) -> None:
    index = {"GIT_INDEX_FILE": str(staging / "index")}
    if (repository.git_dir / "index").exists():
        # With its time, from which git tells the entries that it must compare by content.
        shutil.copy2(repository.git_dir / "index", staging / "index")
    else:
        repository.run("read-tree", "HEAD", env=index)
    set_entries(repository, {path: change.new for path, change in changes.items()}, index)
    written = [path for path, change in changes.items() if change.new]
    repository.run(
        "checkout-index", f"--prefix={staging}/files/", "-z", "--stdin", stdin=terminated(written), env=index
    )
    # Git reads a file again at every look if it is as young as the index.
    earlier = time.time() - 2
    for path in written:
        os.utime(staging / "files" / path, (earlier, earlier), follow_symlinks=False)


def _install(repository: Repository, changes: dict[str, BlobChange], staging: Path) -> None:
    index = repository.git_dir / "index"
    (staging / "index").replace(index)
    for path, change in sorted(changes.items(), key=lambda item: item[1].new is not None):
        target = repository.top / path
        if change.new:
            target.parent.mkdir(parents=True, exist_ok=True)
            # A linked work tree can be on another disk, where the move is a copy.
            shutil.move(staging / "files" / path, target.with_name(_PARTIAL))
            target.with_name(_PARTIAL).replace(target)
        else:
            target.unlink(missing_ok=True)
            with suppress(OSError):
                os.removedirs(target.parent)
    (repository.git_dir / _JOURNAL).unlink()
    # Only for speed: it records the new files' sizes and times.
    with suppress(GitFailed, OSError):
        shutil.copy2(index, staging / "index")
        repository.run("update-index", "-q", "--unmerged", "--refresh", env={"GIT_INDEX_FILE": str(staging / "index")})
        (staging / "index").replace(index)


def _edited(paths: list[str], repository: Repository) -> CannotRun:
    folders = shlex.join(sorted({path.partition("/")[0] for path in paths}))
    return CannotRun(
        f"there are uncommitted changes where reconciler writes, in {repository.root}: {join_truncated(paths)}",
        f"commit them, or put them aside with: git stash push --all -- {folders}",
    )
