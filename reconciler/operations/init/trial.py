"""Reads a repository as it would be with more files, before any is written."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from reconciler.adapters.appliers.builders.faults import NotAllowed
from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.files.dir_tree import DirTree
from reconciler.adapters.files.tree import Entry, MemoryTree


class TrialTree(DirTree):
    def __init__(self, root: Path, files: Mapping[str, bytes]):
        super().__init__(root)
        self.files = files

    def entries(self, folder: str = "") -> list[Entry]:
        kept = (entry for entry in super().entries(folder) if entry.path not in self.files)
        return sorted((*kept, *MemoryTree(self.files).entries(folder)))

    def read(self, path: str) -> bytes:
        return self.files[path] if path in self.files else super().read(path)


class WatchedRemotes(Remotes):
    """Remembers the places that the settings do not allow."""

    def __init__(self, allowed: Iterable[str]):
        super().__init__(allowed)
        self.refused: set[str] = set()

    def check(self, url: str, shown: str | None = None) -> None:
        try:
            super().check(url, shown)
        except NotAllowed as refusal:
            self.refused.add(refusal.place)
            raise
