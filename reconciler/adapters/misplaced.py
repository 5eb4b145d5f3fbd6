"""Manifests in the folders that are set aside for the export, the status and the templates, where none is read."""

from collections.abc import Iterator

from reconciler.adapters.export.lookalikes import is_manifest, manifests_among, may_be_manifest
from reconciler.adapters.files.ignoring import matcher
from reconciler.adapters.files.objects import read_objects
from reconciler.adapters.files.tree import Tree
from reconciler.adapters.status.layout import is_ours
from reconciler.api.yaml.limits import MAX_FILE_BYTES
from reconciler.model.findings import CannotRun, Position
from reconciler.model.manifests import Manifests
from reconciler.model.settings import Config

_PURPOSES = {"hub": "the hub's export", "status": "the status files", "templates": "the templates of comments"}


def refuse_misplaced(tree: Tree, config: Config) -> None:
    """Raises CannotRun, since a plan would leave them out and still look whole."""
    for setting, path in _misplaced(tree, config, config.ignore):
        raise CannotRun(
            f"is a manifest, and is not read: {_purpose(setting, config)}",
            f"set paths.{setting} in {config.file} to a folder of its own, or move the manifests; "
            "if nothing applies this file, list it under `ignore`",
            Position(path),
        )


def refuse_unseen_deletions(base: Tree, config: Config, merged: Manifests, ignore: tuple[str, ...]) -> None:
    """A change may move the base's misplaced manifests to where they are read. What it drops would show nowhere."""
    kept = {document.written_key for document in merged.documents}
    for setting, path in _misplaced(base, config, ignore):
        for manifest in read_objects(base.read(path), path, expected=False).documents:
            if manifest.written_key not in kept:
                raise CannotRun(
                    f"had {manifest.written_key} on the base, which is not among this change's manifests, and what "
                    f"that does cannot be told: {_purpose(setting, config)}",
                    f"first merge a change that only moves the manifests, or sets paths.{setting} to another folder",
                    Position(path),
                )


def _purpose(setting: str, config: Config) -> str:
    return f"{getattr(config.paths, setting)}/ is for {_PURPOSES[setting]} (paths.{setting})"


def _misplaced(tree: Tree, config: Config, ignore: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """The setting that names the folder, and the file."""
    for setting in _PURPOSES:
        folder = getattr(config.paths, setting)
        if setting == "hub":
            found = manifests_among(tree.entries(folder), tree.read_many, f"{folder}/")
        else:
            found = _manifests_beside_records(tree, folder)
        if found:
            ignores = matcher(ignore)
            yield from ((setting, path) for path in found if not ignores(path))


def _manifests_beside_records(tree: Tree, folder: str) -> list[str]:
    readable = (entry.path for entry in tree.entries(folder) if not entry.problem and entry.size <= MAX_FILE_BYTES)
    paths = list(filter(may_be_manifest, readable))
    return [
        path
        for path, data in zip(paths, tree.read_many(paths), strict=True)
        if not (is_ours(path.removeprefix(f"{folder}/")) and b"formatVersion" in data) and is_manifest(data, path)
    ]
