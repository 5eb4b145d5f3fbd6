import json
from dataclasses import replace
from typing import Any

import click

from reconciler.adapters.export.reading import secret_findings
from reconciler.adapters.files.source_lines import SourceLines
from reconciler.cli import options, terminal
from reconciler.cli.views.validation import Validation, print_validation, validation_document
from reconciler.planner import planning
from reconciler.workspace import Workspace


@click.command()
@options.inputs
@options.option("--manifests", type=click.Choice(["-"]), metavar="-", help="Read the manifests from stdin.")
@options.output("text", "json")
@options.fail_on("error")
@click.pass_context
def command(context: click.Context, /, manifests: str | None, output: str, fail_on: str, **where: Any) -> None:
    """Check that the hub would accept the manifests.

    Needs neither git nor an export. With an export, the rules on updates are checked too.
    """
    workspace = Workspace.open(**where, piped=terminal.piped() if manifests else None)
    with terminal.progress("Validating"):
        validation = _validate(workspace)
    if output == "json":
        terminal.show(json.dumps(validation_document(validation), indent=2))
    else:
        page = terminal.page()
        print_validation(page, validation, SourceLines(workspace.source, workspace.manifests))
        terminal.show(page.text())
    context.exit(terminal.exit_code(validation.findings, fail_on))


def _validate(workspace: Workspace) -> Validation:
    inputs = workspace.inputs()
    admission = planning.validate(replace(inputs, findings=(*inputs.findings, *secret_findings(workspace.export))))
    version = inputs.settings_in_force.hub_version
    return Validation(inputs.manifests, admission, admission.findings, version, bool(inputs.hub))
