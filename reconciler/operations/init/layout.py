"""Which files `init` writes. Nothing here touches the disk but to read."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from reconciler.adapters.files.dir_tree import DirTree
from reconciler.adapters.manifests.loading import load_manifests, parse_manifests
from reconciler.api.hub import Hub
from reconciler.api.versions import TAGS, rules_for
from reconciler.model.settings import CONFIG_FILE, Config
from reconciler.operations.init.rendering import render
from reconciler.planner.admission import identities

_IGNORE_EXPORT = b"# This export serves until the status branch exists. It does not belong on this branch.\n*\n"


@dataclass
class Layout:
    files: dict[Path, bytes] = field(default_factory=dict)
    # Written whole, and shown as one.
    export: dict[Path, bytes] = field(default_factory=dict)
    adopted: set[Path] = field(default_factory=set)
    # Objects of the hub that were not adopted, each with the reason.
    skipped: list[str] = field(default_factory=list)


def lay_out(root: Path, config: Config, hub: Hub | None, has_status_branch: bool) -> Layout:
    layout = Layout()
    layout.files[root / CONFIG_FILE] = render(
        CONFIG_FILE, hub_version=config.hub_version, example_version=TAGS[-2], status_branch=config.status_branch
    )
    tree = DirTree(root)
    present = load_manifests(tree, config)
    has_manifests = bool(present.documents or present.unreadable)
    folder = root / config.paths.manifests
    if has_manifests and not tree.entries(config.paths.manifests):
        # The whole tree is read today. A manifests folder would hide all that, and it would count as deleted.
        folder = root
    else:
        layout.files[folder / "README.md"] = render("manifests-README.md")
    if hub is None:
        if not has_manifests:
            layout.files[folder / "strategies/canary-then-prod.yaml"] = render("strategy.yaml")
        return layout

    from reconciler.adapters.hub.adopt import adopt

    adopted, skipped = adopt(hub, rules_for(config.hub_version or hub.facts.version))
    layout.skipped += skipped
    in_git = identities(present, config.settings)
    for path, data in adopted.items():
        keys = identities(parse_manifests(data, path), config.settings)
        if keys & in_git:
            layout.skipped += (f"{key}: a manifest defines it already" for key in sorted(keys))
        elif (folder / path).exists():
            layout.skipped += (f"{key}: {(folder / path).relative_to(root)} holds something else" for key in keys)
        else:
            layout.files[folder / path] = data
            layout.adopted.add(folder / path)
    # Files of two exports must not mix, and the status branch outranks the folder.
    if not (has_status_branch or tree.entries(config.paths.hub)):
        layout.export = {root / config.paths.hub / path: data for path, data in _export(hub, config)}
    return layout


def _export(hub: Hub, config: Config) -> Iterator[tuple[str, bytes]]:
    from reconciler.adapters.export.stable_export import stable_files

    if config.status_branch:
        yield ".gitignore", _IGNORE_EXPORT
    yield from stable_files(hub).items()
