"""Files that exist only in memory."""

from collections.abc import Iterable, Iterator, Mapping

from reconciler.adapters.files.tree import Entry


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
