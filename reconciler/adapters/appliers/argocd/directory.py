"""A source of plain manifests."""

import posixpath
from collections.abc import Iterator

from reconciler.adapters.appliers.argocd.checkout import Checkout, content_of
from reconciler.adapters.appliers.argocd.globs import matches_filter
from reconciler.adapters.appliers.context import Context
from reconciler.adapters.appliers.specs import NotBuilt, failed, not_understood
from reconciler.adapters.appliers.watching import watch_inputs
from reconciler.adapters.files.documents import parse_file
from reconciler.adapters.files.outcomes import combined, skipped
from reconciler.adapters.files.text import decode
from reconciler.adapters.files.tree import Entry
from reconciler.adapters.files.tree_paths import SUFFIXES
from reconciler.model.findings import Position
from reconciler.model.manifests import Manifests

_SKIP_MARK = "+argocd:skip-file-rendering"
# A file that does not decode fails the source if it has all of these, and is passed over if not.
_SIGNS = ("apiVersion:", "kind:", "metadata:")


def build(checkout: Checkout, folder: str) -> Manifests:
    return combined(list(_parts(checkout, folder)))


def _parts(checkout: Checkout, folder: str) -> Iterator[Manifests]:
    context, options = checkout.context, checkout.source.directory
    written_by_us = (f"{context.config.paths.hub}/", f"{context.config.paths.status}/")
    suffix, subfolder = "end its name in .yaml, .yml or .json", "set directory.recurse if it is in a subfolder"
    context.ways_in[folder] = suffix if options.recurse else f"{subfolder}, {suffix}"
    for entry in context.tree.entries(folder):
        name = entry.path[len(folder) :].lstrip("/")
        is_submodule = "submodule" in entry.problem and options.recurse
        has_suffix = options.disable_extension_filter or name.endswith((*SUFFIXES, ".jsonnet"))
        if entry.path.startswith(written_by_us):
            continue
        if options.exclude and matches_filter(options.exclude, f"{name}/" if is_submodule else name):
            yield skipped(entry.path, f"is excluded by {context.key}")
        elif options.include and not matches_filter(options.include, name) and not is_submodule:
            yield skipped(entry.path, f"is not included by {context.key}")
        elif is_submodule or (has_suffix and (options.recurse or "/" not in name)):
            try:
                yield _read(checkout, entry)
            except NotBuilt as error:
                yield error.manifests


def _read(checkout: Checkout, entry: Entry) -> Manifests:
    context, file = checkout.context, entry.path
    data = content_of(context, entry)
    text = decode(data, "replace")
    if _SKIP_MARK in text:
        return skipped(file, f"is marked {_SKIP_MARK}")
    if file.endswith(".jsonnet"):
        watch_inputs(context, [file, *_libraries(context, checkout.source.directory.jsonnet.get("libs"))])
        raise not_understood("Jsonnet is not evaluated", Position(file, 1))
    found = context.objects_in(file)
    is_json = file.endswith(".json")
    if is_json and len(parse_file(data, file).documents) > 1:
        raise failed("Argo CD takes only one object from a JSON file", "put them in a `kind: List`", Position(file, 1))
    if found.documents or not (text.strip() or is_json):
        return found
    documents = parse_file(data, file).documents
    has_kind = any(isinstance(document.value, dict) and document.value.get("kind") for document in documents[:1])
    looks_like_manifest = is_json or has_kind or all(sign in text for sign in _SIGNS)
    if found.unreadable and (looks_like_manifest or any(sign in text for sign in (_SIGNS[0], "<<<<<<<", "\0"))):
        return found
    if looks_like_manifest and (documents or is_json):
        message = f"{context.key} takes this file for a manifest, which it is not, and so fails"
        hint = f"add it to directory.exclude{'' if is_json else f', or mark it with `# {_SKIP_MARK}`'}"
        raise failed(message, hint, Position(file, 1))
    return skipped(file, "holds no Kubernetes objects")


def _libraries(context: Context, written: object) -> list[str]:
    paths = (context.in_tree(posixpath.normpath(str(path))) for path in (written if isinstance(written, list) else ()))
    return [path for path in paths if path]
