"""Where a repository keeps its record."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from reconciler.files.config import load_config
from reconciler.files.dir_tree import DirTree
from reconciler.gitstore.repository import Repository
from reconciler.model.findings import CannotRun
from reconciler.model.settings import Config

UNSHALLOW = "`git fetch --unshallow` (in CI, `fetch-depth: 0`) brings the rest"


@dataclass(frozen=True)
class Trail:
    repository: Repository
    config: Config
    # The newest commit of the branch that holds the status folder.
    tip: str

    @property
    def folder(self) -> str:
        return self.config.paths.status

    @classmethod
    def open(cls, repo: Path, status_branch: str | None) -> "Trail":
        repository = Repository.open(repo)
        config = load_config(DirTree(repo))
        config = replace(config, status_branch=status_branch or config.status_branch)
        branch, remote = config.status_branch, config.remote
        tip = repository.status_tip(config) if branch else repository.resolve("HEAD")
        if tip is None and branch:
            raise CannotRun(
                f"the status branch {branch} is not in this clone",
                f"run `git fetch {remote} {branch}:refs/remotes/{remote}/{branch}`, "
                "or `reconciler reconcile` if it does not exist yet",
            )
        if tip is None:
            raise CannotRun("the repository has no commits", "commit the manifests, then run `reconciler reconcile`")
        return cls(repository, config, tip)
