"""Findings about this moment and this clone, which are reported and never committed."""

from collections.abc import Iterator
from datetime import datetime

from reconciler.adapters.export.staleness import age_limit, stale_export
from reconciler.adapters.files.tree_paths import SUFFIXES, is_among
from reconciler.adapters.git.status_branch import unfetched
from reconciler.model.codes import finding
from reconciler.model.findings import Finding
from reconciler.model.words import join_truncated
from reconciler.operations.reconcile.refs import Refs
from reconciler.operations.reconcile.result import PlanSummary


def warnings(refs: Refs, summary: PlanSummary, export_is_given: bool, now: datetime) -> Iterator[Finding]:
    if edited := _uncommitted_manifests(refs, frozenset(summary.paths)):
        message = f"reconcile reads only commits, so it did not see the changes in {join_truncated(edited)}"
        yield finding("uncommitted-manifests", message, "commit them; `plan` reads the work tree")
    hub_folder = refs.config.paths.hub
    if refs.config.status_branch and not export_is_given and _has_unread_export(refs):
        message = f"{hub_folder}/ beside the manifests is not read: the export lives on the branch {refs.branch}"
        yield finding("export-on-other-branch", message, f"use --hub {hub_folder}, or delete it")
    if refs.parent is None and refs.remote is None:
        yield from unfetched(refs.repository, refs.config)
    if summary.export_taken_at and (stale := stale_export(summary.export_taken_at, age_limit(refs.config), now)):
        yield stale


def _has_unread_export(refs: Refs) -> bool:
    folder = refs.config.paths.hub
    # The first pass copies a committed one to the status branch.
    committed = [] if refs.awaits_first_export else refs.source.below(folder)
    return holds_export([*committed, *refs.repository.uncommitted(folder)])


def holds_export(paths: list[str]) -> bool:
    return any(path.lower().endswith(SUFFIXES) for path in paths)


def _uncommitted_manifests(refs: Refs, read: frozenset[str]) -> list[str]:
    folder = refs.config.paths.manifests
    has_folder = refs.source.below(folder) or (refs.repository.root / folder).is_dir()
    ours = tuple(f"{name}/" for name in refs.folders)
    # Git is asked by top folder, since there may be more files than a command line takes.
    tops = {path.partition("/")[0] for path in read if not path.startswith(f"{folder}/")} - {"", ".."}
    places = read | {"" if folder == "." else folder, refs.config.file}
    return [
        path
        for path in refs.repository.uncommitted(*((folder, refs.config.file, *sorted(tops)) if has_folder else ("",)))
        if not path.startswith(ours)
        and (not has_folder or is_among(path, places))
        # Kustomize builds from files of any kind.
        and (path.lower().endswith(SUFFIXES) or (has_folder and path in refs.source.blobs))
    ]
