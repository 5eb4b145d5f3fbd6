from typing import Any

import click

from reconciler.adapters.files.source_lines import SourceLines
from reconciler.cli import options, terminal
from reconciler.cli.lookup import inspect, run_and_cluster
from reconciler.cli.views.explanation import explanation_document, print_explanation


@click.command()
@run_and_cluster
@options.output("text", "json")
def command(run: str, cluster: str, output: str, **where: Any) -> None:
    """Say why a run updates a cluster or not, when, and with which overrides.

    RUN is NAME, or NAMESPACE/NAME for a StagedUpdateRun. The run may be in git, on the hub, or both.

    \b
    Example: reconciler explain shop-1-4 --cluster prod-eu-1
    """
    workspace, explanation = inspect(run, cluster, **where)
    if output == "json":
        terminal.show_json(explanation_document(explanation))
    else:
        terminal.show_page(print_explanation, explanation, SourceLines(workspace.source, workspace.manifests))
