import json
import re
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from reconciler.api.meta import Ref
from reconciler.cli import options, terminal
from reconciler.cli.views import history_data, history_text
from reconciler.model.words import nearest
from reconciler.operations.audit.deployed_snapshots import ClusterState, cluster_state
from reconciler.operations.audit.history import History, clusters_of, narrowed, read_history, recorded_names
from reconciler.operations.audit.trail import UNSHALLOW, Trail

_AGO = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _time(_context: click.Context, _parameter: click.Parameter, text: str | None) -> datetime | None:
    if not text:
        return None
    try:
        if text == "now":
            return datetime.now(UTC)
        if ago := re.fullmatch(r"([0-9]+)([mhdw])", text):
            return datetime.now(UTC) - timedelta(**{_AGO[ago[2]]: int(ago[1])})
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        forms = "2026-03-01, 2026-03-01T14:30:00Z, now, or an age such as 90m, 12h, 7d, 4w"
        raise click.BadParameter(f"{text!r} is no time; write {forms}") from None


@click.command("history")
@click.argument("run", required=False)
@options.option("--cluster", metavar="NAME", help="Only what concerns this cluster.")
@options.option("--since", metavar="TIME", callback=_time, help="Only from then on: 2026-03-01T14:30 (UTC), or 7d.")
@options.option("--at", metavar="TIME", callback=_time, help="With --cluster: which snapshots were on it then.")
@options.repo
@options.status_branch
@options.output("text", "json", "csv", "html")
def command(
    run: str | None,
    cluster: str | None,
    since: datetime | None,
    at: datetime | None,
    repo: Path,
    config_file: str,
    status_branch: str | None,
    output: str,
) -> None:
    """Tell who proposed each run, and what it did when.

    RUN is NAME or NAMESPACE/NAME, and may be long deleted. Everything is read from git.
    """
    if at and (not cluster or run or since or output == "html"):
        raise click.UsageError("--at needs --cluster, and goes with neither RUN, --since nor --output html")
    trail = Trail.open(repo, status_branch, config_file)
    with closing(trail.repository), terminal.progress("Reading the history"):
        found: ClusterState | History
        if at and cluster:
            found = cluster_state(trail, cluster, at)
        else:
            found = _of_run(trail, run) if run else read_history(trail)
        exposed = trail.tracked_credentials()
    if isinstance(found, ClusterState):
        terminal.show(_state_view(found, output))
        notes = found.notes
    else:
        if cluster and cluster not in (known := sorted(set().union(*map(clusters_of, found.runs)))):
            terminal.say(f"{run or 'no run on record'} has{' no' * bool(run)} cluster {cluster}{_near(cluster, known)}")
        shown = narrowed(found, cluster, since)
        terminal.show(_history_view(shown, found, cluster, output))
        notes = shown.notes
    if output == "csv" and notes:
        terminal.say("\n".join(notes))
    terminal.fail_on_errors(exposed)


def _of_run(trail: Trail, text: str) -> History:
    namespace, _, name = text.rpartition("/")
    history = read_history(trail, Ref(namespace, name))
    if history.runs or history.faults:
        return history
    names = recorded_names(trail)
    namesakes = [known for known in names if known.endswith(f"/{text}")]
    if len(namesakes) == 1 and not namespace:
        return _of_run(trail, namesakes[0])
    if namesakes:
        raise click.UsageError(f"several runs are named {text}; choose one of {', '.join(namesakes)}")
    cut = f". This clone is shallow, and the run may be older: {UNSHALLOW}" if history.cut_short else ""
    raise click.UsageError(f"no status commit records a run {text}{_near(text, names)}{cut}")


def _near(text: str, known: list[str]) -> str:
    name = nearest(text, known, 0.6)
    return f"; did you mean {name}?" if name else ""


def _history_view(shown: History, whole: History, cluster: str | None, output: str) -> str:
    if output == "json":
        return json.dumps(history_data.history_document(shown), indent=2)
    if output == "csv":
        return history_data.history_csv(shown)
    if output == "html":
        from reconciler.cli.views.history_html import history_html

        return history_html(shown, whole, cluster)
    return terminal.text_of(history_text.print_history, shown)


def _state_view(found: ClusterState, output: str) -> str:
    if output == "json":
        return json.dumps(history_data.state_document(found), indent=2)
    if output == "csv":
        return history_data.state_csv(found)
    return terminal.text_of(history_text.print_state, found)
