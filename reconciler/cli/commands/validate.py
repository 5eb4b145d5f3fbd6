from contextlib import closing
from dataclasses import replace
from typing import Any

import click

from reconciler.adapters.export.reading import secret_findings
from reconciler.adapters.manifests.rendered import RenderedInput
from reconciler.cli import options, terminal
from reconciler.cli.views.validation import print_validation, validation_document
from reconciler.model.findings import Finding
from reconciler.model.settings import Paths
from reconciler.planner import planning
from reconciler.workspace import Workspace


@click.command()
@options.inputs
@options.manifests
@options.option("--history", is_flag=True, help="Also list the credentials that exports in git's history hold.")
@options.output("text", "json")
@options.fail_on("error")
@click.pass_context
def command(
    context: click.Context, /, manifests: str | None, history: bool, output: str, fail_on: str, **where: Any
) -> None:
    """Check that the hub would accept the manifests.

    Needs neither git nor an export. With an export, the rules on updates are checked too.
    """
    workspace = Workspace.open(**where, rendered=RenderedInput.read(manifests, where["repo"]) if manifests else None)
    with terminal.progress("Validating"):
        inputs = workspace.inputs()
        found = (*inputs.findings, *_credentials(workspace), *(_ever_held(workspace) if history else ()))
        admission = planning.validate(replace(inputs, findings=found))
    if output == "json":
        terminal.show_json(validation_document(inputs, admission))
    else:
        terminal.show_page(print_validation, inputs, admission, workspace.source_lines)
    context.exit(terminal.exit_code(admission.findings, fail_on))


def _credentials(workspace: Workspace) -> list[Finding]:
    """If git tracks no export with any, a warning of one that the next `git add` could take."""
    if tracked := workspace.tracked_credentials():
        return tracked
    return list(secret_findings(workspace.export)) if workspace.export_is_in_work_tree else []


def _ever_held(workspace: Workspace) -> list[Finding]:
    from reconciler.adapters.git.exposure import ever_held
    from reconciler.adapters.git.repository import Repository

    with closing(Repository.open(workspace.root)) as repository:
        return list(ever_held(repository, {workspace.config.paths.hub, Paths().hub}))
