"""A set of files, on disk or in a commit."""

from collections.abc import Iterable, Iterator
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
