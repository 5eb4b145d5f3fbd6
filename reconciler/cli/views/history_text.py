"""`history` for a terminal."""

from itertools import groupby

from reconciler.analysis.status.wording import details, duration
from reconciler.cli.views.console import Page
from reconciler.model.words import timestamp
from reconciler.operations.audit.deployed_snapshots import ClusterState, DeployedSnapshot
from reconciler.operations.audit.entries import HistoryEntry, RunHistory
from reconciler.operations.audit.history import History

_GOOD = ("succeeded", "approved", "stage-succeeded")
_BAD = ("failed", "will-", "stuck", "refused", "not-as-reviewed", "gone-from-hub")
_TOOK = {
    **dict.fromkeys(("approved", "approval-refused", "wait-elapsed"), "waited"),
    # The hub does not keep these moments, only later ones.
    "resumed": "paused at most",
    "recovered": "stuck at most",
}


def print_history(page: Page, history: History) -> None:
    for run in history.runs:
        page.line((str(run.ref), "bold"), "  ", (outcome(run), _style(run.outcome)))
        page.line(("  " + ", ".join(identity(run)), "dim"))
        for moment, entries in groupby(run.entries, lambda entry: entry.at):
            for position, entry in enumerate(entries):
                when = timestamp(moment) if position == 0 else " " * 20
                page.line("  ", (when, "dim"), "  ", (entry.text, _style(entry.event.event)), *_rest(entry))
        page.line()
    if not history.runs:
        page.line("Nothing is on record for that.")
    for note in history.notes:
        page.line((note, "dim"))


def outcome(run: RunHistory) -> str:
    if run.ending:
        return run.ending.text + (f" in {duration(run.ending.seconds)}" if run.ending.seconds is not None else "")
    if run.removed:
        return "removed before it finished"
    waits = "; ".join(wait.text for wait in run.record.waiting_for)
    verdict = f"{run.record.verdict}" + (f" ({run.record.cause})" if run.record.cause else "")
    return verdict + (f", waiting for {waits}" if waits else "")


def identity(run: RunHistory) -> list[str]:
    record = run.record
    parts = [f"placement {record.placement}", f"strategy {record.strategy}"]
    if record.resource_snapshot_index:
        parts.append(f"snapshot {record.resource_snapshot_index}")
    if run.uid:
        parts.append(f"uid {run.uid}")
    else:
        parts.append("never on the hub" if run.removed else "not on the hub yet")
    if run.proposal is None:
        parts.append("no commit found that proposed it")
    return parts


def took(entry: HistoryEntry) -> str:
    return "" if entry.seconds is None else f"{_TOOK.get(entry.event.event, 'took')} {duration(entry.seconds)}"


def _rest(entry: HistoryEntry) -> list[str | tuple[str, str]]:
    if entry.author:
        return [f" by {entry.author} in {entry.commit[:12]}: {entry.event.message}"]
    rest = f", {took(entry)}" if entry.began else ""
    rest += f" with overrides {', '.join(entry.event.overrides)}" if entry.event.overrides else ""
    rest += f": {details(entry.event)}" if details(entry.event) else ""
    return [rest, (f"  (recorded in {entry.commit[:12]})" if entry.clock == "git" else "", "dim")]


def _style(event: str) -> str:
    return "green" if event in _GOOD else "red" if any(word in event for word in _BAD) else ""


def print_state(page: Page, found: ClusterState) -> None:
    page.line((f"{found.cluster} at {timestamp(found.at)}", "bold"))
    for deployed in found.snapshots:
        page.line(f"  {deployed.placement}: ", (deployed.snapshot or "no snapshot", "bold"), f", {_how(deployed)}")
        if deployed.doubt:
            page.line("    ", (deployed.doubt, "yellow"))
    if not found.snapshots:
        page.line("  Nothing is on record as placed there at that time.")
    for note in found.notes:
        page.line((note, "dim"))


def _how(deployed: DeployedSnapshot) -> str:
    if deployed.since is None:
        return "as far as the record shows"
    since = timestamp(deployed.since)
    text = (
        f"{deployed.state} since {since}, by run {deployed.run}"
        if deployed.run
        else f"seen {deployed.state} at {since}"
    )
    text += f", with overrides {', '.join(deployed.overrides)}" if deployed.overrides else ""
    return text + (f"; before that {deployed.previous}" if deployed.previous else "")
