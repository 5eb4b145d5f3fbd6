"""What `render` and `explain` share: one run, one cluster, and the plan behind them."""

from typing import Any

import click

from reconciler.analysis.explain import Explanation, explain
from reconciler.api.export_command import kubectl_get
from reconciler.cli import lookup, options, terminal
from reconciler.model.findings import CannotRun, Severity
from reconciler.model.plan import Plan
from reconciler.model.words import count
from reconciler.workspace import Workspace


def run_and_cluster(command: options.Command) -> options.Command:
    command = options.inputs(command)
    command = options.option("--cluster", metavar="NAME", required=True, help="The member cluster.")(command)
    return click.argument("run")(command)


def plan_with_export(**where: Any) -> tuple[Workspace, Plan]:
    with terminal.progress("Planning"):
        workspace = Workspace.open(**where)
        plan = workspace.plan()
    if plan.export is None:
        cause = next((each for each in workspace.export.findings if each.severity == Severity.ERROR), None)
        if cause:
            raise CannotRun(cause.message, cause.hint, cause.at)
        command = kubectl_get(plan.settings.rules)
        raise CannotRun("there is no export of the hub", f"run `reconciler export`, or: {command}")
    return workspace, plan


def inspect(run: str, cluster: str, **where: Any) -> tuple[Workspace, Explanation]:
    workspace, plan = plan_with_export(**where)
    for fault in plan.findings:
        if fault.code == "export-holds-secret" and fault.severity == Severity.ERROR:
            raise CannotRun(f"{fault.message} ({fault.code})", fault.hint, fault.at)
    found = lookup.find_run(plan, run)
    lookup.check_cluster(plan, found, cluster)
    # An object that is refused or unreadable is missing from the answer, which would otherwise look complete.
    if others := sum(each.severity == Severity.ERROR and each.object != found.key for each in plan.findings):
        terminal.say(f"warning: `reconciler plan` reports {count(others, 'other error')}, which may affect this answer")
    return workspace, explain(plan, found, cluster)
