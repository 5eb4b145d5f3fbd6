"""What a CI system's variables say about the forge, the pull request and the commit."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import quote

import msgspec

from reconciler.model.findings import Position


class Forge(StrEnum):
    GITHUB = "github"
    GITLAB = "gitlab"
    AZURE = "azure"
    GITEA = "gitea"

    @property
    def label(self) -> str:
        return {"github": "GitHub", "gitlab": "GitLab", "azure": "Azure DevOps", "gitea": "Gitea"}[self]

    @property
    def comment_limit(self) -> int:
        """The most characters in a comment. Gitea sets none, so it gets GitHub's, which proxies let through."""
        return {"gitlab": 1_000_000, "azure": 150_000}.get(self, 65_536)


@dataclass(frozen=True)
class CiJob:
    """A CI job, and the pull request that it runs for. Whatever is unknown is empty."""

    forge: Forge
    api_url: str = ""
    # OWNER/NAME. On GitLab also a project's number; on Azure DevOps PROJECT/REPOSITORY.
    repository: str = ""
    pull_request: int | None = None
    # The branch that the pull request goes into, without `refs/heads/`.
    target_branch: str = ""
    # The repository's page, and the commit that the job has checked out.
    web_url: str = ""
    commit: str = ""

    def links(self, prefix: str = "") -> Callable[[Position], str] | None:
        """Gives the address of a line. `prefix` is the manifest repository's folder inside the git repository."""
        if not (self.web_url and self.commit):
            return None
        return lambda at: self._link(quote(f"{prefix.strip('/')}/{at.file}".lstrip("/")), at.line)

    def _link(self, path: str, line: int) -> str:
        home, commit = quote(self.web_url.rstrip("/"), safe=":/%"), quote(self.commit, safe="")
        if self.forge is Forge.AZURE:
            lines = f"&line={line}&lineEnd={line + 1}&lineStartColumn=1&lineEndColumn=1" if line else ""
            return f"{home}?path=/{path}&version=GC{commit}{lines}"
        view = {Forge.GITHUB: "blob", Forge.GITLAB: "-/blob", Forge.GITEA: "src/commit"}[self.forge]
        return f"{home}/{view}/{commit}/{path}" + (f"#L{line}" if line else "")


def detect(environ: Mapping[str, str]) -> CiJob | None:
    # Gitea's runner sets GitHub's variables too.
    if environ.get("GITEA_ACTIONS"):
        return _actions_job(Forge.GITEA, environ)
    if environ.get("GITHUB_ACTIONS"):
        return _actions_job(Forge.GITHUB, environ)
    if environ.get("GITLAB_CI"):
        return _gitlab_job(environ)
    if environ.get("TF_BUILD"):
        return _azure_job(environ)
    return None


def _actions_job(forge: Forge, environ: Mapping[str, str]) -> CiJob:
    server, repository = environ.get("GITHUB_SERVER_URL", "").rstrip("/"), environ.get("GITHUB_REPOSITORY", "")
    pull_ref = re.fullmatch(r"refs/pull/([0-9]+)/\w+", environ.get("GITHUB_REF", ""))
    # The queue's branch names a pull request too, but it holds the changes of others: no comment belongs there.
    queue_ref = re.fullmatch(r"refs/heads/gh-readonly-queue/(.+)/pr-[^/]+", environ.get("GITHUB_REF", ""))
    return CiJob(
        forge,
        api_url=environ.get("GITHUB_API_URL") or (f"{server}/api/v1" if server and forge is Forge.GITEA else ""),
        repository=repository,
        pull_request=int(pull_ref[1]) if pull_ref else _event_pull_request(environ.get("GITHUB_EVENT_PATH", "")),
        target_branch=queue_ref[1] if queue_ref else environ.get("GITHUB_BASE_REF", ""),
        web_url=f"{server}/{repository}" if server and repository else "",
        commit=environ.get("GITHUB_SHA", ""),
    )


def _event_pull_request(path: str) -> int | None:
    """The number in the event's file, for events such as `pull_request_target`, whose ref is a branch."""
    try:
        with open(path, "rb") as event:
            return int(msgspec.json.decode(event.read())["pull_request"]["number"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _gitlab_job(environ: Mapping[str, str]) -> CiJob:
    return CiJob(
        Forge.GITLAB,
        api_url=environ.get("CI_API_V4_URL", ""),
        # A fork's pipeline runs in the fork, while the merge request belongs to the project that it goes into.
        repository=environ.get("CI_MERGE_REQUEST_PROJECT_ID") or environ.get("CI_PROJECT_ID", ""),
        pull_request=_number(environ.get("CI_MERGE_REQUEST_IID", "")),
        target_branch=environ.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", ""),
        web_url=environ.get("CI_PROJECT_URL", ""),
        commit=environ.get("CI_COMMIT_SHA", ""),
    )


def _azure_job(environ: Mapping[str, str]) -> CiJob | None:
    if environ.get("BUILD_REPOSITORY_PROVIDER", "TfsGit") != "TfsGit":
        # The pipeline builds a repository on another forge, whose pull request numbers mean nothing here.
        return None
    collection = environ.get("SYSTEM_COLLECTIONURI", "").rstrip("/")
    project, name = environ.get("SYSTEM_TEAMPROJECT", ""), environ.get("BUILD_REPOSITORY_NAME", "")
    repository = environ.get("BUILD_REPOSITORY_ID") or name
    return CiJob(
        Forge.AZURE,
        api_url=collection,
        repository=f"{project}/{repository}" if project and repository else "",
        pull_request=_number(environ.get("SYSTEM_PULLREQUEST_PULLREQUESTID", "")),
        target_branch=environ.get("SYSTEM_PULLREQUEST_TARGETBRANCH", "").removeprefix("refs/heads/"),
        web_url=f"{collection}/{quote(project)}/_git/{quote(name)}" if collection and project and name else "",
        commit=environ.get("BUILD_SOURCEVERSION", ""),
    )


def _number(text: str) -> int | None:
    return int(text) if text.isdecimal() else None
