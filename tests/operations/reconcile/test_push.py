"""`reconcile --push`, beside other writers."""

import os
import random
import time
from pathlib import Path

import pytest

from reconciler.operations.reconcile import passes
from tests.operations.reconcile.support import (
    assert_only_work_is_pending,
    assert_verified,
    codes,
    export_file,
    fleet,
    fork,
    hook,
    manifests,
    read_yaml,
    reconcile,
    refusal,
    start_work,
    wait,
)
from tests.support.gitrepos import clone, commit, git, head, paths, publish, subjects

BOTH_LAYOUTS = pytest.mark.parametrize("branch", ["main", "status"])


def config_map(name):
    return {f"manifests/{name}.yaml": f"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, namespace: b}}}}"}


def shared(tmp_path, branch="main"):
    settings = {"reconciler.yaml": "statusBranch: status\n"} if branch == "status" else {}
    repo = fleet(tmp_path / "person", export=False, extra=settings)
    return repo, publish(repo, tmp_path / "remote.git")


def push(repo, step=1, *arguments):
    return reconcile(repo, "--push", "--hub", export_file(repo.parent, step), *arguments)


def test_a_push_moves_the_remote_and_the_checkout(tmp_path):
    repo, remote = shared(tmp_path)
    start_work(repo)
    result = push(repo)
    assert result["pushed"]
    assert result["commit"] == head(remote) == head(repo) == head(repo, "origin/main")
    assert_only_work_is_pending(repo)
    assert not push(repo)["pushed"]


@BOTH_LAYOUTS
@pytest.mark.parametrize("detach", [False, True], ids=["branch", "detached"])
def test_a_stale_shallow_checkout_without_identity_records_the_remotes_tip(tmp_path, branch, detach):
    person, remote = shared(tmp_path, branch)
    push(person)
    job = clone(remote, tmp_path / "job", "--depth=1", "--single-branch")
    if detach:
        git(job, "checkout", "--detach")
    newest = commit(person, config_map("late"))
    git(person, "push")
    before = head(remote, branch)
    result = push(job, 3)
    assert result["source"] == newest
    assert (head(remote, branch), head(remote, f"{branch}~")) == (result["commit"], before)
    assert not (job / "manifests/late.yaml").exists()
    assert git(job, "status", "--porcelain") == ""
    assert push(job, 3)["commit"] is None
    assert_verified(clone(remote, tmp_path / "auditor"))


@BOTH_LAYOUTS
def test_an_unmerged_commit_is_not_published_or_recorded_as_mains(tmp_path, branch):
    repo, remote = shared(tmp_path, branch)
    git(repo, "checkout", "--detach")
    commit(repo, config_map("unmerged"))
    assert "detached" in refusal(repo, "--push")
    git(repo, "checkout", "-b", "feature")
    assert "on feature" in refusal(repo, "--push", "--branch", "main")
    assert git(remote, "log", "--all", "--format=%s") == "Start"


def test_the_status_branch_is_of_the_default_branch_unless_another_is_named(tmp_path):
    repo, _ = shared(tmp_path, "status")
    git(repo, "checkout", "-b", "prod")
    commit(repo, config_map("unmerged"))
    git(repo, "push", "origin", "prod")
    assert "--branch prod" in refusal(repo, "--push")
    git(repo, "checkout", "--detach")
    assert "origin/main" in refusal(repo, "--push")
    assert push(repo, 1, "--branch", "prod")["source"] == head(repo)


@BOTH_LAYOUTS
def test_a_branch_that_was_deleted_on_the_remote_is_not_pushed_back(tmp_path, branch):
    repo, remote = shared(tmp_path, branch)
    push(repo)
    git(remote, "update-ref", "-d", f"refs/heads/{branch}")
    error = refusal(repo, "--push")
    assert git(remote, "for-each-ref", f"refs/heads/{branch}") == ""
    git(repo, *error.partition("to restore it: git ")[2].split())
    assert push(repo, 3)["commit"] == head(remote, branch)


def test_a_detached_head_pushes_to_the_branch_that_ends_there(tmp_path):
    repo, remote = shared(tmp_path)
    git(repo, "checkout", "--detach")
    commit(repo, config_map("release"))
    git(repo, "push", "origin", "HEAD:refs/heads/release")
    assert push(repo)["commit"] == head(remote, "release")
    assert subjects(remote) == ["Start"]


@BOTH_LAYOUTS
def test_commits_of_earlier_local_passes_are_pushed(tmp_path, branch):
    repo, remote = shared(tmp_path, branch)
    made = reconcile(repo, "--hub", export_file(tmp_path, 1))["commit"]
    assert push(repo)["pushed"]
    assert head(remote, branch) == made


def test_a_diverged_branch_is_left_alone_and_named(tmp_path):
    repo, remote = shared(tmp_path)
    push(clone(remote, tmp_path / "job"))
    mine = commit(repo, config_map("mine"))
    result = push(repo, 3)
    assert "unpushed-commits" in codes(result)
    assert (head(repo), head(remote)) == (mine, result["commit"])


def test_a_diverged_status_branch_follows_the_remote_and_keeps_its_old_tip(tmp_path):
    repo, remote = shared(tmp_path, "status")
    mine = reconcile(repo, "--hub", export_file(tmp_path, 1))["commit"]
    push(clone(remote, tmp_path / "job"), 2)
    assert "status-branch-replaced" in codes(push(repo, 3))
    assert head(repo, "status") == head(remote, "status")
    assert git(repo, "for-each-ref", "--contains", mine, "refs/reconciler")


def test_commits_that_were_taken_off_the_remote_are_not_pushed_back(tmp_path):
    repo, remote = shared(tmp_path)
    commit(repo, config_map("leak"))
    git(repo, "push")
    job = clone(remote, tmp_path / "job")
    git(remote, "update-ref", "refs/heads/main", "main~")
    for step in (1, 3):
        assert push(job, step)["commit"] == head(remote)
    assert "manifests/leak.yaml" not in paths(remote)


@pytest.mark.parametrize("server", ["", "echo 'incorrect old value provided' >&2; exit 1"], ids=["git", "own-wording"])
def test_a_lost_race_is_recomputed_on_the_new_tip(tmp_path, server):
    person, remote = shared(tmp_path)
    job = clone(remote, tmp_path / "job")
    theirs = commit(person, config_map("rival"))
    hook(job / ".git", "pre-push", f'rm "$0"; env -u GIT_DIR git -C "{person}" push --quiet\n{server}')
    result = push(job)
    assert (result["source"], head(remote, "HEAD~"), head(remote)) == (theirs, theirs, result["commit"])
    assert "rival" in git(remote, "show", "HEAD:status/inventory.json")


def test_retries_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(passes, "ATTEMPTS", 2)
    person, remote = shared(tmp_path)
    job = clone(remote, tmp_path / "job")
    rival = f'git -C "{person}" -c user.name=a -c user.email=a@example.com'
    hook(job / ".git", "pre-push", f"unset GIT_DIR; {rival} commit -q --allow-empty -m rival; {rival} push -q")
    assert "2 times in a row" in refusal(job, "--push", "--hub", export_file(tmp_path, 1))
    assert subjects(remote) == ["rival", "rival", "Start"]


def test_a_refusal_is_shown_and_leaves_no_local_commit(tmp_path):
    repo, remote = shared(tmp_path)
    hook(remote, "pre-receive", "echo 'main is protected' >&2; exit 1")
    error = refusal(repo, "--push", "--hub", export_file(tmp_path, 1))
    assert "main is protected" in error
    assert "statusBranch" in error
    assert git(repo, "status", "--porcelain") == ""


def test_a_dry_run_pushes_nothing(tmp_path):
    repo, remote = shared(tmp_path)
    assert push(repo, 1, "--dry-run")["changed"]
    assert subjects(remote) == subjects(repo) == ["Start"]


def test_a_missing_remote_is_named(tmp_path):
    assert "no git remote named origin" in refusal(fleet(tmp_path / "repo"), "--push")


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_credentials_in_the_remotes_url_reach_no_log(tmp_path, server, log_format):
    repo = fleet(tmp_path / "repo")
    server.status = 403
    git(repo, "remote", "add", "origin", f"http://424242@{server.address}/a.git?token=424242")
    error = refusal(repo, "--push", "--log-format", log_format)
    assert server.address in error
    assert "424242" not in error


def test_two_passes_in_one_clone_take_turns(tmp_path):
    reconcile(fleet(tmp_path / "warm"))
    repo = fleet(tmp_path / "repo")
    assert list(map(wait, [fork("reconcile", "--repo", repo) for _ in range(4)])) == [0] * 4
    assert len(subjects(repo)) == 2
    assert git(repo, "status", "--porcelain") == ""


@BOTH_LAYOUTS
def test_four_reconcilers_and_a_person_race(tmp_path, branch):
    rounds = 50 if os.environ.get("RECONCILER_TESTS_FULL") else 3
    chance = random.Random(17)
    person, remote = shared(tmp_path, branch)
    push(person)
    jobs = [clone(remote, tmp_path / f"job{number}", *["--depth=1"] * (number % 2)) for number in range(4)]
    git(jobs[3], "checkout", "--detach")
    exports = {step: export_file(tmp_path, step) for step in range(1, 11)}
    said = []
    for number in range(rounds):
        step = 1 + number * 10 // rounds
        # Some jobs come with an export of the step before.
        hubs = [exports[max(1, step - chance.randrange(2))] for _ in jobs]
        running = [
            fork("reconcile", "--repo", job, "--push", "--hub", hub, log=f"{job}.log")
            for job, hub in zip(jobs, hubs, strict=True)
        ]
        said.append(f"Round {number}")
        commit(person, {**manifests(step), **config_map(f"round-{number}")}, said[-1])
        time.sleep(chance.uniform(0, 0.6))
        while "Done" not in (out := git(person, "push", "--porcelain", check=False)) or "\n!" in out:
            git(person, "pull", "--rebase")
        assert list(map(wait, running)) == [0] * 4, [Path(f"{job}.log").read_text() for job in jobs]
    push(jobs[0], 10)

    assert [each for each in reversed(subjects(remote, "main")) if each.startswith("Round")] == said
    history = git(remote, "rev-list", branch).split()
    # The reflog has every value that the branch ever had.
    assert set(git(remote, "rev-list", "--walk-reflogs", branch).split()) <= set(history)
    statuses = git(remote, "rev-list", "--grep=^Reconciler-Version:", branch).split()
    inputs = [
        (facts["manifestsDigest"], facts["exportDigest"]) for facts in (provenance(remote, each) for each in statuses)
    ]
    assert len(set(inputs)) == len(inputs) > rounds / 2
    assert push(jobs[1], 10)["commit"] is None
    assert_verified(clone(remote, tmp_path / "auditor"))


def provenance(remote, commit):
    return read_yaml(remote, commit, "status/provenance.yaml")
