"""The kustomization that Flux builds: the folder's own or a generated one, with the object's fields laid over it."""

import json
import posixpath
from collections.abc import Iterator
from typing import Any

import msgspec

from reconciler.adapters.appliers.context import Context
from reconciler.adapters.appliers.flux import plain
from reconciler.adapters.appliers.flux.artifacts import Artifact
from reconciler.adapters.appliers.flux.spec import Edits, Kustomization
from reconciler.adapters.appliers.specs import failed
from reconciler.adapters.files.ignoring import matcher
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES, folders_above
from reconciler.api.meta import Json
from reconciler.model.findings import FieldPath, Position
from reconciler.model.manifests import Manifest, Manifests, Spot

# Flux reads the folder's own kustomization leniently: in any case, and without the fields that kustomize lacks.
_KNOWN_FIELDS = {
    name.lower(): name
    for name in (
        *("apiVersion", "kind", "metadata", "openapi", "namePrefix", "nameSuffix", "namespace", "commonLabels"),
        *("labels", "commonAnnotations", "patchesStrategicMerge", "patchesJson6902", "patches", "images", "imageTags"),
        *("replacements", "replicas", "vars", "sortOptions", "resources", "components", "crds", "bases", "helmCharts"),
        *("configMapGenerator", "secretGenerator", "helmGlobals", "helmChartInflationGenerator", "generatorOptions"),
        *("configurations", "generators", "transformers", "validators", "buildMetadata"),
    )
}


class Overlay:
    """A kustomization with a Flux object's fields, which knows the line behind each of those."""

    def __init__(self, kustomization: Json, manifest: Manifest, above: FieldPath):
        self.kustomization, self._manifest, self._above = dict(kustomization), manifest, above
        self._origins: dict[FieldPath, FieldPath] = {}

    def locate(self, path: FieldPath) -> Spot:
        for length in range(len(path), 0, -1):
            if origin := self._origins.get(path[:length]):
                return self._manifest.locate((*self._above, *origin, *path[length:]))
        return self._manifest.locate(self._above)

    def set(self, name: str, value: Any, field: str = "") -> None:
        if value:
            self.kustomization[name], self._origins[(name,)] = value, (field or name,)

    def append(self, name: str, value: Any, index: int) -> None:
        entries = self._list(name)
        self.kustomization[name], self._origins[name, len(entries)] = [*entries, value], (name, index)

    def edit(self, edits: Edits) -> None:
        for index, patch in enumerate(edits.patches):
            self.append("patches", msgspec.to_builtins(patch), index)
        for index, merge in enumerate(edits.patches_strategic_merge):
            self.append("patchesStrategicMerge", json.dumps(merge), index)
        for index, operations in enumerate(edits.patches_json6902):
            self.append("patchesJson6902", {**operations, "patch": json.dumps(operations.get("patch"))}, index)
        for index, image in enumerate(edits.images):
            images, new = self._list("images"), msgspec.to_builtins(image)
            names = [entry.get("name") if isinstance(entry, dict) else None for entry in images]
            if image.name not in names:
                self.append("images", new, index)
                continue
            position = names.index(image.name)
            dropped = ("newTag", "digest") if image.new_tag or image.digest else ()
            images[position] = {name: value for name, value in images[position].items() if name not in dropped} | new
            self.kustomization["images"], self._origins["images", position] = images, ("images", index)

    def _list(self, name: str) -> list[Any]:
        entries = self.kustomization.get(name) or []
        return list(entries) if isinstance(entries, list) else [entries]


def build(manifest: Manifest, spec: Kustomization, folder: str, artifact: Artifact, context: Context) -> Manifests:
    file = plain.kustomization_in(artifact, folder)
    if file:
        written = plain.parse_kustomization(artifact.read(file), file).value
        known = {_KNOWN_FIELDS[name.lower()]: value for name, value in written.items() if name.lower() in _KNOWN_FIELDS}
        kustomization = {name: value for name, value in known.items() if value}
    else:
        kustomization = {"resources": [f"./{path}" for path in _scan(manifest, folder, artifact, context)]}
    overlay = Overlay(kustomization, manifest, ("spec",))
    overlay.set("namespace", spec.target_namespace, "targetNamespace")
    overlay.set("namePrefix", spec.name_prefix)
    overlay.set("nameSuffix", spec.name_suffix)
    overlay.set("buildMetadata", list(spec.build_metadata))
    overlay.edit(spec)
    for index, component in enumerate(spec.components):
        if not spec.ignore_missing_components or artifact.entries(
            posixpath.normpath(posixpath.join(folder, component))
        ):
            overlay.append("components", component, index)
    if (files := plain.listed_files(artifact, folder, overlay.kustomization)) is not None:
        return plain.read_files(artifact, files)
    from reconciler.adapters.appliers.kustomize.building import build_folder, made_up

    file, at = file or posixpath.join(folder, KUSTOMIZATION_NAMES[0]), manifest.at("spec", "path")
    arguments = (artifact, context.remotes, file, overlay.kustomization, at, overlay.locate)
    if not context.is_wanted and not (inputs := made_up(*arguments)).faults:
        context.put_off(inputs.files.values())
    return build_folder(*arguments, unrestricted=True, helm=False)


def _scan(manifest: Manifest, folder: str, artifact: Artifact, context: Context) -> Iterator[str]:
    """The YAML files at any depth, and in place of their files the folders that have a kustomization."""
    entries, ignores = artifact.entries(folder), matcher(context.config.ignore)
    if not entries or entries[0].path == folder:
        hint = "correct the path; to empty a folder, leave a file such as .gitkeep in it"
        raise failed(f"Flux finds no folder {folder or '.'}, so {context.key} fails", hint, manifest.at("spec", "path"))
    bases = {posixpath.dirname(e.path) for e in entries if posixpath.basename(e.path) in KUSTOMIZATION_NAMES}
    found = set()
    for entry in entries:
        if base := next((above for above in folders_above(entry.path) if above in bases), None):
            found.add(base)
        elif entry.path.endswith((".yaml", ".yml")) and plain.is_readable(artifact, entry.path):
            plain.read_file(artifact.read(entry.path), entry.path)
            found.add(entry.path)
        elif ignores(entry.path) or ignores(entry.path + "/"):
            continue
        elif entry.path.endswith((".yaml", ".yml")) or "submodule" in entry.problem:
            message = f"this cannot be read: {entry.problem or 'it is too large'}"
            raise failed(message, "commit the files themselves, or list it under `ignore`", Position(entry.path))
    return (path[len(folder) :].lstrip("/") for path in sorted(found, key=lambda path: path.split("/")))
