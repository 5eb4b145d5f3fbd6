"""`history` as JSON and CSV. Their fields are a released format."""

import csv
import io
from collections.abc import Iterable
from typing import Any

from reconciler.api.meta import Json
from reconciler.model.escaping import printable
from reconciler.model.words import timestamp
from reconciler.operations.audit.deployed_snapshots import ClusterState, DeployedSnapshot
from reconciler.operations.audit.entries import HistoryEntry, RunHistory
from reconciler.operations.audit.history import History

FORMAT_VERSION = 1

_RUN_COLUMNS = ("namespace", "run", "uid", "placement", "resourceSnapshotIndex")
_EVENT_COLUMNS = (
    *("at", "clock", "event", "text", "stage", "gate", "cluster", "overrides", "seconds"),
    *("request", "cause", "reason", "message", "changes", "author", "commit"),
)
_SNAPSHOT_COLUMNS = (
    *("cluster", "at", "namespace", "placement", "resourceSnapshot", "state", "since", "run", "overrides"),
    *("previous", "doubt", "commit"),
)


def history_document(history: History) -> Json:
    runs = [_run(run) for run in history.runs]
    return {"formatVersion": FORMAT_VERSION, "cutShort": history.cut_short, "notes": list(history.notes), "runs": runs}


def state_document(found: ClusterState) -> Json:
    return {
        "formatVersion": FORMAT_VERSION,
        "cutShort": found.cut_short,
        "notes": list(found.notes),
        "cluster": found.cluster,
        "at": timestamp(found.at),
        "placements": list(map(_deployed, found.snapshots)),
    }


def history_csv(history: History) -> str:
    rows = (
        {**{column: run.get(column) for column in _RUN_COLUMNS}, "run": run["name"], **event}
        for run in map(_run, history.runs)
        for event in run["events"]
    )
    return _csv((*_RUN_COLUMNS, *_EVENT_COLUMNS), rows)


def state_csv(found: ClusterState) -> str:
    rows = (
        {"cluster": found.cluster, "at": timestamp(found.at), **_deployed(deployed)} for deployed in found.snapshots
    )
    return _csv(_SNAPSHOT_COLUMNS, rows)


def _run(run: RunHistory) -> Json:
    record, ending = run.record, run.ending
    return {
        **_present(kind=record.kind, namespace=record.namespace, name=record.name, uid=run.uid),
        **_present(placement=record.placement, strategy=record.strategy),
        **_present(resourceSnapshotIndex=record.resource_snapshot_index),
        "outcome": run.outcome,
        "verdict": record.verdict.value,
        "cause": record.cause,
        "seconds": ending.seconds if ending else None,
        "removed": run.removed,
        "proposed": run.proposal and {name: _entry(run.proposal).get(name) for name in ("at", "author", "commit")},
        "events": [_entry(entry) for entry in run.entries],
    }


def _entry(entry: HistoryEntry) -> Json:
    event = entry.event
    return {
        **_present(at=timestamp(entry.at), clock=entry.clock, event=event.event, text=entry.text),
        **_present(stage=event.stage, gate=event.gate, cluster=entry.cluster, overrides=list(event.overrides)),
        **_present(seconds=entry.seconds, request=event.request, cause=event.cause, reason=event.reason),
        **_present(message=event.message, changes=list(event.changes), author=entry.author, commit=entry.commit),
    }


def _deployed(deployed: DeployedSnapshot) -> Json:
    return {
        **_present(namespace=deployed.placement.namespace, placement=deployed.placement.name),
        "resourceSnapshot": deployed.snapshot or None,
        **_present(state=deployed.state, since=deployed.since and timestamp(deployed.since), run=deployed.run),
        **_present(overrides=list(deployed.overrides), previous=deployed.previous, doubt=deployed.doubt),
        "commit": deployed.commit,
    }


def _present(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value not in (None, "", [])}


def _csv(columns: tuple[str, ...], rows: Iterable[Json]) -> str:
    text = io.StringIO()
    # Quoted throughout, so that a spreadsheet set to split at `;` does not start a cell inside one.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _cell(value: Any) -> str:
    """A spreadsheet would run text that starts like a formula, and an approver's message is anyone's text."""
    text = printable("" if value is None else "; ".join(value) if isinstance(value, list) else str(value))
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
