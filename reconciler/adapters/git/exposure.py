"""Exports with credentials in the clear that git tracks, or once did."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path

from reconciler import __version__
from reconciler.adapters.export.credentials import (
    Credential,
    certain,
    credentials_in,
    credentials_in_file,
    listed,
    masked_files,
)
from reconciler.adapters.export.reading import Export
from reconciler.adapters.export.stable_format import INDEX, MASKING
from reconciler.adapters.files.dir_tree import work_tree_around
from reconciler.adapters.git.commit_tree import LINK, SUBMODULE, Blob, CommitTree
from reconciler.adapters.git.repository import Repository
from reconciler.adapters.git.state_files import load, save
from reconciler.model.codes import finding
from reconciler.model.findings import CannotRun, Finding, Position, Severity

HOLDS_SECRET = "export-holds-secret"
_ROTATE = "if it was pushed, rotate what `reconciler validate --history` lists"
_REMOVE = f"`git rm` it, and record a masked one with `reconciler reconcile --from-cluster` or `--hub FILE`; {_ROTATE}"
_REPLACE = f"replace it with a masked one: `reconciler reconcile --from-cluster`, or `--hub FILE`; {_ROTATE}"

Exposed = dict[str, list[Credential]]


class Scanner:
    """Finds credentials in tracked exports, reading each blob once. Paths are from the manifest repository's root."""

    def __init__(self, repository: Repository):
        self._repository = repository
        self._file = repository.state_dir / f"scanned-{__version__}-{MASKING}.json"
        self._kept = load(self._file, dict[str, list[Credential]]) or {}
        self._known = dict(self._kept)

    def learn(self, export: Export, blobs: Mapping[str, Blob]) -> None:
        """Spares parsing kubectl's output again, which was read from these blobs."""
        for path, contents in export.contents.items():
            if not export.is_stable and path in blobs and blobs[path].id not in self._known:
                self._known[blobs[path].id] = credentials_in(contents)

    def keep(self) -> None:
        """Saves what it has read, for the next pass and for plans. The caller holds the lock."""
        if self._known != self._kept:
            with suppress(OSError):
                save(self._file, self._known)

    def scan(self, blobs: Mapping[str, Blob]) -> Exposed:
        files = {path: blob.id for path, blob in blobs.items() if blob.mode not in (LINK, SUBMODULE)}
        for index in [path for path in files if posixpath.basename(path) == INDEX]:
            if (names := masked_files(self._repository.read_blob(files[index]))) is not None:
                for name in (INDEX, *names):
                    files.pop(posixpath.join(posixpath.dirname(index), name), None)
        for blob in files.values():
            if blob not in self._known:
                self._known[blob] = credentials_in_file(self._repository.read_blob(blob))
        return {path: self._known[blob] for path, blob in files.items() if self._known[blob]}

    def in_tree(self, tree: CommitTree, folder: str) -> Exposed:
        return self.scan({path: tree.blobs[path] for path in tree.below(folder)})

    def in_index(self, path: str) -> Exposed:
        """Those in the index, which has what is committed and staged, and lets a commit pass that removes one."""
        return self.scan(self._repository.staged(path))

    def in_work_tree(self, path: str, export: Export) -> Exposed:
        """As `in_index`, and tracked files of `export` as they are on disk."""
        staged = self._repository.staged(path)
        if not staged:
            return {}
        edited = self._repository.edited(path) & export.contents.keys() if not export.is_stable else set()
        self.learn(export, {name: blob for name, blob in staged.items() if name not in edited})
        return self.scan(staged) | {name: found for name in edited if (found := credentials_in(export.contents[name]))}


def holds_secret(exposed: Exposed, branch: str | None = None) -> Iterator[Finding]:
    """An error for each file. `branch` is the status branch, if the files are there."""
    for path, credentials in _certain(exposed):
        where = f" on the branch {branch}" if branch else ""
        message = f"git tracks this export{where} with credentials in the clear: {listed(credentials)}"
        yield finding(HOLDS_SECRET, message, _REPLACE if branch else _REMOVE, Position(path))


def was_replaced(exposed: Exposed) -> Iterator[Finding]:
    for path, credentials in _certain(exposed):
        message = f"the earlier export stays in git's history, with credentials in the clear: {listed(credentials)}"
        yield finding(HOLDS_SECRET, message, _ROTATE, Position(path), severity=Severity.WARNING)


def _certain(exposed: Exposed) -> list[tuple[str, list[Credential]]]:
    return sorted((path, sure) for path, credentials in exposed.items() if (sure := certain(credentials)))


def given_and_tracked(given: Path, export: Export) -> Exposed:
    """Those in the tracked files of `--hub`, which may be in any git repository or none. Named as in `export`."""
    place = given.resolve()
    folder = place if place.is_dir() else place.parent
    if not (place.exists() and work_tree_around(folder)):
        return {}
    with suppress(CannotRun), closing(Repository.open(folder)) as repository:
        if place.is_dir():
            above = f"{given.as_posix()}/"
            contents = {path.removeprefix(above): file for path, file in export.contents.items()}
            found = Scanner(repository).in_work_tree("", Export(None, is_stable=export.is_stable, contents=contents))
            return {above + path: credentials for path, credentials in found.items()}
        if place.name == INDEX and export.is_stable:
            return given_and_tracked(given.parent, export)
        contents = dict(zip([place.name], export.contents.values(), strict=False))
        found = Scanner(repository).in_work_tree(place.name, Export(None, contents=contents))
        return {given.as_posix(): credentials for credentials in found.values()}
    return {}


def ever_held(repository: Repository, folders: Iterable[str]) -> Iterator[Finding]:
    """Each credential's place once, with the first commit that held it, on any branch or tag of this clone."""
    if repository.is_shallow:
        raise CannotRun("this shallow clone has only a part of the history", "run git fetch --unshallow")
    scanner, seen = Scanner(repository), set()
    for commit, blobs in repository.blobs_written(folders):
        for path, credentials in scanner.scan(blobs).items():
            for place in credentials:
                if (key := (place.object, place.field, place.in_doubt)) not in seen:
                    seen.add(key)
                    what = "what may be a credential" if place.in_doubt else "a credential"
                    message = f"commit {commit[:12]} put {what} into git: {place}"
                    hint = "rotate it, unless no one else ever had this commit; later commits may hold later values"
                    severity = Severity.WARNING if place.in_doubt else None
                    yield finding("export-held-secret", message, hint, Position(path), severity=severity)
