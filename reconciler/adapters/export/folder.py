"""Replaces the export in a folder, whole or not at all."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from reconciler.model.findings import CannotRun


@contextmanager
def export_folder(root: Path, name: str) -> Iterator[Path]:
    """The folder's real place, for this process alone, and put back first if a killed `export` left it aside."""
    root = root.resolve()
    folder = (root / name).resolve()
    if root not in folder.parents or ".git" in folder.relative_to(root).parts:
        raise CannotRun(f"{name} is a link that leads outside the repository", "make it a folder")
    if folder.exists() and not folder.is_dir():
        raise CannotRun(f"{name} is a file, and the export needs a folder", "move it, or set paths.hub to a folder")
    # Outside the repository, which need not have a .git to hide it in.
    digest = hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
    with FileLock(Path(tempfile.gettempdir(), f"reconciler-export-{digest}.lock"), mode=0o666):
        if not folder.exists() and _aside(folder, "old").is_dir():
            _aside(folder, "old").rename(folder)
        yield folder


def replace_export(folder: Path, old: Collection[str], new: Mapping[str, bytes]) -> None:
    """Replaces the files `old` by `new`, both by paths below the folder. Its other files are the user's, and stay."""
    staged, retired = _aside(folder, "new"), _aside(folder, "old")
    for leftover in (staged, retired):
        shutil.rmtree(leftover, ignore_errors=True)
    try:
        _stage(folder, staged, old, new)
        if folder.exists():
            folder.rename(retired)
        staged.rename(folder)
    finally:
        if retired.exists() and not folder.exists():
            retired.rename(folder)
        for leftover in (staged, retired):
            shutil.rmtree(leftover, ignore_errors=True)


def _aside(folder: Path, role: str) -> Path:
    return folder.with_name(f".{folder.name}.reconciler-{role}")


def _stage(folder: Path, staged: Path, old: Collection[str], new: Mapping[str, bytes]) -> None:
    def replaced(parent: str, names: list[str]) -> list[str]:
        return [name for name in names if Path(parent, name).relative_to(folder).as_posix() in old]

    if folder.exists():
        shutil.copytree(folder, staged, symlinks=True, ignore=replaced)
    for path, data in new.items():
        target = staged / path
        if os.path.lexists(target) or target.resolve() != target:
            raise CannotRun(f"{folder.name}/{path} is in the export's way, and is no part of an export", "move it")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)
    for emptied in sorted({parent for path in old for parent in Path(path).parents[:-1]}, reverse=True):
        with suppress(OSError):
            (staged / emptied).rmdir()
