"""The pull request to comment on: what the flags say, and for the rest what the CI system says."""

import re
from dataclasses import replace
from urllib.parse import quote

import httpx

from reconciler.adapters.forges.detect import Forge, Job

_API_URLS = {
    Forge.GITHUB: "https://api.github.com or https://HOST/api/v3",
    Forge.GITLAB: "https://HOST/api/v4",
    Forge.AZURE: "https://dev.azure.com/ORGANIZATION",
    Forge.GITEA: "https://HOST/api/v1",
}


class Incomplete(ValueError):
    pass


def target(ci: Job | None, forge: Forge | None, api_url: str | None, repository: str | None, number: int | None) -> Job:
    """Only a CI job that runs for no pull request, such as one of a merge queue, may lack the number."""
    if forge and (ci is None or ci.forge is not forge):
        ci, job = None, Job(forge)
    elif ci:
        job = ci
    else:
        raise Incomplete("no known CI system runs this; give --forge, --api-url, --repository and --pull-request")
    job = replace(
        job,
        api_url=api_url or job.api_url,
        repository=repository or job.repository,
        pull_request=number or job.pull_request,
    )
    if job.pull_request is None:
        if ci:
            return job
        raise Incomplete("give the pull request's number with --pull-request")
    if not _is_api_url(job.api_url):
        raise Incomplete(f"give --api-url as {_API_URLS[job.forge]}, without a user or password")
    names = job.repository.split("/")
    if {"", ".", ".."} & set(names) or (len(names) != 2 and job.forge is not Forge.GITLAB):
        raise Incomplete(f"give --repository as {'PROJECT' if job.forge is Forge.AZURE else 'OWNER'}/NAME")
    return job if job.web_url and not repository else replace(job, web_url=_web_url(job))


def _is_api_url(text: str) -> bool:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        return False
    return url.scheme in ("http", "https") and bool(url.host) and not (url.userinfo or url.query or url.fragment)


def _web_url(job: Job) -> str:
    if "/" not in job.repository:
        return ""
    server = re.sub(r"/api/v\d$", "", job.api_url.rstrip("/")).replace("//api.github.com", "//github.com")
    return f"{server}/{quote(job.repository.replace('/', '/_git/') if job.forge is Forge.AZURE else job.repository)}"
