"""Which commit a pass reads, which it builds on, and where the result goes."""

from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from reconciler.adapters.config import load_config
from reconciler.adapters.git.commit_tree import CommitTree
from reconciler.adapters.git.remote import Branches, Remote
from reconciler.adapters.git.repository import Repository
from reconciler.adapters.git.side_branch import SIDE_BRANCHES
from reconciler.model.codes import finding
from reconciler.model.findings import CannotRun, Finding
from reconciler.model.settings import Config
from reconciler.operations.reconcile.options import Options


@dataclass(frozen=True)
class Base:
    repository: Repository
    config: Config
    # The manifests and settings.
    source: CommitTree
    # The parent of the status commit. None if that starts the status branch.
    parent: str | None
    # The branch that gets the commit, and where it stands here and on the remote. None for a detached HEAD.
    branch: str | None
    local_tip: str | None
    remote: Remote | None
    remote_tip: str | None
    findings: tuple[Finding, ...]

    @cached_property
    def records(self) -> CommitTree:
        """The export and the earlier status."""
        return self.source if self.parent in (None, self.source.id) else self.repository.tree(self.parent or "")

    @cached_property
    def awaits_first_export(self) -> bool:
        """The status branch is new or has never had an export, as when a person made it in order to protect it."""
        if self.parent is None or not self.config.status_branch:
            return self.parent is None
        folder = self.config.paths.hub
        place = f":(literal){self.repository.prefix}{folder}"
        return not self.records.below(folder) and not self.repository.text("rev-list", "-1", self.parent, "--", place)

    @property
    def folders(self) -> tuple[str, str]:
        return self.config.paths.status, self.config.paths.hub


def find_base(repository: Repository, options: Options) -> Base:
    head = repository.resolve("HEAD")
    if head is None:
        raise CannotRun("this branch has no commit yet, and reconcile reads only commits", "commit the manifests")
    source, branch, remote, tip = repository.tree(head), repository.branch, None, None
    config = options.over(load_config(source))
    findings: list[Finding] = []
    if options.push:
        remote = Remote(repository, config.remote)
        branches = remote.branches()
        branch = options.branch or branch or _branch_of_detached(head, branches, config.status_branch)
        tip = remote.fetch(branch, branches) if branch else None
        newest = _newest_source(remote, branch, head, tip, findings)
        if newest != head:
            source = repository.tree(newest)
            config = options.over(load_config(source))
        if branch != repository.branch or branch is None:
            _check_published(remote, branch, source.id, tip)
    status_branch = config.status_branch
    if not status_branch or status_branch == branch:
        config = replace(config, status_branch=None)
        return Base(repository, config, source, source.id, branch, head, remote, tip, tuple(findings))

    if repository.ask("check-ref-format", f"refs/heads/{status_branch}") is None:
        raise CannotRun(f"{status_branch!r} is not a name that git allows for a branch", "choose another")
    if remote and not options.branch and branches.default not in (None, branch, status_branch):
        _check_default(branches, branch, source.id)
    if remote and not (tip and repository.is_ancestor(source.id, tip)):
        message = f"the status is of commits that {remote.name}/{branch} lacks, so others cannot verify it"
        findings.append(finding("unpushed-commits", message, "push them"))
    local = repository.resolve(f"refs/heads/{status_branch}")
    parent, tip = repository.status_tip(config), None
    if remote:
        tip = remote.fetch(status_branch, branches, tip_only=repository.is_shallow and parent is None)
        if tip:
            parent = local if local and _is_ahead(remote, status_branch, local, tip) else tip
    return Base(repository, config, source, parent, status_branch, local, remote, tip, tuple(findings))


def _branch_of_detached(head: str, branches: Branches, status_branch: str | None) -> str | None:
    """The one branch that ends there, or else the main one. A status branch is shared, so the main one comes first."""
    names = {name for name in branches.tips if name not in (status_branch, *SIDE_BRANCHES)}
    main = branches.default if branches.default in names else _only(names) or _only(names & {"main", "master"})
    here = _only({name for name in names if branches.tips[name] == head})
    return (main or here) if status_branch else (here or main)


def _only(names: set[str]) -> str | None:
    return next(iter(names)) if len(names) == 1 else None


def _check_default(branches: Branches, branch: str | None, source: str) -> None:
    """An unmerged change must not enter the shared record."""
    if source != branches.tips.get(branches.default or ""):
        raise CannotRun(
            f"HEAD is on {branch}, and the shared status is of the default branch, {branches.default}",
            f"switch to {branches.default}; if {branch} is the branch that is applied, give --branch {branch}",
        )


def _check_published(remote: Remote, branch: str | None, source: str, tip: str | None) -> None:
    """A pull request's commit must neither land on the branch with its status, nor be recorded as the branch's."""
    if source != tip:
        here = remote.repository.branch
        raise CannotRun(
            f"HEAD is {f'on {here},' if here else 'detached'} at a commit that is not on "
            f"{remote.name}/{branch or 'HEAD'}, so no status of it is pushed",
            "merge it first, or name the branch that has it with --branch",
        )


def _is_ahead(remote: Remote, branch: str, local: str, tip: str) -> bool:
    repository = remote.repository
    return local != tip and repository.is_ancestor(tip, local) and not remote.was_rewound(branch, tip, local)


def _newest_source(remote: Remote, branch: str | None, head: str, tip: str | None, findings: list[Finding]) -> str:
    """A job that was started for an older commit must not record the past over the present."""
    repository = remote.repository
    if not branch or not tip or _is_ahead(remote, branch, head, tip):
        return head
    if repository.is_ancestor(head, tip):
        return tip
    if repository.branch is None:
        # Nothing says that this commit belongs to that branch.
        return head
    message = f"the local branch has commits that are not on {remote.name}/{branch}, which was read instead"
    hint = "git pull --rebase, then git push; drop any local status commit that conflicts, with git rebase --skip"
    findings.append(finding("unpushed-commits", message, hint))
    return tip
