"""`reconciler export`."""

from pathlib import Path

import click

from reconciler.api.hub import Hub
from reconciler.cli import options, terminal
from reconciler.model.words import count, timestamp


@click.command("export")
@options.repo
@options.cluster_options
@options.option("--status-branch", metavar="BRANCH", help="The branch that holds hub/ and status/.")
@options.option("--refresh", is_flag=True, help="Write even if only heartbeats have moved, to renew its time.")
@options.output("text", "json")
def command(
    repo: Path, kubeconfig: Path | None, context: str | None, status_branch: str | None, refresh: bool, output: str
) -> None:
    """Copy a live hub into hub/, with Secret values masked.

    It only reads the hub. It replaces the earlier export whole, keeps the folder's other files and commits nothing.
    """
    from reconciler.adapters import hub as live
    from reconciler.adapters.export.folder import export_folder
    from reconciler.operations.export import credentials_left, save_export
    from reconciler.workspace import Workspace

    workspace = Workspace.open(repo, status_branch=status_branch)
    name = workspace.config.paths.hub.rstrip("/")
    with terminal.progress("Reading the hub"), export_folder(repo, name) as folder:
        hub = live.fetch_hub(kubeconfig, context)
        kept = save_export(workspace, folder, hub, refresh=refresh)

    _show(kept or hub, name, not kept, output)
    if branch := workspace.config.status_branch:
        terminal.say(
            f"note: once the status branch {branch} exists, commands read the export there and not in {name}/.\n"
            f"  To plan with this copy: reconciler plan --hub {repo / name}\n"
            f"  To record it on the branch: reconciler reconcile --hub {repo / name}"
        )
    terminal.fail_on_errors(credentials_left(repo, status_branch))


def _show(hub: Hub, folder: str, written: bool, output: str) -> None:
    taken_at, bindings = timestamp(hub.taken_at), sum(map(len, hub.bindings.values()))
    sizes = {"cluster": len(hub.clusters), "placement": len(hub.placements), "binding": bindings, "run": len(hub.runs)}
    if output == "json":
        counts = {noun + "s": number for noun, number in sizes.items()}
        terminal.show_json({"formatVersion": 1, "path": folder, "written": written, "takenAt": taken_at, **counts})
    elif written:
        listed = ", ".join(count(number, noun) for noun, number in sizes.items())
        terminal.show(f"Wrote {folder}/: {listed}, as of {taken_at}.")
    else:
        terminal.show(f"Kept {folder}/: since {taken_at} only heartbeats have moved.")
