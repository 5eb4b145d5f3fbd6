"""A tree with fetched files added to it, each remote in a folder of its own."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from hashlib import sha256

from reconciler.adapters.appliers.builders.reach import Files
from reconciler.adapters.files.tree import Entry, MemoryTree, Tree

_MOUNT = re.compile(r"(?:.*/)?\.remote-[0-9a-f]{16}(?=/|$)", re.DOTALL)


def mount_of(path: str) -> str:
    """The folder of the remote that has the path. Empty for a path of the repository."""
    found = _MOUNT.match(path)
    return found[0] if found else ""


class Mounts:
    def __init__(self, tree: Tree):
        self._tree = tree
        self._mounted: dict[str, Tree] = {}

    def mount(self, folder: str, url: str, files: Files) -> str:
        """Below the kustomization's folder, since kustomize reads no file outside it. Returns the new folder."""
        mount = posixpath.join(folder, f".remote-{sha256(url.encode(errors='replace')).hexdigest()[:16]}")
        self._mounted[mount] = MemoryTree({f"{mount}/{path}": data for path, data in files.items()})
        return mount

    def entries(self, folder: str = "") -> list[Entry]:
        return self._holder(folder).entries(folder)

    def read(self, path: str) -> bytes:
        return self._holder(path).read(path)

    def read_many(self, paths: Iterable[str]) -> Iterator[bytes]:
        return map(self.read, paths)

    def _holder(self, path: str) -> Tree:
        return self._mounted.get(mount_of(path), self._tree)
