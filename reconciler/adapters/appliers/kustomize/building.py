"""Builds a kustomization, of the tree or of an applier's making."""

import copy
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import getitem
from typing import Any

from reconciler.adapters.appliers.builders.faults import BuildFault
from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.appliers.builders.sandbox import find_program
from reconciler.adapters.appliers.builders.values import ABSENT, value_at
from reconciler.adapters.appliers.helm.program import find_helm
from reconciler.adapters.appliers.helm.rendering import values_to_hide
from reconciler.adapters.appliers.kustomize.inputs import BuildInputs, Sources
from reconciler.adapters.appliers.kustomize.origins import Origins, layers_of
from reconciler.adapters.appliers.kustomize.running import Job, run
from reconciler.adapters.appliers.specs import Locate
from reconciler.adapters.files.documents import Document
from reconciler.adapters.files.tree import MemoryTree, Tree
from reconciler.api.meta import Json
from reconciler.model.findings import FieldPath, Position
from reconciler.model.manifests import Manifest, Manifests, Spot


@dataclass
class _MadeUp(Document):
    """An applier's kustomization. What it shares with the file that it stands for lies in that file."""

    real: Document | None = None
    elsewhere: Locate = field(kw_only=True)

    def locate(self, path: FieldPath) -> Spot:
        value = value_at(self.value, path)
        if self.real and value is not ABSENT and value_at(self.real.value, path) == value:
            return self.real.locate(path)
        return self.elsewhere(path)


def build_all(roots: Sequence[BuildInputs]) -> list[Manifests]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(_build, roots))


def build_folder(
    tree: Tree,
    remotes: Remotes,
    file: str,
    kustomization: Json,
    at: Position,
    locate: Locate | None = None,
    *,
    unrestricted: bool = False,
    helm: bool = True,
) -> Manifests:
    """Builds as if `file`, which need not exist, held the kustomization. `locate` places what the real one lacks.

    `unrestricted` lets a kustomization list files outside its own folder, though never outside the tree.
    """
    inputs = made_up(tree, remotes, file, kustomization, at, locate)
    for listed in () if helm else inputs.charts:
        fault = BuildFault("this applier does not build `helmCharts`", "install the chart with a HelmRelease")
        inputs.refuse(fault, inputs.in_repository(listed.kustomization.locate(listed.path).at))
    return _build(inputs, unrestricted=unrestricted)


def patch_objects(
    documents: Sequence[Manifest], kustomization: Json, at: Position, locate: Locate | None = None
) -> Manifests:
    """Runs a kustomization over objects that are built already. Each keeps its file and its lines."""
    if not documents:
        return Manifests()
    sources = {f"{index}.json": document for index, document in enumerate(documents)}
    tree = MemoryTree({name: _as_json(document.body) for name, document in sources.items()})
    inputs = made_up(tree, Remotes(), "kustomization.yaml", {**kustomization, "resources": list(sources)}, at, locate)
    inputs.stand_ins |= dict.fromkeys(sources, at)
    return _build(inputs, sources=sources)


def made_up(tree: Tree, remotes: Remotes, file: str, value: Json, at: Position, locate: Locate | None) -> BuildInputs:
    """What a build would read if `file` held this kustomization."""
    sources = Sources(tree, [], remotes)
    real = next(iter(sources.parse(file).documents), None)
    sources.put(file, _as_json(value), _MadeUp(value, file, "", real=real, elsewhere=locate or (lambda _: Spot(at))))
    inputs = sources.inputs_of(file, is_followed=True)
    if real is None and at.file != file:
        inputs.stand_ins[file] = at
    return inputs


def _build(inputs: BuildInputs, *, unrestricted: bool = False, sources: dict[str, Manifest] | None = None) -> Manifests:
    try:
        program = _find_kustomize()
        if inputs.faults:
            built = Manifests(findings=tuple(inputs.faults), unreadable=(inputs.file,))
        else:
            built = run(_job(inputs, (*program, *["--load-restrictor=LoadRestrictionsNone"] * unrestricted)))
    except BuildFault as fault:
        built = fault.as_manifests("kustomize-failed", Position(inputs.file, 0 if fault.code else 1))
    origins = Origins(inputs, sources or {})
    return Manifests(
        tuple(map(origins.trace, built.documents)),
        tuple(replace(found, at=found.at and inputs.in_repository(found.at)) for found in built.findings),
        tuple(inputs.in_repository(Position(file)).file for file in built.unreadable),
    )


def _find_kustomize() -> tuple[str, str]:
    for name, command in (("kustomize", "build"), ("kubectl", "kustomize")):
        if program := find_program(name):
            return program, command
    message = "this folder needs kustomize, and neither `kustomize` nor `kubectl` is on PATH"
    hint = "install one of them, or pipe the built manifests to `--manifests -`"
    raise BuildFault(message, hint, code="kustomize-missing")


def _job(inputs: BuildInputs, command: tuple[str, ...]) -> Job:
    root = inputs.kustomizations.get(inputs.file)
    settings = root.value if root and isinstance(root.value, dict) else {}
    wanted = settings.get("buildMetadata") or []
    # With our setting added, kustomize would no longer refuse an empty one.
    if not isinstance(wanted, list) or all(settings[key] is None for key in settings.keys() - {"apiVersion", "kind"}):
        raise BuildFault("the kustomization is empty or malformed", "list the folder's manifests under `resources:`")
    edits: dict[str, dict[FieldPath, Any]] = {**inputs.localized}
    edits[inputs.file] = {**edits.get(inputs.file, {}), ("buildMetadata",): [*wanted, "originAnnotations"]}
    files = inputs.files | {file: _edited(inputs.kustomizations[file].value, edits[file]) for file in edits}
    hidden = (values_to_hide(listed.chart.files, layers_of(inputs, listed)) for listed in inputs.charts)
    helm = find_helm() if inputs.charts else None
    parsed = frozenset(inputs.parsed)
    return Job(command, helm, inputs.file, tuple(sorted(files.items())), parsed, frozenset().union(*hidden))


def _edited(value: Any, edits: dict[FieldPath, Any]) -> bytes:
    value = copy.deepcopy(value)
    for path, new in edits.items():
        reduce(getitem, path[:-1], value)[path[-1]] = new
    return _as_json(value)


def _as_json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")
