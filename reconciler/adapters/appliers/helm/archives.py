"""Packaged charts. They are unpacked in memory, and only their plain files count."""

import io
import posixpath
import tarfile
import zlib
from collections.abc import Callable, Iterator

from reconciler.adapters.appliers.builders.faults import BuildFault
from reconciler.adapters.appliers.builders.reach import Files, refuse_too_much

_MOST_NESTING = 10
_HINT = "package it again with `helm package`"


def unpacked(archive: bytes, name: str) -> Files:
    """By their paths from the chart's folder."""
    files: Files = {}

    def sizes(tar: tarfile.TarFile) -> Iterator[int]:
        """Each size is checked before the file is read."""
        for member in tar:
            yield member.size
            path = posixpath.normpath(member.name.replace("\\", "/").partition("/")[2])
            if member.isfile() and (path.split("/")[0] in ("", ".", "..") or "\0" in path):
                raise BuildFault(f"{name} has a file outside the chart's folder", _HINT)
            if member.isfile() and (file := tar.extractfile(member)):
                files[path] = file.read()

    try:
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:gz") as tar:
            refuse_too_much(name, sizes(tar))
    except (tarfile.TarError, OSError, EOFError, zlib.error):
        raise BuildFault(f"{name} is no packaged chart", _HINT) from None
    # It was applied when the chart was packaged, and helm would apply it to a folder again.
    files.pop(".helmignore", None)
    return files


def all_files(files: Files, depth: int = 0) -> Iterator[tuple[str, bytes]]:
    """With the files of packaged subcharts, as if each archive were a folder."""
    for path, data in files.items():
        if _is_subchart(path, depth):
            yield from ((f"{path}/{name}", inner) for name, inner in all_files(unpacked(data, path), depth + 1))
        else:
            yield path, data


def rewritten(files: Files, edit: Callable[[str, bytes], bytes], depth: int = 0) -> Files:
    """With an edit made to each file, also in packaged subcharts."""

    def of_archive(path: str, archive: bytes) -> bytes:
        old = unpacked(archive, path)
        new = rewritten(old, edit, depth + 1)
        return archive if new == old else packed(new)

    return {path: (of_archive if _is_subchart(path, depth) else edit)(path, data) for path, data in files.items()}


def _is_subchart(path: str, depth: int) -> bool:
    is_subchart = path.endswith(".tgz") and posixpath.basename(posixpath.dirname(path)) == "charts"
    if is_subchart and depth == _MOST_NESTING:
        raise BuildFault(f"packaged charts lie more than {_MOST_NESTING} deep in each other", "flatten them")
    return is_subchart


def packed(files: Files) -> bytes:
    """The same files give the same bytes."""
    plain = io.BytesIO()
    with tarfile.open(fileobj=plain, mode="w") as tar:
        for path, data in files.items():
            member = tarfile.TarInfo(f"chart/{path}")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return zlib.compress(plain.getvalue(), level=1, wbits=31)
