"""What the folder's git repository tells about the forge and the branches."""

from dataclasses import dataclass
from pathlib import Path

from reconciler.adapters.forges.detect import Forge
from reconciler.adapters.git.repository import NoRepository, Repository
from reconciler.model.settings import Config

_HOST_WORDS = {
    Forge.GITHUB: ("github",),
    Forge.GITLAB: ("gitlab",),
    Forge.AZURE: ("dev.azure.com", "visualstudio.com"),
    Forge.GITEA: ("gitea", "forgejo", "codeberg"),
}
_CI_FILES = {
    Forge.GITEA: ".gitea",
    Forge.GITLAB: ".gitlab-ci.yml",
    Forge.AZURE: "azure-pipelines.yml",
    Forge.GITHUB: ".github",
}


@dataclass(frozen=True)
class Surroundings:
    # Workflows go at the root of the git repository, which may be above the manifest repository.
    top: Path
    folder: str = ""
    in_git: bool = False
    forge: Forge | None = None
    default_branch: str = "main"
    has_status_branch: bool = False


def look_around(root: Path, config: Config) -> Surroundings:
    existing = next(folder for folder in (root, *root.parents) if folder.is_dir())
    try:
        repository = Repository.open(existing)
    except NoRepository:
        return Surroundings(root, forge=_forge("", root))
    top = repository.top
    return Surroundings(
        top,
        "/".join(root.relative_to(top).parts),
        in_git=True,
        forge=_forge(repository.remote_url(config.remote) or "", top),
        default_branch=_default_branch(repository, config.remote),
        has_status_branch=repository.status_tip(config) is not None,
    )


def _forge(remote_url: str, top: Path) -> Forge | None:
    host = remote_url.split("://")[-1].split("/")[0].split("@")[-1].split(":")[0].lower()
    by_host = (forge for forge, words in _HOST_WORDS.items() if any(word in host for word in words))
    by_file = (forge for forge, name in _CI_FILES.items() if (top / name).exists())
    return next(by_host, None) or next(by_file, None)


def _default_branch(repository: Repository, remote: str) -> str:
    usual = (name for name in ("main", "master") if repository.resolve(f"refs/heads/{name}"))
    return repository.remote_head(remote) or next(usual, None) or repository.branch or "main"
