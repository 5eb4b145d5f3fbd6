"""The files that a kustomization reads. Only these are given to kustomize, so a build depends on the tree alone."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from reconciler.adapters.files.documents import Document, ParsedFile, parse_file
from reconciler.adapters.files.tree import Entry, Tree
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES
from reconciler.api.yaml.limits import MAX_DEPTH, MAX_FILE_BYTES, MIB
from reconciler.model.codes import finding
from reconciler.model.findings import FieldPath, Finding, Position, Severity

FLUX_API = "kustomize.toolkit.fluxcd.io/"
# Fields whose text names a file or a folder. Go matches field names in any case.
_PLUGIN_FIELDS = ("generators", "transformers", "validators")
_GENERATOR_FIELDS = ("files", "envs", "env")
_FILE_FIELDS = {
    *("resources", "bases", "components", "crds", "configurations", "patchesstrategicmerge", *_PLUGIN_FIELDS),
    *("path", "paths", "targetfilepath", *_GENERATOR_FIELDS),
}
# Fields with such fields inside them.
_NESTING_FIELDS = {"patches", "patchesjson6902", "replacements", "openapi", "configmapgenerator", "secretgenerator"}
_REMOTE = re.compile(r"[a-z][a-z0-9+.-]*://|git::|[\w.-]+@[\w.-]+[:/]|github\.com[:/]", re.IGNORECASE)


@dataclass
class Inputs:
    file: str
    is_component: bool = False
    is_circular: bool = False
    files: dict[str, bytes] = field(default_factory=dict)
    # Those that kustomize parses. Generators take in the others as they are.
    parsed: set[str] = field(default_factory=set)
    bases: set[str] = field(default_factory=set)
    faults: list[Finding] = field(default_factory=list)
    followed: set[tuple[str, str | None]] = field(default_factory=set)

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.file)

    def refuse(self, message: str, hint: str, at: Position) -> None:
        self.faults.append(finding("kustomize-failed", message, hint, at))


class Sources:
    """Reads each file once, however many overlays share it."""

    def __init__(self, tree: Tree, entries: list[Entry]):
        self._tree = tree
        self._entries: dict[str, Entry | None] = {entry.path: entry for entry in entries}
        self.read = cache(self._read)
        self._parsed = cache(self._parse)

    def is_kustomization(self, file: str) -> bool:
        """Flux has an object of the same kind, which people save under the same name."""
        value = self._first_value(file)
        return not str(value.get("apiVersion")).startswith(FLUX_API)

    def inputs_of(self, file: str) -> Inputs:
        inputs = Inputs(file, is_component=self._first_value(file).get("kind") == "Component")
        self._add_kustomization(inputs, file, Position(file), (), None)
        return inputs

    def _add_kustomization(
        self, inputs: Inputs, file: str, at: Position, trail: tuple[str, ...], plugins_of: str | None
    ) -> None:
        """`plugins_of`: its resources configure plugins for the kustomization in that folder."""
        if file in trail or len(trail) > MAX_DEPTH:
            inputs.is_circular = inputs.is_circular or file == inputs.file
            inputs.refuse(f"kustomizations list each other in a circle, through {file}", "remove this entry", at)
        elif (file not in inputs.files or plugins_of is not None) and self._add_file(inputs, file, at):
            inputs.parsed.add(file)
            for document in self._documents(inputs, file):
                self._follow(inputs, document, posixpath.dirname(file), (*trail, file), plugins_of)

    def _follow(
        self, inputs: Inputs, document: Document, folder: str, trail: tuple[str, ...], plugins_of: str | None
    ) -> None:
        for name, path, text in _references(document.value, ()):
            owner = folder if name in _PLUGIN_FIELDS else plugins_of if name in ("resources", "bases") else None
            if "\n" in text.strip() or text.startswith("{"):
                if name in _PLUGIN_FIELDS:
                    for inline in parse_file(text.encode(), document.file).documents:
                        self._follow(inputs, inline, folder, trail, None)
                continue
            text = text.partition("=")[2] if name == "files" and "=" in text else text
            target = posixpath.normpath(posixpath.join(folder, text))
            if name not in _GENERATOR_FIELDS:
                inputs.parsed.add(target)
            if problem := _out_of_reach(text, target):
                inputs.refuse(*problem, document.locate(path).at)
            elif base := self._kustomization_in(target):
                inputs.bases.add(posixpath.dirname(base))
                self._add_kustomization(inputs, base, document.locate(path).at, trail, owner)
            elif self._entry(target) is None:
                hint = "correct the path; a folder needs a kustomization.yaml of its own"
                # A literal under `files` or `envs` would be taken for a path.
                where = "this path" if path[0] == "secretGenerator" else target
                inputs.refuse(f"there is no file or kustomization at {where}", hint, document.locate(path).at)
            elif self.read(target) is None:
                self._add_file(inputs, target, document.locate(path).at)
            elif (target, owner) not in inputs.followed:
                inputs.followed.add((target, owner))
                self._add_file(inputs, target, Position(target))
                for plugin in self._documents(inputs, target) if owner is not None else ():
                    self._follow(inputs, plugin, owner or "", trail, None)

    def _add_file(self, inputs: Inputs, file: str, at: Position) -> bool:
        data, entry = self.read(file), self._entry(file)
        if data is None:
            cause = (entry and entry.problem) or f"it is larger than {MAX_FILE_BYTES // MIB} MiB"
            inputs.refuse(f"{file} cannot be read: {cause}", "commit it as a plain file within that limit", at)
            return False
        inputs.files[file] = data
        return True

    def _documents(self, inputs: Inputs, file: str) -> list[Document]:
        parsed = self._parsed(file)
        inputs.faults += (each for each in (*parsed.faults, *parsed.remarks) if each.severity is Severity.ERROR)
        return parsed.documents

    def _kustomization_in(self, folder: str) -> str | None:
        if self._entries.get(folder):
            return None
        files = (posixpath.normpath(f"{folder}/{name}") for name in KUSTOMIZATION_NAMES)
        return next(filter(self._entry, files), None)

    def _entry(self, file: str) -> Entry | None:
        if file not in self._entries:
            self._entries[file] = next((entry for entry in self._tree.entries(file) if entry.path == file), None)
        return self._entries[file]

    def _read(self, file: str) -> bytes | None:
        entry = self._entry(file)
        return None if entry is None or entry.problem or entry.size > MAX_FILE_BYTES else self._tree.read(file)

    def _parse(self, file: str) -> ParsedFile:
        return parse_file(self.read(file) or b"", file)

    def _first_value(self, file: str) -> dict[str, Any]:
        documents = self._parsed(file).documents
        return documents[0].value if documents and isinstance(documents[0].value, dict) else {}


def _references(value: Any, above: FieldPath) -> Iterator[tuple[str, FieldPath, str]]:
    """The field's name, the path to the entry, and its text."""
    for key, content in value.items() if isinstance(value, dict) else ():
        name = key.casefold()
        for index, each in enumerate(content if isinstance(content, list) else [content]):
            path = (*above, key, index) if isinstance(content, list) else (*above, key)
            if isinstance(each, str) and each and (name in _FILE_FIELDS or name == "patches"):
                yield name, path, each
            elif name in _NESTING_FIELDS or name == "items":
                yield from _references(each, path)


def _out_of_reach(text: str, target: str) -> tuple[str, str] | None:
    if _REMOTE.match(text):
        hint = "copy it into the repository with `kustomize localize`, or pipe the built manifests to `--manifests -`"
        return "this entry is remote, and a plan must follow from the commit alone", hint
    if target.startswith("/") or target.split("/")[0] == "..":
        return "this entry leads outside the repository", "move it inside, or give --repo a folder that holds both"
    return None
