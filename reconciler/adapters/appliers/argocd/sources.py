"""Finds a source's folder and its tool, and builds it."""

import posixpath
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from reconciler.adapters.appliers.argocd import directory, helm, kustomize
from reconciler.adapters.appliers.argocd.checkout import (
    Checkout,
    content_of,
    file_entry,
    first_document,
    is_applied_branch,
    joined,
    mapping_in,
)
from reconciler.adapters.appliers.argocd.globs import TooManyAlternatives
from reconciler.adapters.appliers.argocd.merging import locate_merged, merge_patch
from reconciler.adapters.appliers.argocd.spec import ApplicationSpec, Directory, Helm, Kustomize, Source
from reconciler.adapters.appliers.context import Context, Elsewhere
from reconciler.adapters.appliers.specs import Locate, decode, failed, not_understood
from reconciler.adapters.appliers.watching import watch_inputs
from reconciler.adapters.files.tree_paths import folders_above
from reconciler.model.manifests import Manifests
from reconciler.model.settings import Paths

_NOT_OVERRIDDEN = ("repoURL", "path", "chart", "targetRevision")


def build_source(
    context: Context, spec: ApplicationSpec, written: Any, locate: Locate, refs: Mapping[str, Source]
) -> Manifests:
    """Raises NotBuilt or Elsewhere."""
    source = decode(written, Source, locate)
    checkout = Checkout(
        context, source, locate, None, spec.project, spec.destination.namespace, refs, len(spec.sources) < 2
    )
    if spec.sources and source.ref and not (source.path or source.chart):
        return Manifests()
    try:
        if source.chart or (source.repo_url.startswith("oci://") and source.helm != Helm()):
            built = helm.build(checkout, None)
        else:
            folder = _folder(checkout)
            checkout = _with_overrides(replace(checkout, folder=folder), written, folder)
            built = _build_folder(checkout, folder)
    except TooManyAlternatives as error:
        raise not_understood(str(error), checkout.at(), "use fewer braces") from None
    return replace(built, findings=(*built.findings, *checkout.remarks))


def claim(context: Context, folder: str) -> None:
    """A source above the entry folder need not reach into it, and takes only the files that it reads."""
    if folder not in folders_above(joined("", context.config.paths.manifests)):
        context.claim(folder)


def _folder(checkout: Checkout) -> str:
    context, source = checkout.context, checkout.source
    if not is_applied_branch(context, source.repo_url, source.target_revision):
        helm.inputs(checkout)
        if is_applied_branch(context, source.repo_url, ""):
            why = f"it follows {source.target_revision}, which is not the branch that is planned"
            hint = "review that revision by itself; if it is the branch that pull requests go to, set `branch`"
            _keep_out_of_entry_folder(checkout)
            raise Elsewhere(why, hint, checkout.at("targetRevision"))
        hint = "if that is this repository, add its URL to `repositories`"
        raise Elsewhere("its source is another repository", hint, checkout.at("repoURL"), "others")
    if source.path.startswith("/") or joined("", source.path).partition("/")[0] == "..":
        hint = "write it from the top of the repository, without a leading /"
        raise failed("Argo CD refuses a path that is absolute or leaves the repository", hint, checkout.at("path"))
    if not source.path:
        raise failed("the source has no path and no chart", "write `path: .` for the top folder", checkout.at())
    folder = context.in_tree(source.path)
    if folder is None:
        raise Elsewhere("its path lies outside the folder that is planned", "plan from the top", checkout.at("path"))
    claim(context, folder)
    entries = context.tree.entries(folder)
    if entries and entries[0].path == folder and entries[0].problem:
        content_of(context, entries[0])
    if not entries or entries[0].path == folder:
        hint = "correct the path; to remove its objects, delete the Application"
        raise failed(f"there is no folder {source.path}, so {context.key} syncs nothing", hint, checkout.at("path"))
    return folder


def _keep_out_of_entry_folder(checkout: Checkout) -> None:
    """Today's files of a pinned source are not applied, even where they lie beside the Application."""
    context, folder = checkout.context, checkout.context.in_tree(checkout.source.path)
    entry = context.config.paths.manifests
    # Without the default folder, the whole repository is the entry folder.
    is_inside = folder and (entry in (".", Paths().manifests) or entry in folders_above(folder))
    if folder and is_inside and folder not in folders_above(checkout.at().file):
        context.claim(folder)


def _with_overrides(checkout: Checkout, written: Any, folder: str) -> Checkout:
    """With what `.argocd-source.yaml` says, where Argo CD Image Updater writes."""
    context, locate, key = checkout.context, checkout.locate, checkout.context.key
    # The last is for an Application outside Argo CD's own namespace.
    for suffix in ("", f"-{key.name}", f"-{key.namespace}_{key.name}"):
        if entry := file_entry(context, posixpath.join(folder, f".argocd-source{suffix}.yaml")):
            document = first_document(content_of(context, entry), entry.path)
            patch = {name: value for name, value in mapping_in(document).items() if name not in _NOT_OVERRIDDEN}
            written, locate = merge_patch(written, patch), locate_merged(locate, patch, document.locate)
    return replace(checkout, source=decode(written, Source, locate), locate=locate)


def _build_folder(checkout: Checkout, folder: str) -> Manifests:
    source = checkout.source
    # Argo CD drops a tool's block that sets nothing, and then tells the tool from the files.
    is_set = {
        "kustomize": source.kustomize != Kustomize(),
        "helm": source.helm != Helm(),
        "directory": source.directory != Directory(),
        "plugin": source.plugin is not None,
    }
    tools = [tool for tool in is_set if is_set[tool]]
    if len(tools) > 1:
        raise failed(f"the source has both {tools[0]} and {tools[1]}", "keep one", checkout.at(tools[1]))
    if tools == ["plugin"]:
        watch_inputs(checkout.context, [folder])
        raise not_understood("a plugin makes the manifests, and plugins are never run", checkout.at("plugin"))
    if tools == ["kustomize"] or (not tools and kustomize.kustomization_in(checkout, folder)):
        return kustomize.build(checkout, folder)
    if tools == ["helm"] or (not tools and file_entry(checkout.context, posixpath.join(folder, "Chart.yaml"))):
        return helm.build(checkout, folder)
    return directory.build(checkout, folder)
