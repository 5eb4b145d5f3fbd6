"""Reads an export: the files of a folder, as kubectl or `reconciler export` wrote them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from reconciler.api.hub import Hub
from reconciler.api.hub_time import newest_time
from reconciler.api.meta import FleetObject
from reconciler.files.export_faults import ExportFault, too_large, unreadable
from reconciler.files.kubectl_output import check_size, looks_like_output, read_output
from reconciler.files.tree import Entry, Tree
from reconciler.model.findings import CannotRun, Finding, Position, Severity

SUFFIXES = (".json", ".yaml", ".yml")


@dataclass(frozen=True)
class Export:
    # None without findings: there is no export. None with an error: there is one, and it cannot be trusted.
    hub: Hub | None
    findings: tuple[Finding, ...] = ()
    # The objects of each file that was read, before any masking.
    files: Mapping[str, list[FleetObject]] = field(default_factory=dict)


def read_export(tree: Tree, folder: str) -> Export:
    entries = [each for each in tree.entries(folder) if not _is_hidden(each.path.removeprefix(folder))]
    return _read(entries, tree.read_many)


def read_export_at(path: Path) -> Export:
    """A file of any name, a pipe, or a folder."""
    from reconciler.files.dir_tree import DirTree

    if not path.exists():
        raise CannotRun(f"there is no export at {path}", "give --hub the file or folder that holds kubectl's output")
    if not path.is_dir():
        return _read([Entry(path.as_posix(), path.stat().st_size)], lambda _: iter([path.read_bytes()]))
    tree, prefix = DirTree(path), path.as_posix() + "/"
    entries = [each._replace(path=prefix + each.path) for each in tree.entries() if not _is_hidden(each.path)]
    return _read(entries, lambda paths: tree.read_many(each.removeprefix(prefix) for each in paths))


def secret_findings(export: Export) -> tuple[Finding, ...]:
    return ()


def _is_hidden(path: str) -> bool:
    return any(part.startswith(".") for part in PurePosixPath(path).parts)


def _read(entries: list[Entry], read_many: Callable[[Iterable[str]], Iterator[bytes]]) -> Export:
    files = {}
    findings = []
    for entry in entries:
        try:
            files[entry.path] = read_output(next(read_many([entry.path]))).objects
        except ExportFault as fault:
            findings.append(fault.finding(entry.path))
    objects = [each for some in files.values() for each in some]
    return Export(Hub.of(objects, newest_time(objects)) if files and not findings else None, tuple(findings), files)
