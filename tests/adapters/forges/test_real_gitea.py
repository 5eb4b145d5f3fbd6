"""A pull request on a real Gitea, from the first push to the fix."""

import httpx

from tests.adapters.forges.pull_request import CLUSTER_FILE, HARMLESS, checkout
from tests.support import gitrepos
from tests.support.cli import run
from tests.support.gitea import PASSWORD, running_gitea, until

COMMENTS = "/repos/fleet/manifests/issues/1/comments"


def open_pull_request(gitea, repo):
    """Returns the variables of a job for it."""
    gitea.add_user("reconciler")
    gitea.call("POST", "/user/repos", {"name": "manifests", "default_branch": "main"})
    remote = gitea.url.replace("//", f"//fleet:{PASSWORD}@") + "/fleet/manifests.git"
    gitrepos.git(repo, "remote", "add", "origin", remote)
    gitrepos.git(repo, "push", "--quiet", "origin", "main", "change")
    until(lambda: not gitea.call("GET", "/repos/fleet/manifests")["empty"], "Gitea did not notice the push")
    gitea.call(
        "POST", "/repos/fleet/manifests/pulls", {"title": "Move canary-us to prod", "base": "main", "head": "change"}
    )
    return {
        "GITEA_ACTIONS": "true",
        "GITHUB_SERVER_URL": gitea.url,
        "GITHUB_REPOSITORY": "fleet/manifests",
        "GITHUB_REF": "refs/pull/1/head",
        "GITHUB_BASE_REF": "main",
        "GITEA_TOKEN": gitea.token("reconciler", "write:issue", "read:user"),
    }


def test_one_comment_is_updated_after_a_second_push(tmp_path):
    with running_gitea(tmp_path / "gitea") as gitea:
        repo = checkout(tmp_path / "repo")
        job = open_pull_request(gitea, repo)

        def review(**env):
            result = run("comment", "--repo", repo, env={**job, **env})
            (comment,) = gitea.call("GET", COMMENTS)
            return result, comment

        result, first = review()
        assert (result.exit_code, first["user"]["login"]) == (1, "reconciler")
        assert "Merging aborts shop-1-1" in first["body"].splitlines()[0]
        link = f"{gitea.url}/fleet/manifests/src/commit/{gitrepos.head(repo)}/{CLUSTER_FILE}"
        assert link in first["body"]
        assert httpx.get(link).status_code == 200

        gitrepos.commit(repo, HARMLESS, "Leave canary-us in its stage")
        gitrepos.git(repo, "push", "--quiet", "origin", "change")

        result, same = review(GITEA_TOKEN=gitea.token("reconciler", "read:issue", "read:user"))
        assert (result.exit_code, same["body"]) == (0, first["body"])
        assert "warning: no comment was written" in result.stderr

        result, second = review()
        assert (result.exit_code, second["id"]) == (0, first["id"])
        assert "aborts" not in second["body"]

        # This token may not ask whose it is.
        result, third = review(GITEA_TOKEN=gitea.token("reconciler", "write:issue"))
        assert (result.exit_code, third["id"], third["body"]) == (0, first["id"], second["body"])
