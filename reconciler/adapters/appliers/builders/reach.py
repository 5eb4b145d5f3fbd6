"""The files that a builder is given: those of the tree, and no others."""

import posixpath
from collections.abc import Iterable

from reconciler.adapters.appliers.builders.faults import BuildFault
from reconciler.adapters.files.tree import Entry, Tree
from reconciler.api.yaml.limits import MAX_FILE_BYTES, MIB

MAX_FOLDER_BYTES = 128 * MIB
MAX_FOLDER_FILES = 50_000

Files = dict[str, bytes]


def inside(folder: str, path: str, top: str = "") -> str:
    """Where a path leads from a folder. No step of it may leave `top`."""
    target = posixpath.normpath(posixpath.join(folder[len(top) :].lstrip("/"), path))
    if target.startswith("/") or target.split("/")[0] == ".." or "\0" in target:
        hint = "move it inside, or give --repo a folder that holds both"
        raise BuildFault("this entry leads outside the repository", hint)
    return top if target == "." else posixpath.join(top, target)


def entry_at(tree: Tree, path: str) -> Entry | None:
    return next((entry for entry in tree.entries(path) if entry.path == path), None)


def read_file(tree: Tree, entry: Entry) -> bytes:
    _refuse_unreadable(entry)
    return tree.read(entry.path)


def read_folder(tree: Tree, folder: str) -> Files:
    """By their paths from the folder."""
    entries = [entry for entry in tree.entries(folder) if entry.path != folder]
    for entry in entries:
        _refuse_unreadable(entry)
    refuse_too_much(folder or "the repository", (entry.size for entry in entries))
    paths = [entry.path for entry in entries]
    return {path[len(folder) :].lstrip("/"): data for path, data in zip(paths, tree.read_many(paths), strict=True)}


def refuse_too_much(what: str, sizes: Iterable[int]) -> None:
    total = 0
    for count, size in enumerate(sizes, 1):
        total += size
        if total > MAX_FOLDER_BYTES or count > MAX_FOLDER_FILES:
            message = f"{what} has more than {MAX_FOLDER_BYTES // MIB} MiB or {MAX_FOLDER_FILES:,} files"
            raise BuildFault(message, "keep only what the build needs in it", code="refused-over-limit")


def _refuse_unreadable(entry: Entry) -> None:
    if entry.problem or entry.size > MAX_FILE_BYTES:
        cause = entry.problem or f"it is larger than {MAX_FILE_BYTES // MIB} MiB"
        raise BuildFault(f"{entry.path} cannot be read: {cause}", "commit it as a plain file within that limit")
