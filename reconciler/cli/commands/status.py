"""`reconciler status`."""

from typing import Any

import click

from reconciler.analysis.review.shipments import unreleased
from reconciler.cli import options, terminal
from reconciler.cli.views.plan_json import status_document
from reconciler.cli.views.report_text import print_status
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
        shipments = unreleased(plan)
    if output == "json":
        terminal.show_json(status_document(plan, shipments))
    else:
        terminal.show_page(print_status, plan, shipments, workspace.source_lines)
    ctx.exit(terminal.exit_code(plan.findings, fail_on))
