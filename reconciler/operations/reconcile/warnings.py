"""Findings about this moment and this clone, which are reported and never committed."""

from collections.abc import Iterator
from datetime import datetime

from reconciler.adapters.config import CONFIG_FILE
from reconciler.adapters.export.staleness import age_limit, stale_export
from reconciler.adapters.files.tree_paths import SUFFIXES
from reconciler.adapters.git.status_branch import unfetched
from reconciler.model.codes import finding
from reconciler.model.findings import Finding
from reconciler.model.words import join_truncated
from reconciler.operations.reconcile.refs import Base
from reconciler.operations.reconcile.result import Summary


def warnings(base: Base, summary: Summary, export_is_given: bool, now: datetime) -> Iterator[Finding]:
    if edited := _uncommitted_manifests(base):
        message = f"reconcile reads only commits, so it did not see the changes in {join_truncated(edited)}"
        yield finding("uncommitted-manifests", message, "commit them; `plan` reads the work tree")
    hub_folder = base.config.paths.hub
    if base.config.status_branch and not export_is_given and _has_unread_export(base):
        message = f"{hub_folder}/ beside the manifests is not read: the export lives on the branch {base.branch}"
        yield finding("export-on-other-branch", message, f"use --hub {hub_folder}, or delete it")
    if base.parent is None and base.remote is None:
        yield from unfetched(base.repository, base.config)
    if summary.export_taken_at and (stale := stale_export(summary.export_taken_at, age_limit(base.config), now)):
        yield stale


def _has_unread_export(base: Base) -> bool:
    folder = base.config.paths.hub
    # The first pass copies a committed one to the status branch.
    committed = [] if base.awaits_first_export else base.source.below(folder)
    return holds_export([*committed, *base.repository.uncommitted(folder)])


def holds_export(paths: list[str]) -> bool:
    return any(path.lower().endswith(SUFFIXES) for path in paths)


def _uncommitted_manifests(base: Base) -> list[str]:
    folder = base.config.paths.manifests
    has_folder = base.source.below(folder) or (base.repository.root / folder).is_dir()
    ours = tuple(f"{each}/" for each in base.folders)
    return [
        path
        for path in base.repository.uncommitted(*((folder, CONFIG_FILE) if has_folder else ("",)))
        if not path.startswith(ours)
        # Kustomize builds from files of any kind.
        and (path.lower().endswith(SUFFIXES) or (has_folder and path in base.source.blobs))
    ]
