"""One pass, started again whenever someone else moves the branch first."""

import random
import time
from collections.abc import Iterable
from contextlib import closing, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from reconciler.adapters.export.drift import Trace
from reconciler.adapters.git import checkout, committing
from reconciler.adapters.git.exposure import Scanner, holds_secret, was_replaced
from reconciler.adapters.git.locks import one_pass_at_a_time
from reconciler.adapters.git.remote import PushRefused
from reconciler.adapters.git.repository import RefMoved, Repository
from reconciler.adapters.git.side_branch import TRACE_BRANCH
from reconciler.adapters.git.trace_branch import TraceBranch
from reconciler.adapters.notify.outbox import Outbox
from reconciler.adapters.notify.webhook import without_history
from reconciler.analysis.status.transitions import Transition
from reconciler.model.codes import apply_severities, finding
from reconciler.model.findings import CannotRun, Finding
from reconciler.operations.reconcile.cache import COMMITTED, Memory
from reconciler.operations.reconcile.given_export import GivenExport, is_the_committed_export
from reconciler.operations.reconcile.local_branch import Landing
from reconciler.operations.reconcile.options import Options
from reconciler.operations.reconcile.refs import Base, find_base
from reconciler.operations.reconcile.result import Outcome, Summary
from reconciler.operations.reconcile.warnings import warnings

if TYPE_CHECKING:
    from reconciler.operations.reconcile.pending_commit import Draft

ATTEMPTS = 10


def reconcile_once(repo: Path, options: Options | None = None) -> Outcome:
    options = options or Options()
    given = GivenExport(options)
    only_looks = options.dry_run and not options.push
    with closing(Repository.open(repo)) as repository, nullcontext() if only_looks else one_pass_at_a_time(repository):
        if not options.dry_run:
            # Before anything that can fail, since a killed pass may have left the user's git locked.
            checkout.finish_move(repository)
        was_refused = False
        for attempt in range(ATTEMPTS):
            try:
                return _attempt(repository, options, given)
            except RefMoved:
                was_refused = False
            except PushRefused:
                # The branch has not moved, but a rival may hold its lock on the server this very moment.
                if was_refused:
                    raise
                was_refused = True
            time.sleep(random.uniform(0.02, 0.1) * min(2**attempt, 32))
    raise CannotRun(f"others moved the branch first, {ATTEMPTS} times in a row", "run again; nothing was lost")


def _attempt(repository: Repository, options: Options, given: GivenExport) -> Outcome:
    with options.progress("fetching") if options.push else nullcontext():
        base = find_base(repository, options)
        traces = TraceBranch(repository, base.config, base.remote)
    if options.hub and is_the_committed_export(base, options.hub):
        # A masked copy would replace the file, and the same command would then fail.
        options = replace(options, hub=None)
        given = GivenExport(options)
    landing = Landing(base)
    landing.check(options)
    scanner = Scanner(repository)
    summary, draft = _recall(base, given, traces), None
    if summary is None:
        draft = _draft(base, given, traces, scanner, options, may_trace=True)
        summary = draft.summary
    # A trace that is only in this clone, as `export` leaves it, is pushed too.
    trace = draft.trace if draft else traces.newest(summary.kept_export)
    refusals = _leave(trace, traces, base) if trace and not options.dry_run else []
    if refusals:
        draft = _draft(base, given, traces, scanner, options, may_trace=False)
        summary = draft.summary
    findings = [*base.findings, *refusals, *warnings(base, summary, given.is_given, datetime.now(UTC))]

    commit, pushed = None, False
    if not options.dry_run:
        url = options.webhook_url
        outbox = Outbox(repository, base.config, url, base.remote, base.branch) if url else None
        if draft and draft.changes:
            with options.progress("committing"):
                tree = committing.write_tree(repository, base.parent, draft.changes)
                commit = committing.commit_tree(repository, tree, base.parent, draft.message, base.config.commit)
            if outbox:
                outbox.add(commit, _news(base, draft))
        tip = commit or base.parent or ""
        try:
            pushed = _publish(base, landing, tip, options, findings)
        except RefMoved:
            if outbox:
                outbox.withdraw(commit)
            raise
        if draft and not refusals:
            _remember(base, given, traces, draft, tip)
        findings += outbox.deliver(tip) if outbox else []
        if commit:
            committing.tidy(repository)

    findings += _credentials(base, scanner, commit)
    if not options.dry_run:
        scanner.keep()
    finished = apply_severities([*summary.findings, *findings], base.config.severities)
    outcome = Outcome(summary, finished, base.source.id, base.branch, commit)
    if draft:
        files = tuple(sorted(draft.changes))
        outcome = replace(outcome, subject=draft.subject, transitions=draft.transitions, files=files, plan=draft.plan)
    return replace(outcome, pushed=pushed, dry_run=options.dry_run)


def _draft(
    base: Base, given: GivenExport, traces: TraceBranch, scanner: Scanner, options: Options, *, may_trace: bool
) -> "Draft":
    # Importing the planner takes longer than the rest of a pass with nothing new.
    from reconciler.operations.reconcile.pending_commit import make_draft

    return make_draft(base, given, traces, scanner, options, may_trace=may_trace)


def _credentials(base: Base, scanner: Scanner, commit: str | None) -> list[Finding]:
    """Those that git still tracks after this pass, and those that it has just replaced."""
    folder, branch = base.config.paths.hub, base.config.status_branch
    before = scanner.in_tree(base.records, folder) if base.parent else {}
    after = scanner.in_tree(base.repository.tree(commit), folder) if commit and before else before
    beside = scanner.in_index(folder) | (scanner.in_tree(base.source, folder) if branch else after)
    replaced = {path: places for path, places in before.items() if path not in after}
    return [*holds_secret(beside), *holds_secret(after if branch else {}, branch), *was_replaced(replaced)]


def _leave(trace: Trace, traces: TraceBranch, base: Base) -> list[Finding]:
    try:
        traces.leave(trace, base.branch)
    except CannotRun as error:
        message = f"this pass could leave no trace, so the export is renewed by commits: {' '.join(str(error).split())}"
        return [finding("trace-refused", message, f"let this identity create and push the branch {TRACE_BRANCH}")]
    return []


def _news(base: Base, draft: "Draft") -> Iterable[Transition]:
    from reconciler.adapters.status.reading import read_provenance

    hub, before = draft.plan.export, read_provenance(base.records, base.config.paths.status)
    if hub and not (before and before.export_taken_at):
        return without_history(draft.transitions, hub.taken_at)
    return draft.transitions


def _publish(base: Base, landing: Landing, tip: str, options: Options, findings: list[Finding]) -> bool:
    """The remote comes first, so a push that fails leaves no local commit to untangle. True if it pushed."""
    if not base.remote or not base.branch:
        if tip != base.parent:
            with options.progress("updating the branch"):
                findings += landing.land(tip)
        return False
    with options.progress("pushing"):
        if tip != base.remote_tip:
            base.remote.push(tip, base.branch, base.remote_tip)
        findings += landing.follow(tip)
    return tip != base.remote_tip


def _recall(base: Base, given: GivenExport, traces: TraceBranch) -> Summary | None:
    if base.parent is None or given.fingerprint is None:
        return None
    memory = Memory(base.repository, base.config, base.source.id, base.parent, traces.fingerprint)
    return memory.recall(given.fingerprint)


def _remember(base: Base, given: GivenExport, traces: TraceBranch, draft: "Draft", tip: str) -> None:
    if draft.is_repeatable:
        exports = [given.fingerprint, COMMITTED if draft.is_of_committed_export and not draft.remarks else None]
        source = base.source.id if base.config.status_branch else tip
        memory = Memory(base.repository, base.config, source, tip, traces.fingerprint)
        memory.keep([each for each in exports if each], draft.summary)
