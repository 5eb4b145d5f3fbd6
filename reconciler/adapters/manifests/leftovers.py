"""Manifests that lie among a source's files, and that nothing applies."""

import posixpath
from collections.abc import Collection, Iterator, Mapping

from reconciler.adapters.files.ignoring import matcher
from reconciler.adapters.files.objects import read_objects
from reconciler.adapters.files.outcomes import skipped
from reconciler.adapters.files.tree import Tree
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES, SUFFIXES, folder_among, folders_above
from reconciler.api.meta import Key
from reconciler.api.yaml.limits import MAX_FILE_BYTES
from reconciler.model.codes import finding
from reconciler.model.findings import Position
from reconciler.model.manifests import Manifests
from reconciler.model.settings import Config


def leftovers(
    tree: Tree,
    config: Config,
    folders: Mapping[str, Key | None],
    accounted: Collection[str],
    ways_in: Mapping[str, str],
) -> Iterator[Manifests]:
    """`folders` has the owner of each folder that was read, and None where it is unknown what is applied."""
    ignores, ours = matcher(config.ignore), {config.paths.hub, config.paths.status, config.paths.templates}
    outermost = (folder for folder in folders if folder_among(folder, folders) is None)
    entries = (entry for folder in outermost for entry in tree.entries(folder) if entry.path not in accounted)
    files = [entry.path for entry in entries if not entry.problem and entry.size <= MAX_FILE_BYTES]
    # A kustomization that nothing lists is another hub's overlay or a spare component, with its patches.
    spare = {posixpath.dirname(file) for file in files if posixpath.basename(file) in KUSTOMIZATION_NAMES}
    for file in files:
        above = [folder for folder in folders_above(file) if folder in folders or folder in spare]
        owner = folders.get(above[-1]) if above else None
        is_unlisted_base = posixpath.basename(file) in KUSTOMIZATION_NAMES
        owner = folders.get(above[-2]) if is_unlisted_base and owner is None and len(above) > 1 else owner
        if (
            owner is None
            or not file.lower().removesuffix(".txt").endswith(SUFFIXES)
            or ignores(file)
            or folder_among(file, ours)
        ):
            continue
        data = tree.read(file)
        if b"kind: Component" not in data if is_unlisted_base else read_objects(data, file, expected=False).documents:
            what = "folder" if is_unlisted_base else "file"
            message = f"{owner} does not apply this {what}"
            hint = "add it to `resources` in a kustomization, or list it under `ignore`"
            if not file.endswith((".yaml", ".yml")):
                hint = f"rename it to end in .yaml, {hint}"
            code = "not-in-kustomization"
            if way_in := ways_in.get(next(folder for folder in reversed(above) if folder in folders)):
                code, hint = "file-not-read", f"{way_in}, or list it under `ignore`"
            yield skipped(file, f"is not applied by {owner}", finding(code, message, hint, Position(file, 1)))
