"""Signs that the export which a command reads, with a status branch set, is not the newest."""

from collections.abc import Iterator

from reconciler.adapters.export.drift import measures_differ, only_drifted
from reconciler.adapters.export.reading import read_export
from reconciler.adapters.files.dir_tree import DirTree
from reconciler.adapters.git.repository import Repository
from reconciler.api.hub import Hub
from reconciler.api.masked_hub import mask_hub
from reconciler.model.codes import finding
from reconciler.model.findings import Finding, Severity
from reconciler.model.settings import Config
from reconciler.model.words import timestamp


def unfetched(repository: Repository, config: Config, *, in_review: bool = False) -> Iterator[Finding]:
    """The finding for a shallow or single-branch clone, which would lack the status branch even if it existed."""
    branch, remote = config.status_branch, config.remote
    if repository.may_lack_branches(remote):
        yield finding(
            "status-branch-not-fetched",
            f"this clone has only a part of {remote}, without the status branch {branch}, so no record there was read",
            f"fetch all branches: git fetch {remote} '+refs/heads/*:refs/remotes/{remote}/*'; "
            f"if {remote} has no such branch yet, `reconciler reconcile --push` starts it",
            severity=Severity.ERROR if in_review else None,
        )


def newer_export_beside(repository: Repository, config: Config, tip: str, recorded: Hub | None) -> Iterator[Finding]:
    """The finding for a newer export in the work tree, which whoever put it there expects to be read."""
    folder, tree = config.paths.hub, DirTree(repository.root)
    files = [repository.root / entry.path for entry in tree.entries(folder) if not entry.problem]
    if not files:
        return
    # Exports can be huge, so one that was left here before the branch got its own is not parsed.
    since = repository.text("rev-list", "-1", "--timestamp", tip, "--", *repository.pathspecs(folder))
    if since and max(file.stat().st_ctime for file in files) < int(since.split()[0]):
        return
    hub = read_export(tree, folder).hub
    if not hub or (recorded and (hub.taken_at <= recorded.taken_at or _says_the_same(recorded, mask_hub(hub)))):
        return
    yield finding(
        "export-on-other-branch",
        f"{folder}/ beside the manifests has a newer export, of {timestamp(hub.taken_at)}, and is not read: "
        f"the export lives on the branch {config.status_branch}",
        f"use --hub {folder}; `reconciler reconcile --hub {folder}` records it on the branch",
    )


def _says_the_same(recorded: Hub, beside: Hub) -> bool:
    return only_drifted(recorded, beside) and not measures_differ(recorded, beside)
