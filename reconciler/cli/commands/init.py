"""`reconciler init`."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from reconciler.adapters.forges.detect import Forge
from reconciler.cli import options, terminal
from reconciler.model.words import count

if TYPE_CHECKING:
    from reconciler.model.settings import Config
    from reconciler.operations.init.layout import Layout

STATUS_BRANCH = "fleet-status"


def _branch(_context: click.Context, _parameter: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.fullmatch(r"(?!.*\.lock(/|$))\w[\w-]*([./]\w[\w-]*)*", value):
        raise click.BadParameter(f"{value!r} is no plain branch name; use letters, digits and . _ / -")
    return value


def _install_from(_context: click.Context, _parameter: click.Parameter, value: str | None) -> str:
    from reconciler.operations.init.install_source import installed_from, objection

    if value and objection(value):
        raise click.BadParameter(objection(value))
    return value or installed_from()


@click.command("init")
@options.option(
    "--repo",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    help="The manifest repository, made if it is missing.  [default: .]",
)
@options.option(
    "--forge",
    type=click.Choice([*(forge.value for forge in Forge), "none"]),
    help="Whose workflows to write.  [default: the remote's, else github]",
)
@options.option(
    "--install-from",
    metavar="SOURCE",
    callback=_install_from,
    help="What the workflows give pip to install this tool.  [default: where this copy came from]",
)
@options.hub_version
@options.option(
    "--status-branch", metavar="BRANCH", callback=_branch, help=f"For hub/ and status/.  [default: {STATUS_BRANCH}]"
)
@options.option(
    "--default-branch", metavar="BRANCH", callback=_branch, help="The branch that is applied.  [default: git's]"
)
@options.option("--from-cluster", is_flag=True, help="Adopt a live hub's placements, strategies and overrides.")
@options.cluster_options
def command(
    repo: Path,
    forge: str | None,
    install_from: str,
    hub_version: str | None,
    status_branch: str | None,
    default_branch: str | None,
    from_cluster: bool,
    kubeconfig: Path | None,
    context: str | None,
) -> None:
    """Start a manifest repository: settings, a layout and CI workflows.

    It replaces no file and commits nothing, so it is safe to run again.
    """
    from msgspec.structs import replace

    from reconciler.adapters.files.dir_tree import DirTree
    from reconciler.adapters.misplaced import refuse_misplaced
    from reconciler.model.settings import Config
    from reconciler.operations.init import next_steps, writing
    from reconciler.operations.init.layout import lay_out
    from reconciler.operations.init.surroundings import look_around
    from reconciler.operations.init.workflows import workflows

    own = _own_config(repo)
    config = own or Config(hub_version=hub_version, status_branch=status_branch or STATUS_BRANCH)
    refuse_misplaced(DirTree(repo), config)
    around = look_around(repo, config)
    default_branch = default_branch or around.default_branch
    if config.status_branch == default_branch:
        raise click.UsageError(f"the status branch must be another branch than {default_branch}")
    hub = None
    if from_cluster:
        from reconciler.adapters.hub.listing import fetch_hub

        with terminal.progress("Reading the hub"):
            hub = fetch_hub(kubeconfig, context)
        config = replace(config, hub_version=config.hub_version or hub_version)

    layout = lay_out(repo, config, hub, around.has_status_branch)
    chosen = None if forge == "none" else Forge(forge or around.forge or Forge.GITHUB)
    if chosen:
        layout.files |= workflows(chosen, around.top, around.folder, default_branch, install_from)
    created = {path for path, data in layout.files.items() if writing.create(path, data)}
    writing.create_whole(repo / config.paths.hub, layout.export)

    steps = list(next_steps.settings_to_copy(own, hub_version, status_branch)) if own else []
    steps += next_steps.local_steps(config, around, default_branch, from_cluster)
    if chosen:
        steps += next_steps.forge_steps(chosen, around, install_from)
    _report(repo, config, layout, created, steps)
    if chosen and not (forge or around.forge):
        terminal.say("note: no remote tells the forge, so the workflows are GitHub's; --forge chooses another")


def _own_config(repo: Path) -> "Config | None":
    from reconciler.adapters.config import load_config
    from reconciler.adapters.files.dir_tree import DirTree
    from reconciler.model.settings import CONFIG_FILE

    return load_config(DirTree(repo)) if os.path.lexists(repo / CONFIG_FILE) else None


def _report(repo: Path, config: "Config", layout: "Layout", created: set[Path], steps: list[str]) -> None:
    page = terminal.page()
    for path in layout.files:
        name = os.path.relpath(path, repo)
        if path not in created:
            page.line(("kept    ", "yellow"), name, " (it was there already)")
        elif path not in layout.adopted:
            page.line(("created ", "green"), name)
    for folder, number in Counter(path.parent for path in sorted(layout.adopted)).items():
        page.line(("adopted ", "green"), f"{os.path.relpath(folder, repo)}/ ({count(number, 'object')})")
    if layout.export:
        note = "; git ignores it" if config.status_branch else ""
        page.line(("created ", "green"), f"{config.paths.hub}/ (an export of the hub, with Secrets masked{note})")
    if layout.skipped:
        page.line()
        page.line((f"Not adopted ({count(len(layout.skipped), 'object')}):", "bold"))
        for reason in layout.skipped:
            page.line(f"  {reason}")
    page.line()
    page.line(("Next steps:", "bold"))
    for number, step in enumerate(steps, 1):
        page.line(f"  {number}. {step}")
    terminal.show(page.text())
