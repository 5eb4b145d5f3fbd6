"""The files that a kustomization reads. Only these are given to kustomize, so a build depends on them alone."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from reconciler.adapters.appliers.builders.faults import BuildFault, NotAllowed
from reconciler.adapters.appliers.builders.reach import entry_at, inside, read_file
from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.appliers.builders.values import nodes
from reconciler.adapters.appliers.helm.charts import Chart
from reconciler.adapters.appliers.kustomize.helm_charts import chart_of, fields_of
from reconciler.adapters.appliers.kustomize.mounts import Mounts, mount_of
from reconciler.adapters.files.documents import Document, ParsedFile, parse_file
from reconciler.adapters.files.tree import Entry, Tree
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES
from reconciler.api.yaml.limits import MAX_DEPTH
from reconciler.model.codes import NOT_UNDERSTOOD
from reconciler.model.findings import FieldPath, Finding, Position, Severity

FLUX_API = "kustomize.toolkit.fluxcd.io/"
# Fields whose text names a file or a folder. Go matches field names in any case.
_PLUGIN_FIELDS = ("generators", "transformers", "validators")
_GENERATOR_FIELDS = ("files", "envs", "env")
_BASE_FIELDS = ("resources", "bases", "components", *_PLUGIN_FIELDS)
# These may hold objects in place of a path.
_INLINE_FIELDS = ("patchesstrategicmerge", "paths", "patches", *_PLUGIN_FIELDS)
_FILE_FIELDS = {
    *(*_BASE_FIELDS, *_INLINE_FIELDS, *_GENERATOR_FIELDS),
    *("crds", "configurations", "path", "targetfilepath", "valuesfile", "additionalvaluesfiles"),
}
# Fields with such fields inside them.
_NESTING_FIELDS = {
    *("patches", "patchesjson6902", "replacements", "openapi", "configmapgenerator", "secretgenerator"),
    *("helmcharts", "items"),
}
# A kustomization of plugins' settings may have these. Any other could change the paths in them after they were checked.
_HARMLESS_FIELDS = {
    *("apiversion", "kind", "metadata", "resources", "bases"),
    *("namespace", "nameprefix", "namesuffix", "commonlabels", "commonannotations"),
}
_URL = re.compile(r"[a-z][a-z0-9+.-]*://|https?:", re.IGNORECASE)
_GIT_ADDRESS = re.compile(r"git::|[a-z][a-z0-9-]*@.*[:/]|github\.com[:/]", re.IGNORECASE)


class ListedChart(NamedTuple):
    chart: Chart
    kustomization: Document
    # Of its entry in there.
    path: FieldPath


@dataclass
class BuildInputs:
    file: str
    is_component: bool = False
    # Whether an applier object asks for the build, so that the rest of git can be judged without it.
    is_followed: bool = False
    is_circular: bool = False
    files: dict[str, bytes] = field(default_factory=dict)
    # Those that kustomize parses. Generators take in the others as they are.
    parsed: set[str] = field(default_factory=set)
    bases: set[str] = field(default_factory=set)
    faults: list[Finding] = field(default_factory=list)
    followed: set[tuple[str, str | None]] = field(default_factory=set)
    # Outermost first.
    kustomizations: dict[str, Document] = field(default_factory=dict)
    charts: list[ListedChart] = field(default_factory=list)
    # For each kustomization with remote entries, the paths that take their place.
    localized: dict[str, dict[FieldPath, str]] = field(default_factory=dict)
    # For each folder or file that the repository lacks, the line that brings it in.
    stand_ins: dict[str, Position] = field(default_factory=dict)

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.file)

    def in_repository(self, at: Position) -> Position:
        while (place := mount_of(at.file) or at.file) in self.stand_ins and self.stand_ins[place] != at:
            at = self.stand_ins[place]
        return at

    def refuse(self, fault: BuildFault, at: Position) -> None:
        code = NOT_UNDERSTOOD if self.is_followed and isinstance(fault, NotAllowed) else "kustomize-failed"
        self.faults += fault.as_manifests(code, at).findings


class Sources:
    """Reads each file once, however many overlays share it."""

    def __init__(self, tree: Tree, entries: list[Entry], remotes: Remotes):
        self._tree, self._remotes = Mounts(tree), remotes
        self._entries: dict[str, Entry | None] = {entry.path: entry for entry in entries}
        self._contents: dict[str, bytes] = {}
        self._parsed: dict[str, ParsedFile] = {}

    def read(self, file: str) -> bytes | None:
        try:
            return self._read(file)
        except BuildFault:
            return None

    def parse(self, file: str) -> ParsedFile:
        if file not in self._parsed:
            self._parsed[file] = parse_file(self.read(file) or b"", file)
        return self._parsed[file]

    def put(self, file: str, data: bytes, document: Document) -> None:
        """Goes on as if the tree had this file."""
        self._entries[file], self._contents[file] = Entry(file, len(data)), data
        self._parsed[file] = ParsedFile(file, [document])

    def is_kustomization(self, file: str) -> bool:
        """Flux has an object of the same kind, which people save under the same name."""
        return not str(self._first_value(file).get("apiVersion")).startswith(FLUX_API)

    def inputs_of(self, file: str, *, is_followed: bool = False) -> BuildInputs:
        inputs = BuildInputs(
            file, is_component=self._first_value(file).get("kind") == "Component", is_followed=is_followed
        )
        try:
            self._add_kustomization(inputs, file, (), None)
        except BuildFault as fault:
            inputs.refuse(fault, Position(file))
        inputs.faults = [replace(fault, at=fault.at and inputs.in_repository(fault.at)) for fault in inputs.faults]
        return inputs

    def _add_kustomization(
        self, inputs: BuildInputs, file: str, trail: tuple[str, ...], plugins_of: str | None
    ) -> None:
        """`plugins_of`: its resources configure plugins for the kustomization in that folder."""
        # A remote that lists itself gets a new folder each time, of the same name.
        mounts = re.findall(r"\.remote-\w+", file)
        if file in trail or len(trail) > MAX_DEPTH or len(set(mounts)) < len(mounts):
            inputs.is_circular = inputs.is_circular or file == inputs.file
            through = "a remote base" if mounts else file
            raise BuildFault(f"kustomizations list each other in a circle, through {through}", "remove this entry")
        if (file, plugins_of) in inputs.followed and file in inputs.kustomizations:
            return
        inputs.followed.add((file, plugins_of))
        inputs.files[file] = self._read(file)
        inputs.parsed.add(file)
        for document in self._documents(inputs, file):
            inputs.kustomizations.setdefault(file, document)
            if plugins_of is not None and not _HARMLESS_FIELDS.issuperset(fields_of(document.value)):
                message = "this kustomization edits the settings of plugins, so what they read cannot be told"
                raise BuildFault(message, "write the settings out, and list them under `resources`", Position(file, 1))
            self._follow(inputs, document, posixpath.dirname(file), (*trail, file), plugins_of)
            self._add_charts(inputs, document)

    def _follow(
        self, inputs: BuildInputs, document: Document, folder: str, trail: tuple[str, ...], plugins_of: str | None
    ) -> None:
        for path, fault in _never_built(document.value):
            inputs.refuse(fault, document.locate(path).at)
        for name, path, text in _references(document.value, ()):
            owner = folder if name in _PLUGIN_FIELDS else plugins_of if name in ("resources", "bases") else None
            key, text = text.split("=", 1) if name == "files" and "=" in text else ("", text)
            try:
                if _URL.match(text) or (name in _BASE_FIELDS and _GIT_ADDRESS.match(text)):
                    text = self._fetch(inputs, document, path, text, may_be_base=name in _BASE_FIELDS)
                    inputs.localized.setdefault(document.file, {})[path] = f"{key}={text}" if key else text
                # Also what looks like an object, since kustomize takes it for a path if it does not like the object.
                target = inside(folder, text, mount_of(folder))
                inline = parse_file(text.encode(errors="replace"), "").documents if name in _INLINE_FIELDS else []
                if inline and all(isinstance(each.value, dict) for each in inline):
                    for each in inline if name in _PLUGIN_FIELDS else ():
                        self._follow(inputs, _within(document, path, each.value), folder, trail, None)
                    continue
                if name not in _GENERATOR_FIELDS:
                    inputs.parsed.add(target)
                # A literal under `files` or `envs` would be taken for a path, and so would a broken patch.
                is_quotable = path[0] != "secretGenerator" and "\n" not in text and not text.startswith("{")
                self._add(inputs, target, _shown(target) if is_quotable else "this path", trail, owner)
            except BuildFault as fault:
                inputs.refuse(fault, document.locate(path).at)

    def _add(self, inputs: BuildInputs, target: str, shown: str, trail: tuple[str, ...], owner: str | None) -> None:
        if base := self._kustomization_in(target):
            inputs.bases.add(posixpath.dirname(base))
            self._add_kustomization(inputs, base, trail, owner)
        elif self._entry(target) is None:
            hint = "correct the path; a folder needs a kustomization.yaml of its own"
            raise BuildFault(f"there is no file or kustomization at {shown}", hint)
        elif (target, owner) not in inputs.followed:
            inputs.files[target] = self._read(target)
            inputs.followed.add((target, owner))
            for plugin in self._documents(inputs, target) if owner is not None else ():
                self._follow(inputs, plugin, owner or "", trail, None)

    def _fetch(self, inputs: BuildInputs, document: Document, path: FieldPath, url: str, *, may_be_base: bool) -> str:
        """The path from the kustomization to a copy of the remote."""
        from reconciler.adapters.appliers.kustomize.remote_bases import fetch_entry

        if inputs.kustomizations.get(document.file) is not document:
            raise BuildFault("this entry of a plugin's settings is remote", "copy the file into the repository")
        files, meant = fetch_entry(self._remotes, url, may_be_base=may_be_base)
        mount = self._tree.mount(posixpath.dirname(document.file), url, files)
        inputs.stand_ins[mount] = document.locate(path).at
        return posixpath.join(posixpath.basename(mount), inside("", meant))

    def _add_charts(self, inputs: BuildInputs, document: Document) -> None:
        listed = document.value.items() if isinstance(document.value, dict) else ()
        for key, entries in listed:
            for index, entry in enumerate(entries if key.casefold() == "helmcharts" and type(entries) is list else ()):
                try:
                    shared = fields_of(document.value).get("helmglobals")
                    place, chart = chart_of(self._tree, self._remotes, posixpath.dirname(document.file), entry, shared)
                except BuildFault as fault:
                    inputs.refuse(fault, document.locate((key, index)).at)
                    continue
                inputs.files |= {posixpath.join(place, file): data for file, data in chart.files.items()}
                inputs.charts.append(ListedChart(chart, document, (key, index)))

    def _documents(self, inputs: BuildInputs, file: str) -> list[Document]:
        parsed = self.parse(file)
        inputs.faults += (each for each in (*parsed.faults, *parsed.remarks) if each.severity is Severity.ERROR)
        return parsed.documents

    def _kustomization_in(self, folder: str) -> str | None:
        if self._entries.get(folder):
            return None
        return next(filter(self._entry, (posixpath.join(folder, name) for name in KUSTOMIZATION_NAMES)), None)

    def _entry(self, file: str) -> Entry | None:
        if file not in self._entries:
            self._entries[file] = entry_at(self._tree, file)
        return self._entries[file]

    def _read(self, file: str) -> bytes:
        if file not in self._contents:
            self._contents[file] = read_file(self._tree, self._entry(file) or Entry(file, 0, "there is no such file"))
        return self._contents[file]

    def _first_value(self, file: str) -> dict[str, Any]:
        documents = self.parse(file).documents
        return documents[0].value if documents and isinstance(documents[0].value, dict) else {}


def _references(value: Any, above: FieldPath) -> Iterator[tuple[str, FieldPath, str]]:
    """The field's name, the path to the entry, and its text."""
    for key, content in value.items() if isinstance(value, dict) else ():
        name = key.casefold()
        for index, each in enumerate(content if isinstance(content, list) else [content]):
            path = (*above, key, index) if isinstance(content, list) else (*above, key)
            if isinstance(each, str) and each and name in _FILE_FIELDS:
                # A transformer's `patches` is nothing but inline.
                if name != "patches" or isinstance(content, list):
                    yield name, path, each
            elif name in _NESTING_FIELDS:
                yield from _references(each, path)


def _never_built(value: Any) -> Iterator[tuple[FieldPath, BuildFault]]:
    """Inline YAML past the limits, and the older ways to name a chart."""
    for path, each in nodes(value):
        key = str(path[-1]).casefold() if path else ""
        if "helmchartinflationgenerator" in (key, key == "kind" and str(each).casefold()):
            yield path, BuildFault("a Helm chart is built only from `helmCharts`", "list it there")
        elif isinstance(each, str) and "&" in each and "*" in each and "literals" not in path:
            for fault in parse_file(each.encode(errors="replace"), "").faults:
                if fault.code == "refused-over-limit":
                    yield path, BuildFault(fault.message, fault.hint, code=fault.code)


def _within(document: Document, path: FieldPath, value: Any) -> Document:
    """Inline YAML as a document, all of which lies where its text starts."""
    at = document.locate(path).at
    return Document(value, at.file, "", at.line - 1)


def _shown(path: str) -> str:
    mount = mount_of(path)
    return f"{path[len(mount) + 1 :] or 'the top'} of a remote base" if mount else path or "."
