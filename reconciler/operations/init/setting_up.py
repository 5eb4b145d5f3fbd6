"""Writes one hub's settings, layout and jobs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from reconciler.adapters.files.dir_tree import DirTree
from reconciler.adapters.forges.detect import Forge
from reconciler.adapters.misplaced import refuse_misplaced
from reconciler.api.hub import Hub
from reconciler.model.settings import Config
from reconciler.operations.init import next_steps, writing
from reconciler.operations.init.hubs import Hubs, HubSetup
from reconciler.operations.init.layout import Layout, hide_from_flux, lay_out
from reconciler.operations.init.surroundings import look_around
from reconciler.operations.init.workflows import Jobs


@dataclass(frozen=True)
class Choices:
    """What the command line says."""

    forge: Forge | None
    install_from: str
    hub_version: str | None
    status_branch: str | None
    # Stands in for `status_branch`, with the ending of the hub's jobs.
    usual_status_branch: str
    default_branch: str | None


class Written(NamedTuple):
    config: Config
    layout: Layout
    created: set[Path]
    steps: list[str]


def set_up(hubs: Hubs, setup: HubSetup, choices: Choices, hub: Hub | None) -> Written:
    root, config = hubs.root, setup.config
    refuse_misplaced(DirTree(root), config)
    around = look_around(root, config)
    jobs = choices.forge and Jobs.of_hub(choices.forge, around.top, around.folder, config.file, setup.name)
    steps = [] if setup.is_new else list(next_steps.settings_to_copy(setup, choices.hub_version, choices.status_branch))
    if setup.is_new:
        suffix = jobs.suffix if jobs else f"-{setup.name}".rstrip("-")
        config = msgspec.structs.replace(
            config, status_branch=choices.status_branch or choices.usual_status_branch + suffix
        )
        around = look_around(root, config)
    if setup.is_new or not config.hub_version:
        config = msgspec.structs.replace(config, hub_version=choices.hub_version)
    setup = replace(setup, config=config)
    others = [
        start for start in hubs.starts if start.is_cluster and not (setup.start and start.path == setup.start.path)
    ]
    layout = lay_out(root, setup, hub, around.has_status_branch, others if setup.start else ())
    applied = choices.default_branch or config.branch or around.default_branch
    if jobs:
        layout.files |= jobs.files(applied, choices.install_from, list(hubs.survey.builders()))
        layout.extended |= jobs.pipeline()
    if layout.is_scanned_whole:
        layout.extended |= hide_from_flux(around.top, list(_no_manifests(root, config, layout)))

    created = {path for path, data in layout.files.items() if writing.create(path, data)}
    layout.extended = {path: data for path, data in layout.extended.items() if writing.extend(path, data)}
    writing.create_whole(root / config.paths.hub, layout.export)
    steps += next_steps.settings_to_check(setup, layout.remote_sources)
    steps += next_steps.local_steps(setup, around, applied, hub is not None)
    if jobs:
        steps += (*next_steps.install_steps(choices.install_from), *jobs.steps())
    return Written(config, layout, created, steps)


def _no_manifests(root: Path, config: Config, layout: Layout) -> Iterator[Path]:
    yield from (path for path in layout.files if path not in layout.adopted)
    yield from (root / config.paths.hub, root / config.paths.status)
