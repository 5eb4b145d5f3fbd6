"""Where a status commit goes in this clone, and what must be true there first."""

import shlex
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

from reconciler.adapters.files.dir_tree import DirTree
from reconciler.adapters.git import checkout
from reconciler.adapters.git.commit_tree import LINK, SUBMODULE
from reconciler.adapters.git.committing import move_ref
from reconciler.adapters.git.repository import RefMoved, Repository
from reconciler.model.codes import finding
from reconciler.model.findings import CannotRun, Finding, Position
from reconciler.model.settings import CONFIG_FILE, Config
from reconciler.operations.reconcile.options import Options
from reconciler.operations.reconcile.refs import Refs, has_commits_of_a_person
from reconciler.operations.reconcile.warnings import holds_export


class LocalBranch:
    def __init__(self, refs: Refs):
        self._refs = refs

    @cached_property
    def _work_tree(self) -> Repository | None:
        """The one whose files follow the commit. None if the status branch is checked out nowhere."""
        refs = self._refs
        if refs.config.status_branch:
            return checkout.work_tree_of(refs.repository, refs.config.status_branch)
        return refs.repository

    def check(self, options: Options) -> None:
        refs, work_tree = self._refs, self._work_tree
        self._check_root()
        copies_export = options.hub or options.from_cluster
        for folder in refs.folders if copies_export else refs.folders[:1]:
            self._check_folder(folder)
        if refs.parent is None and not copies_export:
            self._check_first_export()
        if work_tree is None:
            return
        hub_folder = work_tree.root / refs.config.paths.hub
        if options.hub and options.hub.resolve().is_relative_to(hub_folder) and options.hub.resolve() != hub_folder:
            raise CannotRun(
                f"--hub names a file in {refs.config.paths.hub}/, which the masked copy is to replace",
                "keep kubectl's output outside the repository, since it has Secrets in the clear",
            )
        if options.dry_run and checkout.is_half_moved(work_tree):
            return
        if not options.dry_run and work_tree is not refs.repository:
            checkout.finish_move(work_tree)
        checkout.check_untouched(work_tree, refs.folders)

    def _check_root(self) -> None:
        """Refuses to run within manifests/, where a second record would trip the applier."""
        refs, repository = self._refs, self._refs.repository
        if refs.config.file in refs.source.blobs or refs.source.below(refs.config.paths.status):
            return
        usual, parts = Config().paths, PurePosixPath(repository.prefix).parts
        for root in (repository.top.joinpath(*parts[:at]) for at, part in enumerate(parts) if part == usual.manifests):
            if any((root / name).exists() for name in (CONFIG_FILE, usual.hub, usual.status)):
                raise CannotRun(
                    f"{repository.root} is among the manifests of {root}",
                    f"give --repo {shlex.quote(str(root))}; if this is a fleet of its own, commit a {CONFIG_FILE} here",
                )

    def _check_first_export(self) -> None:
        """Refuses to start the status branch without an uncommitted export, which no command would read afterwards."""
        refs, folder = self._refs, self._refs.config.paths.hub
        on_disk = [entry.path for entry in DirTree(refs.repository.root).entries(folder)]
        if holds_export(on_disk) and not holds_export(refs.source.below(folder)):
            raise CannotRun(
                f"the export in {folder}/ is not committed, so the branch {refs.branch} would start without one",
                f"give --from-cluster, or --hub {shlex.quote(str(refs.repository.root / folder))}",
            )

    def _check_folder(self, folder: str) -> None:
        records = self._refs.records
        above = [folder, *map(str, PurePosixPath(folder).parents[:-1])]
        for path in (*above, *records.below(folder)):
            blob = records.blobs.get(path)
            is_link = self._work_tree and path in above and (self._work_tree.root / path).is_symlink()
            if is_link or (blob and (path in above or blob.mode in (LINK, SUBMODULE))):
                what = {LINK: "a symbolic link", SUBMODULE: "a submodule"}.get(blob.mode if blob else LINK, "a file")
                raise CannotRun(
                    f"is {what}, and reconciler writes only plain files into real folders",
                    "remove it, or name another folder under paths in reconciler.yaml",
                    Position(path),
                )

    def move_to(self, commit: str) -> list[Finding]:
        """Moves the branch, and its files if it is checked out. Raises RefMoved."""
        refs, repository, findings = self._refs, self._refs.repository, []
        old = refs.local_tip
        if old and not repository.is_ancestor(old, commit):
            kept = f"refs/reconciler/replaced/{old}"
            move_ref(repository, kept, repository.resolve(kept), old)
            message = f"the local branch {refs.branch} had diverged from the remote's; its commits are now at {kept}"
            findings.append(finding("status-branch-replaced", message, "reconcile with --push"))
        if self._work_tree and old:
            if self._touches_other_files(old, commit):
                message = f"the checkout in {self._work_tree.top} lacks commits that change other files"
                raise CannotRun(message, "run git pull there")
            checkout.move_checked_out(self._work_tree, old, commit)
        else:
            move_ref(repository, f"refs/heads/{refs.branch}", old, commit)
        return findings

    def follow(self, commit: str) -> Iterator[Finding]:
        """Moves to what the remote has, if that touches nothing of the user's. The record is safe either way."""
        refs, old = self._refs, self._refs.local_tip
        if old == commit:
            return
        if old and refs.config.status_branch and has_commits_of_a_person(refs.repository, refs.config, commit, old):
            message = f"the local branch {refs.branch} has commits of yours, which were neither pushed nor built on"
            hint = f"rebase them on {refs.config.remote}/{refs.branch} and push them, or delete the local branch"
            yield finding("unpushed-commits", message, hint)
            return
        try:
            if not old or refs.config.status_branch or refs.repository.is_ancestor(old, commit):
                yield from self.move_to(commit)
        except (CannotRun, OSError, RefMoved) as error:
            cause = str(error) or "someone else moved it"
            message = f"the remote has the status, and the local branch was left as it is: {cause}"
            yield finding("checkout-behind", message, "run git pull")

    def _touches_other_files(self, old: str, new: str) -> bool:
        repository = self._refs.repository
        ours = tuple(f"{repository.prefix}{folder}/" for folder in self._refs.folders)
        return not all(path.startswith(ours) for path in repository.diff(old, new))
