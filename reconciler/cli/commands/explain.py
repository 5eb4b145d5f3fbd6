import json
from typing import Any

import click

from reconciler.adapters.files.source_lines import SourceLines
from reconciler.cli import options, terminal
from reconciler.cli.inspecting import inspect, run_and_cluster
from reconciler.cli.views.explanation import print_explanation
from reconciler.cli.views.explanation_json import explanation_document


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
        terminal.show(json.dumps(explanation_document(explanation), indent=2))
        return
    page = terminal.page()
    print_explanation(page, explanation, SourceLines(workspace.source, workspace.manifests))
    terminal.show(page.text())
