"""From a job and the environment's token to the comments of its pull request."""

import base64
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager

import httpx

from reconciler.adapters.forges.api import Api, Forbidden, origin
from reconciler.adapters.forges.azure import AzureConversation
from reconciler.adapters.forges.comments import Conversation
from reconciler.adapters.forges.detect import Forge, Job, detect
from reconciler.adapters.forges.github import GiteaConversation, GitHubConversation
from reconciler.adapters.forges.gitlab import GitLabConversation
from reconciler.model.findings import CannotRun

# There is no flag for the token: a command line shows in logs and in the list of processes.
TOKEN = "RECONCILER_TOKEN"
FORGE_TOKENS = {
    Forge.GITHUB: ("GITHUB_TOKEN", "GH_TOKEN"),
    Forge.GITLAB: ("GITLAB_TOKEN",),
    Forge.AZURE: ("SYSTEM_ACCESSTOKEN", "AZURE_DEVOPS_EXT_PAT"),
    Forge.GITEA: ("GITEA_TOKEN",),
}
PERMISSIONS = {
    Forge.GITHUB: "give the job `pull-requests: write`; pull requests from forks and Dependabot never have it",
    Forge.GITLAB: "set GITLAB_TOKEN to an access token with the scope `api` and the role Reporter",
    Forge.AZURE: "map System.AccessToken to SYSTEM_ACCESSTOKEN, and allow the build service to contribute to "
    "pull requests",
    Forge.GITEA: "use a token with the scopes `write:issue` and `read:user`; pull requests from forks get none",
}


@contextmanager
def connect(
    job: Job, environ: Mapping[str, str], *, thread_status: str, patience: float, warn: Callable[[str], None]
) -> Iterator[Conversation]:
    assert job.pull_request is not None
    token = _token(job, environ)
    with closing(Api(job.api_url, _credentials(job.forge, token), patience, warn)) as api:
        api.hide(token)
        match job.forge:
            case Forge.GITHUB:
                yield GitHubConversation(api, job.repository, job.pull_request)
            case Forge.GITEA:
                yield GiteaConversation(api, job.repository, job.pull_request)
            case Forge.GITLAB:
                yield GitLabConversation(api, job.repository, job.pull_request)
            case Forge.AZURE:
                yield AzureConversation(api, job.repository, job.pull_request, thread_status)


def _token(job: Job, environ: Mapping[str, str]) -> str:
    names = [TOKEN, *FORGE_TOKENS[job.forge]]
    own = detect(environ)
    if own and own.forge is job.forge and origin(httpx.URL(own.api_url)) != origin(httpx.URL(job.api_url)):
        # The CI system's token is for the CI system's server.
        names = [TOKEN]
    for name in names:
        token = environ.get(name, "").strip()
        if not token:
            continue
        if token == environ.get("CI_JOB_TOKEN"):
            raise Forbidden(f"{name} is GitLab's CI_JOB_TOKEN, which cannot write notes")
        if not re.fullmatch("[!-~]+", token):
            raise CannotRun(f"{name} holds a space or another character that no token has", "set it to the token alone")
        return token
    raise Forbidden(f"there is no token in {' or '.join(names)}")


def _credentials(forge: Forge, token: str) -> dict[str, str]:
    match forge:
        case Forge.GITHUB:
            return {"Authorization": f"Bearer {token}"}
        case Forge.GITEA:
            return {"Authorization": f"token {token}"}
        case Forge.GITLAB:
            return {"PRIVATE-TOKEN": token}
        case Forge.AZURE:
            # This form takes both a pipeline's token and a personal one.
            return {"Authorization": "Basic " + base64.b64encode(f":{token}".encode()).decode()}
