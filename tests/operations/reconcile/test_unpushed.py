"""`reconcile --push` publishes nothing that a person has not."""

import pytest

from tests.operations.reconcile.support import assert_verified, codes, export_file, fleet, reconcile, refusal
from tests.operations.reconcile.test_push import BOTH_LAYOUTS, config_map, push, shared
from tests.support.gitrepos import clone, commit, git, head, write

WIP = config_map("unfinished")


def assert_unpublished(remote):
    assert "unfinished" not in git(remote, "log", "--all", "--patch")
    assert_verified(clone(remote, remote.with_name("auditor")))


@BOTH_LAYOUTS
def test_a_local_commit_stays_local(tmp_path, branch):
    repo, remote = shared(tmp_path, branch)
    published, mine = head(repo), commit(repo, WIP, "unfinished")
    result = push(repo)
    assert (result["source"], result["commit"]) == (published, head(remote, branch))
    assert "unpushed-commits" in codes(result)
    assert (head(repo), git(repo, "status", "--porcelain")) == (mine, "")
    assert_unpublished(remote)
    git(repo, "pull", "--rebase")
    git(repo, "push")
    assert "unpushed-commits" not in codes(push(repo))
    assert "unfinished" in git(remote, "show", f"{branch}:status/inventory.json")


@BOTH_LAYOUTS
def test_of_earlier_local_passes_only_those_of_published_commits_are_pushed(tmp_path, branch):
    repo, remote = shared(tmp_path, branch)
    sound = reconcile(repo, "--hub", export_file(tmp_path, 1))["commit"]
    commit(repo, WIP)
    reconcile(repo, "--hub", export_file(tmp_path, 2))
    mine = head(repo)
    push(repo, 3)
    assert (head(remote, f"{branch}~"), head(repo)) == (sound, mine)
    assert_unpublished(remote)


@BOTH_LAYOUTS
def test_a_branch_that_the_remote_lacks_is_not_pushed(tmp_path, branch):
    repo = fleet(tmp_path / "repo", extra={"reconciler.yaml": "statusBranch: status\n"} if branch == "status" else {})
    git(tmp_path, "init", "--quiet", "--bare", "remote.git")
    git(repo, "remote", "add", "origin", tmp_path / "remote.git")
    assert "git push origin main" in refusal(repo, "--push")
    assert git(tmp_path / "remote.git", "for-each-ref") == ""


@pytest.mark.parametrize("path", ["unfinished.txt", "status/unfinished.txt", "hub/unfinished.txt"])
def test_what_was_amended_into_a_status_commit_is_not_pushed(tmp_path, path):
    repo, remote = shared(tmp_path)
    reconcile(repo, "--hub", export_file(tmp_path, 1))
    write(repo, {path: "unfinished"})
    git(repo, "add", "--all")
    git(repo, "commit", "--amend", "--no-edit")
    assert "unpushed-commits" in codes(push(repo))
    assert_unpublished(remote)


@pytest.mark.parametrize("is_published", [True, False])
def test_a_persons_commit_on_the_status_branch_stays_where_it_is(tmp_path, is_published):
    repo, remote = shared(tmp_path, "status")
    reconcile(repo, "--hub", export_file(tmp_path, 1), *["--push"] * is_published)
    git(repo, "checkout", "status")
    mine = commit(repo, {"status/NOTES.md": "unfinished"})
    git(repo, "checkout", "main")
    assert "unpushed-commits" in codes(push(repo, 3))
    assert head(repo, "status") == mine
    assert_unpublished(remote)


def test_an_unpushed_status_branch_setting_does_not_send_the_status_to_main(tmp_path):
    repo, remote = shared(tmp_path)
    commit(repo, {"reconciler.yaml": "statusBranch: status\n"})
    assert "git push" in refusal(repo, "--push", "--hub", export_file(tmp_path, 1))
    assert git(remote, "log", "--all", "--format=%s") == "Start"
