"""`reconciler init`."""

import os
import re
from collections import Counter
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

import click

from reconciler.adapters.forges.detect import Forge
from reconciler.cli import options, terminal
from reconciler.cli.views.console import Page
from reconciler.model.escaping import printable
from reconciler.model.words import count, join_truncated

if TYPE_CHECKING:
    from reconciler.operations.init.setting_up import Written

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
    "--entry",
    metavar="PATH",
    multiple=True,
    help="Where a hub's applier starts. Repeatable.  [default: every hub that the files show]",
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
    entry: tuple[str, ...],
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

    It finds where Flux or Argo CD start, and sets up each hub. It replaces no file and commits nothing, so it is safe
    to run again.
    """
    from reconciler.operations.init.hubs import CannotTell, Hubs
    from reconciler.operations.init.setting_up import Choices, set_up
    from reconciler.operations.init.surroundings import look_around

    try:
        with terminal.progress("Reading the repository"):
            hubs, chosen = Hubs.around(repo, entry)
            setups = hubs.set_up(chosen)
    except CannotTell as error:
        raise click.UsageError(printable(str(error))) from None
    if len(setups) > 1 and (from_cluster or status_branch):
        paths = join_truncated([setup.config.paths.manifests for setup in setups], 10)
        raise click.UsageError(
            printable(f"--from-cluster and --status-branch are for one hub; give --entry one of {paths}")
        )
    around = look_around(hubs.root, setups[0].config)
    applied = default_branch or around.default_branch
    if any(
        ((status_branch or STATUS_BRANCH) if each.is_new else each.config.status_branch) == applied for each in setups
    ):
        raise click.UsageError(f"the status branch must be another branch than {applied}")
    hub = None
    if from_cluster:
        from reconciler.adapters.hub.listing import fetch_hub

        with terminal.progress("Reading the hub"):
            hub = fetch_hub(kubeconfig, context)

    used = None if forge == "none" else Forge(forge or around.forge or Forge.GITHUB)
    choices = Choices(used, install_from, hub_version, status_branch, STATUS_BRANCH, default_branch)
    notes = list(hubs.remarks(setups))
    _report(hubs.root, [set_up(hubs, setup, choices, hub) for setup in setups])
    if hubs.root != repo:
        notes.append(f"the applier reads from {hubs.root}, so the settings are there, and commands are run there")
    if used and not (forge or around.forge):
        notes.append("no remote tells the forge, so the workflows are GitHub's; --forge chooses another")
    for note in notes:
        terminal.say(f"note: {note}")


def _report(repo: Path, hubs: "list[Written]") -> None:
    page = terminal.page()
    for hub in hubs:
        _print_files(page, repo, hub)
    if skipped := [reason for hub in hubs for reason in hub.layout.skipped]:
        page.line()
        page.line((f"Not adopted ({count(len(skipped), 'object')}):", "bold"))
        for reason in skipped:
            page.line(f"  {reason}")
    page.line()
    page.line(("Next steps:", "bold"))
    # Side by side, so that a step which all hubs share comes once, and in its place.
    rows = zip_longest(*(reversed(hub.steps) for hub in reversed(hubs)))
    steps = dict.fromkeys(step for row in rows for step in row if step)
    for number, step in enumerate(reversed(steps), 1):
        page.line(f"  {number}. {step}")
    terminal.show(page.text())


def _print_files(page: Page, repo: Path, hub: "Written") -> None:
    config, layout = hub.config, hub.layout
    for path in layout.files | layout.extended:
        name = os.path.relpath(path, repo)
        if path in layout.extended:
            page.line(("added to ", "green"), name)
        elif path not in hub.created:
            page.line(("kept    ", "yellow"), name, " (it was there already)")
        elif path not in layout.adopted:
            page.line(("created ", "green"), name)
    for folder, number in Counter(path.parent for path in sorted(layout.adopted)).items():
        page.line(("adopted ", "green"), f"{os.path.relpath(folder, repo)}/ ({count(number, 'object')})")
    if layout.export:
        note = "; git ignores it" if config.status_branch else ""
        page.line(("created ", "green"), f"{config.paths.hub}/ (an export of the hub, with Secrets masked{note})")
