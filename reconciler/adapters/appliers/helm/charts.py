"""A chart's files, with those of its dependencies."""

import json
import posixpath
import re
from dataclasses import dataclass, field
from typing import Any

from reconciler.adapters.appliers.builders.faults import BuildFault
from reconciler.adapters.appliers.builders.reach import Files, entry_at, inside, read_file, read_folder, refuse_too_much
from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.appliers.builders.values import nodes
from reconciler.adapters.appliers.helm.archives import all_files, packed, rewritten, unpacked
from reconciler.adapters.appliers.helm.release import RemoteChart
from reconciler.adapters.files.documents import Document, parse_file
from reconciler.adapters.files.ignoring import matcher
from reconciler.adapters.files.text import decode
from reconciler.adapters.files.tree import Tree

_MOST_DEPENDENCIES = 200
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_DRAFTS = ("http://json-schema.org/", "https://json-schema.org/")


@dataclass
class Chart:
    # By their paths from the chart's folder.
    files: Files
    # Where in the tree a file is, for those that a person can edit.
    places: dict[str, str] = field(default_factory=dict)


def load_chart(tree: Tree, remotes: Remotes, source: str | RemoteChart) -> Chart:
    """As after `helm dependency build`."""
    chart = _Loader(tree, remotes).load(source, ())
    return Chart(self_contained(chart.files), chart.places)


def remote_chart(remotes: Remotes, chart: RemoteChart) -> bytes:
    from reconciler.adapters.appliers.helm.repositories import fetch_chart

    return fetch_chart(remotes, chart)


def self_contained(files: Files) -> Files:
    """Without the schemas of values that refer to another file or a URL, which helm would load."""
    refuse_too_much("the chart", (len(data) for _, data in all_files(files)))
    return rewritten(files, lambda path, data: b"{}" if path.endswith("values.schema.json") and _refers(data) else data)


def _refers(schema: bytes) -> bool:
    try:
        found = list(nodes(json.loads(schema.decode(errors="replace"), parse_int=float)))
    except json.JSONDecodeError:
        # Helm refuses it.
        return False
    except RecursionError:
        return True
    texts = [(path[-1], value) for path, value in found if path and isinstance(value, str)]
    return any(
        not text.startswith(_DRAFTS if key == "$schema" else "#")
        for key, text in texts
        if key in (*_REFERENCES, "$schema")
    )


class _Loader:
    def __init__(self, tree: Tree, remotes: Remotes):
        self._tree, self._remotes, self._count = tree, remotes, 0

    def load(self, source: str | RemoteChart, trail: tuple[str, ...]) -> Chart:
        if isinstance(source, RemoteChart):
            return Chart(unpacked(remote_chart(self._remotes, source), source.name))
        path = inside("", source)
        if package := entry_at(self._tree, path):
            return Chart(unpacked(read_file(self._tree, package), path), {"": path})
        self._count += 1
        if path in trail or self._count > _MOST_DEPENDENCIES:
            message = f"charts depend on each other in a circle, or on more than {_MOST_DEPENDENCIES} others"
            raise BuildFault(message, "remove this dependency")
        if not entry_at(self._tree, posixpath.join(path, "Chart.yaml")):
            raise BuildFault(f"there is no chart at {path or '.'}", "name a folder that has a Chart.yaml")
        files = read_folder(self._tree, path)
        chart = Chart(files, {file: posixpath.join(path, file) for file in files})
        self._add_dependencies(chart, (*trail, path))
        return chart

    def _add_dependencies(self, chart: Chart, trail: tuple[str, ...]) -> None:
        present = {
            _first(data, path).value.get("name")
            for path, data in all_files(chart.files)
            if path.startswith("charts/") and path.split("/")[2:] == ["Chart.yaml"]
        }
        listing, lock = ("requirements.yaml", "requirements.lock")
        if listing not in chart.files:
            listing, lock = "Chart.yaml", "Chart.lock"
        document = _first(chart.files[listing], chart.places[listing])
        wanted, locked = _dependencies(document), _dependencies(_first(chart.files.get(lock, b""), lock))
        added = set()
        for index, dependency in enumerate(wanted):
            name, repository = str(dependency.get("name")), str(dependency.get("repository") or "")
            # A lock lists the dependencies in the same order.
            pinned = locked[index] if len(locked) == len(wanted) and locked[index].get("name") == name else dependency
            version = str(pinned.get("version") or "")
            if name in present or not repository or (name, version) in added:
                continue
            added.add((name, version))
            try:
                self._add(chart, f"charts/dependency-{index}.tgz", RemoteChart(repository, name, version), trail)
            except BuildFault as fault:
                fault.at = fault.at or document.locate(("dependencies", index, "repository")).at
                raise

    def _add(self, chart: Chart, package: str, dependency: RemoteChart, trail: tuple[str, ...]) -> None:
        if dependency.repository.startswith("file://"):
            local = self.load(inside(trail[-1], dependency.repository.removeprefix("file://")), trail)
            chart.files[package] = packed(_without_ignored(local.files))
            chart.places |= {f"{package}/{file}": place for file, place in local.places.items()}
        elif "://" in dependency.repository:
            chart.files[package] = remote_chart(self._remotes, dependency)
        else:
            raise BuildFault("this repository is known only to one machine's helm", "write its URL")


def _without_ignored(files: Files) -> Files:
    """What `helm package` takes."""
    try:
        ignores = matcher(decode(files.get(".helmignore", b""), "replace").splitlines())
    except (ValueError, re.error):
        raise BuildFault("the .helmignore of this dependency has a malformed pattern", "correct it") from None
    return {path: data for path, data in files.items() if not ignores(path)}


def _first(data: bytes, file: str) -> Document:
    """Helm itself says what is wrong with a file that is no mapping."""
    parsed = parse_file(data, file)
    return next((each for each in parsed.documents if isinstance(each.value, dict)), Document({}, file, ""))


def _dependencies(document: Document) -> list[dict[str, Any]]:
    listed = document.value.get("dependencies")
    return [each if isinstance(each, dict) else {} for each in listed] if isinstance(listed, list) else []
