import json
from typing import Any

import click

from reconciler.analysis.explain import Explanation
from reconciler.api.meta import Json
from reconciler.api.secrets.objects import mask_object
from reconciler.api.yaml.writer import dump_yaml
from reconciler.cli import options, terminal
from reconciler.cli.lookup import cluster_option, inspect, inspect_cluster
from reconciler.cli.views.console import Page
from reconciler.cli.views.findings import print_findings
from reconciler.model.findings import CannotRun
from reconciler.model.members import Members
from reconciler.model.words import join_truncated


@click.command()
@click.argument("run", required=False)
@cluster_option
@options.option("--base", metavar="REF", help="Without RUN: once the change is merged into this branch or commit.")
@options.output("yaml", "json")
def command(run: str | None, cluster: str, base: str | None, output: str, **where: Any) -> None:
    """Print all that a cluster holds at rest, or what a run sends it, as a List.

    RUN is NAME, or NAMESPACE/NAME for a StagedUpdateRun. Credentials are masked, so the output is for reading and
    comparing, not for applying. Exits 1 if the run does not initialize or an override fails on this cluster.

    \b
    Examples: reconciler render --cluster prod-eu-1 --base main
              reconciler render shop-1-4 --cluster prod-eu-1
    """
    if run and base:
        raise click.UsageError("--base goes with the whole cluster: leave out RUN")
    items = _sent(run, cluster, where) if run else _held(inspect_cluster(cluster, base, **where), cluster)
    listing = {"apiVersion": "v1", "kind": "List", "items": items}
    terminal.show(json.dumps(listing, indent=2) if output == "json" else dump_yaml(listing))


def _held(members: Members, cluster: str) -> list[Json]:
    holdings = sorted(members.holdings(cluster).items(), key=lambda pair: (pair[0].namespace, pair[0]))
    if failing := sorted({failure.object for failure in members.failures_on(cluster)}):
        terminal.say(f"warning: these fail to apply on {cluster}: {join_truncated(failing)}")
    if guessed := [key for key, held in holdings if held.is_guess]:
        terminal.say(f"note: the export does not show which version {cluster} has of {join_truncated(guessed)}")
    return [mask_object(held.body) for _, held in holdings if held.body]


def _sent(run: str, cluster: str, where: dict[str, Any]) -> list[Json]:
    workspace, explanation = inspect(run, cluster, **where)
    items = _items(explanation)
    if items is None:
        page = Page()
        print_findings(page, explanation.findings, workspace.source_lines)
        page.line(f"Nothing is rendered for {cluster}: {explanation.why_no_turn or 'the hub would fail to render it'}.")
        terminal.say(page.text().rstrip("\n"))
        raise click.exceptions.Exit(terminal.FINDINGS)
    for finding in explanation.findings:
        terminal.say(f"warning: the run has a problem ({finding.code}): {finding.message}")
    for caveat in explanation.caveats:
        terminal.say(f"note: {caveat}")
    return items


def _items(explanation: Explanation) -> list[Json] | None:
    """None if findings say why there is no answer."""
    run, cluster, delivery = explanation.run.run.ref, explanation.cluster, explanation.delivery
    if delivery and delivery.fault:
        return None
    if explanation.turn and explanation.ships_unknown_content and not (delivery and delivery.resources):
        message = f"what run {run} will ship is unknown: git has none of the placement's workloads"
        raise CannotRun(message, "add them to the manifests, or export again once the run has initialized")
    if delivery:
        return [mask_object(resource) for resource in delivery.resources]
    if explanation.emptied:
        terminal.say(f"note: run {run} removes the placement's resources from {cluster}")
        return []
    if explanation.run.outline is None:
        return None
    if explanation.turn:
        raise CannotRun(f"cluster {cluster} has left the fleet, and overrides need its labels")
    why = "" if explanation.scheduling.picked else f" ({explanation.scheduling.reason})"
    raise click.UsageError(
        f"run {run} does not update {cluster}: {explanation.why_no_turn}{why}. "
        f"`reconciler explain {run} --cluster {cluster}` says more."
    )
