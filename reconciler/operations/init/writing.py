"""Creates files and adds lines to them. It never replaces one."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path


def create(path: Path, data: bytes) -> bool:
    """False if something of that name is there, even a link that leads nowhere."""
    if os.path.lexists(path):
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("xb")
    try:
        with file:
            file.write(data)
    except BaseException:
        # A second `init` would keep half a file as the user's own.
        path.unlink()
        raise
    return True


def create_whole(folder: Path, files: Mapping[Path, bytes]) -> None:
    """Fills a folder that holds no files. Half an export would read as a smaller hub."""
    try:
        for path, data in files.items():
            create(path, data)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def extend(path: Path, data: bytes) -> bool:
    """Writes a file's text with lines added. False for a link, through which nothing is written."""
    if path.is_symlink():
        return False
    path.write_bytes(data)
    return True
