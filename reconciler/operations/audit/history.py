"""Puts together what the status commits and the manifests' commits say of each run."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime

from reconciler.adapters.git.log import contents, cut_points, with_contents
from reconciler.adapters.status.codec import Damaged, decode
from reconciler.adapters.status.layout import PROVENANCE, RUNS, path_of
from reconciler.analysis.status.documents import Provenance
from reconciler.analysis.status.runs import names_in
from reconciler.api.meta import Ref
from reconciler.model.words import timestamp
from reconciler.operations.audit.entries import RunHistory, run_history
from reconciler.operations.audit.manifest_commits import Edit, edits, edits_of
from reconciler.operations.audit.run_instances import Life, Lives
from reconciler.operations.audit.trail import UNSHALLOW, Trail

APPROVERS = "Who gave an approval is not in the hub's objects, and so not here: only the hub's audit log has it."


@dataclass(frozen=True)
class History:
    # Oldest first.
    runs: tuple[RunHistory, ...]
    # True if a shallow clone hides older commits.
    cut_short: bool
    notes: tuple[str, ...]


def read_history(trail: Trail, run: Ref | None = None, *, proposals: bool = True) -> History:
    repository, source = trail.repository, _source_of(trail, trail.tip)
    cuts = cut_points(repository, *trail.tips, source)
    lives = Lives(trail.move.first if trail.move and not trail.move.carried_over else None)
    # Both walks are mostly git's work, so they can overlap.
    with ThreadPoolExecutor(1) as pool:
        edited = pool.submit(edits, trail, source, run.name if run else "") if proposals else pool.submit(dict)
        found = [each for each in trail.changes(path_of(RUNS, run) if run else RUNS) if each.path.endswith(".yaml")]
        for change, data in with_contents(repository, found):
            lives.add(change, data)
        all_edits = edited.result()

    by_name: dict[Ref, list[Life]] = {}
    for life in lives.all():
        by_name.setdefault(life.record.ref, []).append(life)
    runs = [
        run_history(life, [edit for edit in own if edit.commit.id not in cuts], superseded=life is not namesakes[-1])
        for ref, namesakes in by_name.items()
        for life, own in _share_edits(trail, namesakes, edits_of(ref, all_edits))
    ]
    runs.sort(key=_beginning)
    notes = list(dict.fromkeys(lives.notes))
    if cuts:
        notes.append(
            "This clone is shallow, so the history is cut short: runs deleted before the cut are missing, "
            f"as is who proposed the older ones, and their events are put down to the oldest commit. {UNSHALLOW}."
        )
    return History(tuple(runs), bool(cuts), tuple(notes))


def recorded_names(trail: Trail) -> list[str]:
    """Every run that ever had a status file, as its path spells it."""
    folder = f"{trail.folder}/{RUNS}"
    return sorted({change.path.removeprefix(folder).removesuffix(".yaml") for change in trail.changes(RUNS)})


def narrowed(history: History, cluster: str | None, since: datetime | None) -> History:
    runs = []
    for run in history.runs:
        entries = run.entries
        if cluster:
            if cluster not in clusters_of(run):
                continue
            stages = {stage.name for stage in run.record.stages or () if cluster in names_in(stage.clusters)}
            # The gates of other stages stay: they are why the cluster waited.
            entries = tuple(
                each
                for each in entries
                if each.cluster == cluster
                or not (each.cluster or (each.event.event.startswith("stage-") and each.event.stage not in stages))
            )
        if entries := tuple(each for each in entries if since is None or each.at >= since):
            runs.append(replace(run, entries=entries))
    approved = any(entry.event.event == "approved" for run in runs for entry in run.entries)
    return replace(history, runs=tuple(runs), notes=history.notes + (APPROVERS,) * approved)


def clusters_of(run: RunHistory) -> set[str]:
    planned = (name for stage in run.record.stages or () for name in names_in(stage.clusters))
    return {*planned, *names_in(run.record.emptied), *(entry.cluster for entry in run.entries if entry.cluster)}


def _beginning(run: RunHistory) -> tuple[str, Ref]:
    times = [entry.at for entry in run.entries if entry.clock == "hub"] or [entry.at for entry in run.entries]
    return timestamp(times[0]) if times else "", run.ref


def _source_of(trail: Trail, commit: str) -> str:
    """The commit that holds the manifests from which a commit's status was made."""
    if not trail.config.status_branch:
        return commit
    repository, path = trail.repository, f"{trail.folder}/{PROVENANCE}"
    (data,) = contents(repository, [f"{commit}:{repository.prefix}{path}"])
    try:
        # A status from before the move to a branch names no source.
        named = (decode(data, Provenance, path).source_commit or commit) if data else None
    except Damaged:
        named = None
    return (named and repository.resolve(named)) or repository.resolve("HEAD") or commit


def _share_edits(trail: Trail, lives: list[Life], all_edits: list[Edit]) -> Iterator[tuple[Life, list[Edit]]]:
    """Gives each run of one name the commit that proposed it, and the edits from there to the next run."""
    added = [position for position, edit in enumerate(all_edits) if edit.before is None]
    if len(lives) == 1 and len(added) <= 1:
        yield lives[0], all_edits
        return
    # How many of the edits had been made when each run was first recorded.
    made = [_edits_before(trail, life, all_edits) for life in lives]
    proposals: list[int | None] = []
    for life, count, known in zip(lives, made, [None, *made], strict=False):
        if count and all_edits[count - 1].after is not None:
            # The hub lets no spec change but its state, so a name with another spec is another proposal.
            changed = [] if known is None else [each for each in range(known, count) if all_edits[each].changes_spec]
            proposals.append(max((*(position for position in added if position < count), *changed), default=None))
        elif any(event.event == "added-to-git" for event, _ in life.events):
            proposals.append(min((position for position in added if position >= count), default=None))
        else:
            proposals.append(None)
    # An applier that makes a deleted run again does so from the same proposal, but the edits were the old run's.
    starts = [
        first if first is not None and first >= known else count
        for first, count, known in zip(proposals, made, [0, *made], strict=False)
    ]
    for life, first, start, end in zip(lives, proposals, starts, [*starts[1:], len(all_edits)], strict=True):
        yield (
            life,
            [] if first is None else [all_edits[first]._replace(before=None), *all_edits[max(start, first + 1) : end]],
        )


def _edits_before(trail: Trail, life: Life, all_edits: list[Edit]) -> int:
    source = _source_of(trail, life.first_commit.id) if all_edits else ""
    for count in range(len(all_edits), 0, -1):
        if trail.repository.is_ancestor(all_edits[count - 1].commit.id, source):
            return count
    return 0
