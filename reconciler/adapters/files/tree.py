"""A set of files: on disk, in a commit or in memory."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, Protocol


class Entry(NamedTuple):
    # From the root of the tree, with `/`.
    path: str
    size: int
    # Why it cannot be read, such as a link that leads outside. Empty for a readable file.
    problem: str = ""


class Tree(Protocol):
    def entries(self, folder: str = "") -> list[Entry]:
        """The files at or below a path, in path order, with links inside the tree followed. Empty if it is absent."""

    def read(self, path: str) -> bytes:
        """Raises FileNotFoundError if there is no such file."""

    def read_many(self, paths: Iterable[str]) -> Iterator[bytes]:
        """As `read` for each in turn, but faster."""


class MemoryTree:
    def __init__(self, files: Mapping[str, bytes]):
        self._files = files

    def entries(self, folder: str = "") -> list[Entry]:
        above = f"{folder}/".lstrip("/")
        paths = [folder] if folder in self._files else sorted(path for path in self._files if path.startswith(above))
        return [Entry(path, len(self._files[path])) for path in paths]

    def read(self, path: str) -> bytes:
        if path not in self._files:
            raise FileNotFoundError(path)
        return self._files[path]

    def read_many(self, paths: Iterable[str]) -> Iterator[bytes]:
        return map(self.read, paths)
