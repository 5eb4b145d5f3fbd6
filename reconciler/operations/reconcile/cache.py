"""Remembers the inputs of the last pass, so that the next can see at once that nothing is new.

It only ever saves work: deleted or damaged, it is not used.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec
import xxhash

from reconciler import __version__
from reconciler.adapters.git.repository import Repository
from reconciler.adapters.git.state_files import load, save
from reconciler.model.settings import Config
from reconciler.operations.reconcile.result import Summary

COMMITTED = "committed"


def export_fingerprint(path: Path) -> str | None:
    """Of an export's content. None for a pipe, which can be read only once."""
    if not path.exists():
        return None
    files = (
        sorted(each for each in path.rglob("*") if not each.is_dir() or each.is_symlink()) if path.is_dir() else [path]
    )
    if not all(each.is_file() for each in files):
        return None
    digest = xxhash.xxh3_128()
    for each in files:
        with each.open("rb") as file:
            content = hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
        digest.update(ascii((each.relative_to(path), each.suffix, content)).encode())
    return digest.hexdigest()


class Memory:
    def __init__(self, repository: Repository, config: Config, source: str, records: str, traces: object):
        self._file = repository.state_dir / f"last-pass-{_checksum(ascii(repository.prefix))}.json"
        self._key = _checksum((__version__, repository.tree_ids(source, records), config, traces))

    def recall(self, export: str) -> Summary | None:
        """`export` is the fingerprint of the one that was given, or COMMITTED."""
        kept = load(self._file, tuple[str, list[str], Summary])
        if kept and export in kept[1] and kept[0] == _checksum((self._key, *kept[1:])):
            return kept[2]
        return None

    def keep(self, exports: list[str], summary: Summary) -> None:
        with suppress(OSError, UnicodeError):
            save(self._file, (_checksum((self._key, exports, summary)), exports, summary))


def _checksum(value: object) -> str:
    return xxhash.xxh3_128_hexdigest(msgspec.json.encode(value))
