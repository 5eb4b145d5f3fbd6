"""`reconciler status`."""

import json
from typing import Any

import click

from reconciler.adapters.files.source_lines import SourceLines
from reconciler.analysis.review.shipments import unreleased
from reconciler.cli import options, terminal
from reconciler.cli.views.status import print_standing, standing_document
from reconciler.workspace import Workspace


@click.command("status")
@options.inputs
@options.output("text", "json")
@options.fail_on("error")
@click.pass_context
def command(ctx: click.Context, /, output: str, fail_on: str, **where: Any) -> None:
    """Show where each run stands, what it waits for, and what has not been released."""
    with terminal.progress("Planning"):
        workspace = Workspace.open(**where)
        plan = workspace.plan()
        findings, shipments = plan.findings, unreleased(plan)
    if output == "json":
        terminal.show(json.dumps(standing_document(plan, shipments, findings), indent=2))
    else:
        page = terminal.page()
        print_standing(page, plan, shipments, findings, SourceLines(workspace.source, workspace.manifests))
        terminal.show(page.text())
    ctx.exit(terminal.exit_code(findings, fail_on))
