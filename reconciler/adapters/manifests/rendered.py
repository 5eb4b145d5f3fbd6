"""Manifests that another tool has rendered: a file, a folder or standard input."""

import os
import posixpath
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from reconciler.adapters.appliers import is_applier
from reconciler.adapters.files.dir_tree import DirTree
from reconciler.adapters.files.outcomes import combined, unreadable
from reconciler.adapters.files.tree import MemoryTree
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES, SUFFIXES
from reconciler.adapters.manifests.loading import parse_manifests
from reconciler.adapters.manifests.shipped import Shipped
from reconciler.api.meta import dig
from reconciler.api.yaml.limits import MAX_FILE_BYTES
from reconciler.model.codes import finding
from reconciler.model.findings import CannotRun, Position
from reconciler.model.manifests import Manifests, Owner, Source, SourceState
from reconciler.planner.admission.identity import by_key

# The first byte past the limit, so that an endless pipe is refused too.
_MOST = MAX_FILE_BYTES + 1
_CHECK = "check that the step which renders it succeeded"


@dataclass(frozen=True)
class RenderedInput:
    """Its files are named from the manifest repository or, outside that, as the user gave them."""

    name: str
    files: Mapping[str, bytes]

    @classmethod
    def read(cls, given: str, repo: Path) -> "RenderedInput":
        """`-` is standard input."""
        if given == "-":
            return cls(given, {given: sys.stdin.buffer.read(_MOST)})
        place = Path(given)
        whole, root = Path(os.path.abspath(place)), os.path.abspath(repo)
        name = (whole.relative_to(root) if whole.is_relative_to(root) else place).as_posix()
        try:
            if place.is_dir():
                return cls(name, dict(_files_below(place, name)))
            return cls(name, {name: _content(place)})
        except OSError as error:
            raise CannotRun(f"cannot be read: {(error.strerror or '').lower()}", _CHECK, Position(name)) from None

    @property
    def tree(self) -> MemoryTree:
        return MemoryTree(self.files)

    def manifests(self, default_namespace: str) -> Manifests:
        return replace(self._objects, sources=tuple(_unfollowed(self._objects, default_namespace)))

    def require_whole(self) -> None:
        """Raises CannotRun for output that failed. As a base it would make every object new, and hide each deletion."""
        for fault in self._objects.findings:
            if fault.at and fault.at.file in self._objects.unreadable and fault.code.startswith("refused-"):
                raise CannotRun(f"is no base to compare with: {fault.message}", fault.hint, fault.at)

    @cached_property
    def _objects(self) -> Manifests:
        # Tools write a file of comments for a template that is switched off.
        filled = {file: data for file, data in self.files.items() if not _is_comments(data)}
        return combined([_objects_in(data, file) for file, data in (filled or {self.name: b""}).items()])


class RenderedSides(NamedTuple):
    """The two sides of a review."""

    base: RenderedInput
    merged: RenderedInput

    @classmethod
    def of(cls, base: RenderedInput, merged: RenderedInput) -> "RenderedSides":
        base.require_whole()
        return cls(base, merged)

    @property
    def edited(self) -> frozenset[str]:
        known = set(self.base.files.values())
        return frozenset(file for file, data in self.merged.files.items() if data not in known)

    @property
    def files(self) -> frozenset[str]:
        return frozenset((*self.base.files, *self.merged.files, self.merged.name))


def _content(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(_MOST)


def _files_below(folder: Path, name: str) -> Iterator[tuple[str, bytes]]:
    for entry in DirTree(folder).entries():
        file = posixpath.normpath(posixpath.join(name, entry.path))
        if "/." in f"/{entry.path}":
            continue
        if entry.problem:
            raise CannotRun(f"cannot be read: {entry.problem}", "render plain files", Position(file))
        if entry.path.lower().endswith(SUFFIXES):
            yield file, _content(folder / entry.path)


def _is_comments(data: bytes) -> bool:
    return (
        bool(data.strip())
        and len(data) < _MOST
        and all(line.strip() in (b"", b"---") or line.lstrip()[:1] == b"#" for line in data.splitlines())
    )


def _objects_in(data: bytes, file: str) -> Manifests:
    if posixpath.basename(file) in (*KUSTOMIZATION_NAMES, "Chart.yaml"):
        hint = "give the output of the build, not its sources"
        return unreadable("refused-not-an-object", "this is a builder's input", hint, Position(file, 1))
    return parse_manifests(data, file)


def _unfollowed(manifests: Manifests, default_namespace: str) -> Iterator[Source]:
    """The hub's applier objects. Whether the output has what they apply is unknown, so an edit of one earns no tick."""
    if not any(map(is_applier, manifests.documents)):
        return
    objects = by_key(manifests.documents, default_namespace)
    shipped = Shipped(objects)
    for key, manifest in objects.items():
        is_workload = shipped.by_itself(key) or shipped.with_namespace(key) or dig(manifest.body, "spec", "kubeConfig")
        if is_applier(manifest) and not is_workload:
            message = f"what {key} applies was not read: rendered manifests are not followed"
            hint = "check that the output has those objects too"
            found = finding("source-not-read", message, hint, manifest.at("metadata", "name"))
            owner = Owner(key, prunes=True, cascades=True)
            yield Source(owner, SourceState.UNREAD, objects={key: manifest.body}, findings=(found,))
