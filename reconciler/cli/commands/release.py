"""`reconciler release`."""

import json
from collections.abc import Sequence
from typing import Any

import click

from reconciler.adapters.files.source_lines import SourceLines
from reconciler.analysis.release.steps import ReleaseStep, Request, next_step
from reconciler.analysis.release.trial import blocked_by_inputs, input_findings, manifests_of, tried
from reconciler.api.yaml.writer import dump_yaml
from reconciler.cli import lookup, options, terminal
from reconciler.cli.views.findings import finding_json, print_findings
from reconciler.cli.views.plan_json import shipment_json
from reconciler.cli.views.report_text import print_shipments
from reconciler.model.findings import Finding, in_order
from reconciler.model.plan import Plan
from reconciler.operations.release import Edits
from reconciler.workspace import Workspace


@click.command("release")
@click.argument("placement")
@options.option("--to", metavar="INDEX", help="Stop the current run and roll back to this resource snapshot.")
@options.option("--strategy", metavar="NAME", help="The strategy.  [default: that of the placement's last run]")
@options.option("--name", metavar="NAME", help="The run's name.  [default: PLACEMENT-INDEX]")
@options.option("--changed", is_flag=True, help="The content has changed where neither git nor the export shows it.")
@options.option("--accept-warnings", is_flag=True, help="Write the step even if `plan` would warn of it.")
@options.option("--dry-run", is_flag=True, help="Print the manifests instead of writing them.")
@options.inputs
@options.output("text", "json")
@click.pass_context
def command(
    ctx: click.Context,
    /,
    placement: str,
    to: str | None,
    strategy: str | None,
    name: str | None,
    changed: bool,
    accept_warnings: bool,
    dry_run: bool,
    output: str,
    **where: Any,
) -> None:
    """Write the next safe step of a release or a rollback, and say what follows.

    Run it again after each step has reached the hub. It commits nothing.
    """
    workspace, plan = lookup.plan_with_export(**where)

    findings: tuple[Finding, ...] = ()
    if (step := blocked_by_inputs(plan, accept_warnings)) is None:
        target = lookup.find_placement(plan, placement)
        step = next_step(plan, Request(target, to, strategy, name, changed), frozenset(workspace.prior.runs))
        with terminal.progress("Trying the step"):
            step, findings = tried(step, plan, accept_warnings)
    edits = Edits(workspace, plan, step)
    if edits.files and not dry_run:
        edits.write()
    view = _as_json if output == "json" else _as_text
    findings = in_order((*findings, *input_findings(plan)))
    terminal.show(view(step, edits, findings, dry_run, workspace, plan))
    ctx.exit(terminal.FINDINGS if step.what == "blocked" else terminal.exit_code(findings, "error"))


def _as_json(
    step: ReleaseStep, edits: Edits, findings: Sequence[Finding], dry_run: bool, _: Workspace, plan: Plan
) -> str:
    document = {
        "formatVersion": 1,
        "step": step.what,
        "summary": step.summary,
        "files": sorted(edits.files),
        "written": bool(edits.files) and not dry_run,
        "manifests": manifests_of(step, plan),
        "shipments": list(map(shipment_json, step.shipments)),
        "next": [*step.assumes, *edits.remarks, *step.follows],
        "findings": list(map(finding_json, findings)),
    }
    return json.dumps(document, indent=2)


def _as_text(
    step: ReleaseStep, edits: Edits, findings: Sequence[Finding], dry_run: bool, workspace: Workspace, plan: Plan
) -> str:
    page = terminal.page()
    lead = {"wait": "Wait. ", "nothing": "Nothing to release. "}.get(step.what, "")
    page.line((lead + step.summary, "bold red" if step.what == "blocked" else "bold"))
    for file in sorted(edits.files):
        page.line("  ", ("would write " if dry_run else "wrote ", "green"), file)
    if dry_run:
        for body in manifests_of(step, plan):
            for line in ("---", *dump_yaml(body).splitlines()):
                page.line(line)
    print_shipments(page, step.shipments)
    print_findings(page, findings, SourceLines(workspace.source, workspace.manifests))
    if follows := (*step.assumes, *edits.remarks, *step.follows):
        page.heading("Next:")
        for number, text in enumerate(follows, 1):
            page.line(f"  {number}. {text}")
    return page.text()
