"""Our lock on a repository, and git's own lock files.

Git's locks are plain files, which a killed process leaves behind for a person to remove. We remove those that we left,
and need evidence that they are ours: anything else may belong to the user's git.
"""

import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from reconciler.adapters.git.repository import GitFailed, Repository
from reconciler.adapters.git.state_files import load, save
from reconciler.model.findings import CannotRun

PASS_WAIT = 120.0
INDEX_WAIT = 5.0
_MARK = b"Held by reconciler. If that was killed, its next pass removes this file.\n"
_NOTE, _SCRATCH = "git-locks.json", "scratch-"
_HEARTBEAT, _SLACK, _SETTLE = 0.05, 0.5, 1.0


@contextmanager
def one_pass_at_a_time(repository: Repository) -> Iterator[None]:
    """The system drops this lock when its holder dies, so it is never stale."""
    repository.state_dir.mkdir(exist_ok=True)
    lock = FileLock(repository.state_dir / "lock")
    try:
        lock.acquire(PASS_WAIT)
    except Timeout:
        message = f"another reconciler has been at work in {repository.top} for over {PASS_WAIT:.0f} seconds"
        raise CannotRun(message, "let it finish, or stop it") from None
    try:
        _remove_abandoned_ref_locks(repository)
        for folder in repository.state_dir.glob(_SCRATCH + "*"):
            shutil.rmtree(folder, ignore_errors=True)
        yield
    finally:
        lock.release()


@contextmanager
def scratch(repository: Repository) -> Iterator[Path]:
    """A folder for the holder of the lock. Its name is new, since the git of a killed pass may still be writing."""
    with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=repository.state_dir, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@contextmanager
def index_lock(repository: Repository) -> Iterator[None]:
    """Keeps the user's git from committing or staging, with a lock file that says whose it is."""
    lock, mark = repository.git_dir / "index.lock", repository.state_dir / "index-mark"
    mark.unlink(missing_ok=True)
    mark.write_bytes(_MARK)
    deadline = time.monotonic() + INDEX_WAIT
    while not _take(lock, mark):
        if time.monotonic() > deadline:
            raise CannotRun(f"another git process holds {lock}", "let it finish; if none is running, remove that file")
        time.sleep(0.05)
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)


def remove_abandoned_index_lock(repository: Repository) -> None:
    lock = repository.git_dir / "index.lock"
    with suppress(FileNotFoundError):
        if lock.read_bytes() == _MARK:
            lock.unlink()


def _take(lock: Path, mark: Path) -> bool:
    with suppress(FileExistsError):
        try:
            # A hard link appears with its content, so there is no moment at which the lock is anonymous.
            os.link(mark, lock)
        except OSError:
            # Some mounts have no hard links. If the lock exists, this fails too.
            with lock.open("xb") as file:
                file.write(_MARK)
        return True
    return False


@contextmanager
def locking_refs(repository: Repository, *names: str) -> Iterator[None]:
    """Notes which locks a git command is about to take, and touches the note for as long as the command runs."""
    locks = [(repository.git_dir if name == "HEAD" else repository.common_dir) / f"{name}.lock" for name in names]
    locks += [folder / "reftable/tables.list.lock" for folder in {repository.git_dir, repository.common_dir}]
    note, done = repository.state_dir / _NOTE, threading.Event()
    save(note, [os.path.relpath(lock, repository.common_dir) for lock in locks if not lock.exists()])

    def beat() -> None:
        while not done.wait(_HEARTBEAT):
            with suppress(OSError):
                os.utime(note)

    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield
    except GitFailed as error:
        # Unless a signal ended it, git has cleaned up.
        if error.status > 0:
            note.unlink()
        raise
    else:
        note.unlink()
    finally:
        done.set()
        heart.join()


def _remove_abandoned_ref_locks(repository: Repository) -> None:
    """A lock is ours if it appeared while our git ran, and then outlived the moment for which git holds one."""
    note = repository.state_dir / _NOTE
    for name in load(note, list[str]) or ():
        lock = repository.common_dir / name
        with suppress(FileNotFoundError):
            made = lock.stat().st_mtime
            if made <= note.stat().st_mtime + _SLACK:
                time.sleep(min(_SETTLE, max(0, made + _SETTLE - time.time())))
                if lock.stat().st_mtime == made:
                    lock.unlink()
    note.unlink(missing_ok=True)
