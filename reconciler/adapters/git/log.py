"""Commits and file versions in bulk: one git process for a whole history, never one for each commit."""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from reconciler.adapters.git.repository import Repository
from reconciler.model.findings import CannotRun

# Each of these undoes a setting that a user may have, and that would change the output.
_PLAIN_LOG = ("--no-follow", "--no-show-signature", "--no-notes", "--no-color", "--root", "--encoding=UTF-8")
_RAW = ("--raw", "--no-renames", "--no-abbrev", "--no-relative", "-z")
_BLOBS_AT_ONCE = 2000


class Commit(NamedTuple):
    id: str
    # Seconds since 1970, of the author and of the committer.
    authored: str
    committed: str
    author: str
    subject: str

    @property
    def authored_at(self) -> datetime:
        return _moment(self.authored)

    @property
    def committed_at(self) -> datetime:
        return _moment(self.committed)


class Change(NamedTuple):
    commit: Commit
    # From the folder that the user named. A blob is empty where the file does not exist.
    path: str
    old_blob: str
    blob: str


def log(repository: Repository, *arguments: str) -> str:
    """Oldest first, parents before their children."""
    # Into a pipe, git would otherwise write each commit on its own.
    output = repository.run("log", *_PLAIN_LOG, "--topo-order", "--reverse", *arguments, env={"GIT_FLUSH": "0"})
    return output.decode(errors="replace")


def pathspec(repository: Repository, path: str, *, exclude: bool = False) -> str:
    return f":(literal{',exclude' * exclude}){repository.prefix}{path}"


def changes(
    repository: Repository, tip: str, pathspecs: Sequence[str], *, merges: bool = True, discarded: bool = False
) -> list[Change]:
    """`discarded` adds the branches whose changes a merge threw away."""
    header = "--format=%H%x00%at%x00%ct%x00%an <%ae>%x00%s"
    diffs = "--diff-merges=first-parent" if merges else "--diff-merges=off"
    fields = iter(
        log(repository, *_RAW, header, diffs, *["--full-history"] * discarded, tip, "--", *pathspecs).split("\0")[:-1]
    )
    found, commit = [], Commit("", "", "", "", "")
    for field in fields:
        if field.startswith((":", "\n:")):
            old_mode, mode, old_blob, blob, _ = field.lstrip("\n:").split(" ")
            path = next(fields)[len(repository.prefix) :]
            # Links and submodules hold no file's content.
            found.append(Change(commit, path, old_blob * old_mode.startswith("100"), blob * mode.startswith("100")))
        else:
            commit = Commit(field, next(fields), next(fields), next(fields), next(fields))
    return found


def contents(repository: Repository, names: Sequence[str]) -> Iterator[bytes | None]:
    """Each blob, named by its id or as `COMMIT:PATH`. None for one that does not exist."""
    for first in range(0, len(names), _BLOBS_AT_ONCE):
        batch = names[first : first + _BLOBS_AT_ONCE]
        output = repository.run("cat-file", "--buffer", "--batch", stdin=os.fsencode("\n".join(batch) + "\n"))
        position = 0
        for _ in batch:
            start = output.index(b"\n", position) + 1
            size = output[position : start - 1].rpartition(b" ")[2]
            position = start + int(size) + 1 if size.isdigit() else start
            yield output[start : position - 1] if size.isdigit() else None


def with_contents(repository: Repository, found: Sequence[Change]) -> Iterator[tuple[Change, bytes | None]]:
    """Each change with the file as it leaves it. None for a deletion."""
    blobs = contents(repository, [change.blob for change in found if change.blob])
    for change in found:
        data = next(blobs) if change.blob else None
        if change.blob and data is None:
            raise CannotRun(f"git cannot read {change.path} in commit {change.commit.id}", "run git fsck")
        yield change, data


def cut_points(repository: Repository, *revisions: str) -> frozenset[str]:
    """The commits whose parents a shallow clone has left out."""
    if not repository.is_shallow:
        return frozenset()
    roots = repository.text("rev-list", "--max-parents=0", "--end-of-options", *revisions, "--").split()
    bodies = zip(roots, contents(repository, roots), strict=True)
    return frozenset(root for root, body in bodies if body and b"\nparent " in body.partition(b"\n\n")[0])


def _moment(seconds: str) -> datetime:
    # Git stores any number here; the bound is the end of the year 9998.
    return datetime.fromtimestamp(min(int(seconds or 0), 253_370_000_000), UTC)
