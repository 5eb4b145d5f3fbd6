"""`reconcile --push` over HTTP, to a real Gitea whose main branch is protected."""

from tests.operations.reconcile.support import assert_verified, export_file, fleet, hook, reconcile, refusal
from tests.support.gitea import PASSWORD, running_gitea
from tests.support.gitrepos import git, head, subjects


def test_a_protected_branch_a_status_branch_and_a_lost_race(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with running_gitea(tmp_path / "gitea") as gitea:
        gitea.call("POST", "/user/repos", {"name": "manifests", "default_branch": "main", "private": True})
        url = gitea.url.replace("//", f"//fleet:{PASSWORD}@") + "/fleet/manifests.git"
        person, job, auditor = fleet(tmp_path / "person", export=False), tmp_path / "job", tmp_path / "auditor"
        git(person, "remote", "add", "origin", url)
        git(person, "push", "origin", "main")
        gitea.call("POST", "/repos/fleet/manifests/branch_protections", {"rule_name": "main"})
        git(tmp_path, "clone", "--depth=1", url, job)

        error = refusal(job, "--push", "--hub", export_file(tmp_path, 1))
        assert ("protected branch main" in error, "statusBranch" in error, PASSWORD in error) == (True, True, False)

        on_branch = ("--status-branch", "status")
        rival = reconcile(person, *on_branch, "--hub", export_file(tmp_path, 1))["commit"]
        hook(job / ".git", "pre-push", f'rm "$0"; env -u GIT_DIR git -C "{person}" push --quiet origin status')
        result = reconcile(job, *on_branch, "--push", "--hub", export_file(tmp_path, 3))
        git(tmp_path, "clone", url, auditor)

    assert (head(auditor, "origin/status"), head(auditor, "origin/status~")) == (result["commit"], rival)
    assert subjects(auditor) == ["Start"]
    assert_verified(auditor, *on_branch)
