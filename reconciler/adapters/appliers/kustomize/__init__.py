"""Folders with a kustomization are built, so that no patch or base is ever taken for an object."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from reconciler.adapters.appliers import may_hold_appliers
from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.appliers.kustomize.building import build_all
from reconciler.adapters.appliers.kustomize.inputs import BuildInputs, Sources
from reconciler.adapters.files.objects import read_objects
from reconciler.adapters.files.outcomes import combined, skipped, unreadable
from reconciler.adapters.files.tree import Entry, Tree
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES, SUFFIXES, folder_among
from reconciler.api.meta import dig, group_and_version
from reconciler.api.scopes import BUILT_IN
from reconciler.model.codes import finding
from reconciler.model.findings import Position
from reconciler.model.manifests import Manifest, Manifests, Source, SourceState


def build_kustomizations(
    tree: Tree, entries: list[Entry], outer: list[Entry], remotes: Remotes
) -> tuple[Manifests, list[Entry], set[str]]:
    """What the kustomizations among the entries yield, the entries that are none of their business, and the files read.

    `outer` are kustomizations above the manifests folder. They count if they list a file in it, which may be a patch.
    """
    sources = Sources(tree, entries, remotes)
    found = {
        entry.path: sources.inputs_of(entry.path)
        for entry in (*outer, *entries)
        if posixpath.basename(entry.path) in KUSTOMIZATION_NAMES and sources.is_kustomization(entry.path)
    }
    above = [found.pop(entry.path) for entry in outer if entry.path in found]
    folders = {each.folder for each in found.values()}
    loose = {entry.path for entry in entries if folder_among(entry.path, folders) is None}
    found.update((each.file, each) for each in above if not loose.isdisjoint(each.files))

    roots = _roots(list(found.values()))
    results = build_all(roots)
    used = {file for root in roots for file in root.files}
    parts = [*map(_with_source, roots, _without_overlap(roots, results))]
    rest = [entry for entry in entries if entry.path not in used]
    if not any(part.unreadable for part in parts):
        parts += _unlisted(sources, [entry.path for entry in rest if entry.path not in loose], found)
    return combined(parts), [entry for entry in rest if entry.path in loose], used


def _roots(found: list[BuildInputs]) -> list[BuildInputs]:
    """Not a base or a component, and not below another kustomization, which alone says what its folder holds."""
    bases = {file for each in found for file in each.files if file != each.file}
    tops = [each for each in found if not each.is_component and (each.file not in bases or each.is_circular)]
    folders = {each.folder for each in found if not each.is_component}
    return [each for each in tops if folder_among(each.folder, folders) is None or _lists_a_parent(each)]


def _with_source(root: BuildInputs, built: Manifests) -> Manifests:
    """Tells a review which edits concern a kustomization that failed. Applier objects in it may lead anywhere."""
    if not built.unreadable:
        return built
    paths = frozenset((root.folder, *root.bases, *root.files))
    maybe = frozenset([""] if may_hold_appliers(root.files.values()) else [])
    return replace(built, sources=(Source(None, SourceState.FAILED, paths, maybe, findings=built.findings),))


def _lists_a_parent(inputs: BuildInputs) -> bool:
    """kustomize refuses this, and should get the chance to say so."""
    return any(inputs.folder.startswith(f"{base}/".lstrip("/")) for base in inputs.bases)


def _without_overlap(roots: list[BuildInputs], results: list[Manifests]) -> Iterator[Manifests]:
    """Overlays of one base, one for each hub, cannot all be applied to this one."""
    makers: dict[str, BuildInputs] = {}
    for root, result in zip(roots, results, strict=True):
        clash = next((each for each in result.documents if _identity(each) in makers), None)
        if clash is None:
            makers.update((_identity(each), root) for each in result.documents)
            yield result
        else:
            other, kind = makers[_identity(clash)].file, clash.body["kind"]
            message = f"this kustomization and {other} both yield the same {kind}, from {clash.file}"
            hint = "set paths.manifests to the overlay that this hub gets, or list the other overlays under `ignore`"
            yield unreadable("kustomize-overlap", message, hint, Position(root.file))


def _identity(manifest: Manifest) -> str:
    """kustomize does not know KubeFleet's scopes, so it gives an overlay's namespace to cluster-scoped objects too."""
    body = manifest.body
    namespaced = BUILT_IN.get((group_and_version(body["apiVersion"])[0], body["kind"]), True)
    namespace = namespaced and dig(body, "metadata", "namespace")
    return repr((manifest.file, body["kind"], namespace, dig(body, "metadata", "name")))


def _unlisted(sources: Sources, files: list[str], found: dict[str, BuildInputs]) -> Iterator[Manifests]:
    """A run that its author forgot to list is never applied."""
    spare = {file for each in found.values() if each.is_component for file in each.files}
    covered = {file for each in found.values() for file in each.files if file != each.file}
    for file in files:
        if file not in found and not file.lower().endswith(SUFFIXES):
            continue
        findings = []
        data = None if file in covered or file in spare else sources.read(file)
        if data is not None and (file in found or not read_objects(data, file, expected=False).skipped):
            what = "folder" if file in found else "file"
            message = f"no kustomization lists this {what}, so it is not applied"
            hint = "add it to `resources`, or list it under `ignore`"
            findings.append(finding("not-in-kustomization", message, hint, Position(file, 1)))
        yield skipped(file, "is not listed by a kustomization that is built", *findings)
