"""`reconciler export`."""

import json
from pathlib import Path

import click

from reconciler.api.hub import Hub
from reconciler.cli import options, terminal
from reconciler.cli.hub_options import cluster_options
from reconciler.model.words import count, timestamp


@click.command("export")
@options.repo
@cluster_options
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

    terminal.show(_as_json(kept or hub, name, not kept) if output == "json" else _as_text(kept or hub, name, not kept))
    if branch := workspace.config.status_branch:
        terminal.say(
            f"note: once the status branch {branch} exists, commands read the export there and not in {name}/.\n"
            f"  To plan with this copy: reconciler plan --hub {repo / name}\n"
            f"  To record it on the branch: reconciler reconcile --hub {repo / name}"
        )
    tracked = credentials_left(repo, status_branch)
    for fault in tracked:
        terminal.say(f"{fault.severity}: {fault.at}: {fault.message} ({fault.code})\n  fix: {fault.hint}")
    click.get_current_context().exit(terminal.exit_code(tracked, "error"))


def _counts(hub: Hub) -> dict[str, int]:
    bindings = sum(map(len, hub.bindings.values()))
    return {"cluster": len(hub.clusters), "placement": len(hub.placements), "binding": bindings, "run": len(hub.runs)}


def _as_text(hub: Hub, folder: str, written: bool) -> str:
    if not written:
        return f"Kept {folder}/: since {timestamp(hub.taken_at)} only heartbeats have moved."
    counts = ", ".join(count(number, noun) for noun, number in _counts(hub).items())
    return f"Wrote {folder}/: {counts}, as of {timestamp(hub.taken_at)}."


def _as_json(hub: Hub, folder: str, written: bool) -> str:
    counts = {noun + "s": number for noun, number in _counts(hub).items()}
    facts = {"formatVersion": 1, "path": folder, "written": written, "takenAt": timestamp(hub.taken_at), **counts}
    return json.dumps(facts, indent=2)
