"""Which files of a tree are manifests, and what they hold."""

from reconciler.files.objects import read_objects
from reconciler.files.tree import Tree
from reconciler.model.manifests import Manifests
from reconciler.model.settings import Config


def parse_manifests(data: bytes, file: str) -> Manifests:
    return read_objects(data, file, expected=True)


def load_manifests(tree: Tree, config: Config) -> Manifests:
    paths = config.paths
    entries = tree.entries(paths.manifests)
    ours = tuple(f"{folder}/" for folder in (paths.hub, paths.status, paths.templates))
    files = [
        entry.path
        for entry in entries or tree.entries()
        if entry.path.lower().endswith((".yaml", ".yml", ".json")) and not entry.path.startswith(ours)
    ]
    parts = [
        read_objects(data, file, expected=bool(entries))
        for file, data in zip(files, tree.read_many(files), strict=True)
    ]
    return Manifests(
        tuple(each for part in parts for each in part.documents),
        tuple(each for part in parts for each in part.findings),
        tuple(each for part in parts for each in part.unreadable),
        tuple(each for part in parts for each in part.skipped),
    )
