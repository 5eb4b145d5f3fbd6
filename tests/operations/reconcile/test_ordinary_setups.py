"""The commands as a plain script would call them."""

import os
import subprocess
import sys

import pytest

from tests.operations.reconcile.support import (
    as_export,
    assert_verified,
    codes,
    export_file,
    fleet,
    items,
    reconcile,
    refusal,
)
from tests.support.cli import run, run_json
from tests.support.gitrepos import clone, commit, git, head, paths, publish, subjects, write

STATUS_BRANCH = {"reconciler.yaml": "statusBranch: status\n"}


def planned(repo, *arguments):
    return codes(run_json("plan", "--repo", repo, *arguments)[1])


def test_hub_may_name_the_committed_export(tmp_path):
    repo = fleet(tmp_path / "repo")
    export = repo / "hub/export.json"
    assert reconcile(repo, "--hub", export)["runs"][0]["verdict"] == "holds"
    assert not reconcile(repo, "--hub", export)["changed"]
    assert_verified(repo)
    write(repo, {"hub/export.json": as_export(items(3))})
    assert "uncommitted changes" in refusal(repo, "--hub", export)


def test_hub_may_not_name_a_part_of_the_committed_export(tmp_path):
    repo = fleet(tmp_path / "repo", extra={"hub/more.json": as_export([])})
    assert "is to replace" in refusal(repo, "--hub", repo / "hub/more.json")


def test_no_second_record_starts_among_the_manifests(tmp_path):
    repo = fleet(tmp_path / "repo")
    assert f"--repo {repo}" in refusal(repo / "manifests")
    commit(repo, {"manifests/reconciler.yaml": "formatVersion: 1\n"})
    assert reconcile(repo / "manifests")["changed"]


@pytest.mark.parametrize("arguments", [(), ("--base", "main")])
def test_a_plan_names_a_newer_export_that_it_does_not_read(tmp_path, arguments):
    repo = fleet(tmp_path / "repo", extra=STATUS_BRANCH)
    reconcile(repo)
    assert "export-on-other-branch" not in planned(repo, *arguments)
    commit(repo, {"hub/export.json": as_export(items(3))})
    assert "export-on-other-branch" in planned(repo, *arguments)
    reconcile(repo, "--hub", repo / "hub")
    assert "export-on-other-branch" not in planned(repo, *arguments)
    assert_verified(repo)


@pytest.mark.parametrize("how", ["--depth=1", "--single-branch"])
def test_a_clone_without_the_status_branch_says_so(tmp_path, how):
    repo = fleet(tmp_path / "repo", extra=STATUS_BRANCH)
    remote = publish(repo, tmp_path / "remote.git")
    assert "status-branch-not-fetched" not in planned(repo)
    reconcile(repo, "--push", "--hub", export_file(tmp_path, 3))
    partial = clone(remote, tmp_path / "partial", how)
    assert "status-branch-not-fetched" in planned(partial)
    assert "status-branch-not-fetched" in codes(reconcile(partial, "--dry-run"))
    git(partial, "fetch", "origin", "status:refs/remotes/origin/status")
    assert "status-branch-not-fetched" not in planned(partial)


def test_a_first_status_without_an_export_replays_word_for_word(tmp_path):
    repo = fleet(tmp_path / "repo", export=False, extra=STATUS_BRANCH)
    reconcile(repo)
    assert "wording" not in run("verify", "--repo", repo).stdout
    assert_verified(repo)


@pytest.mark.parametrize(("command", "export", "code"), [("plan", True, 0), ("plan", False, 1), ("reconcile", True, 0)])
def test_a_reader_that_leaves_early_changes_no_exit_code(tmp_path, command, export, code):
    repo = fleet(tmp_path / "repo", export=export)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = subprocess.run(
            [sys.executable, "-m", "reconciler", command, "--repo", repo], stdout=pipe, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (code, b"")


def test_the_demo_takes_repo_like_every_command(tmp_path):
    assert run("demo", "--repo", tmp_path / "demo").exit_code == 0
    assert "status/README.md" in paths(tmp_path / "demo")
    assert "succeeded" in subjects(tmp_path / "demo")[0]


@pytest.mark.parametrize("others", [(), ("main:feature",)])
@pytest.mark.parametrize("extra", [{}, STATUS_BRANCH])
def test_a_detached_clone_that_is_behind_needs_no_head_on_the_remote(tmp_path, extra, others):
    repo = fleet(tmp_path / "repo", extra=extra)
    remote = publish(repo, tmp_path / "remote.git")
    job = clone(remote, tmp_path / "job", "--depth=1")
    git(job, "checkout", "--detach")
    git(remote, "symbolic-ref", "HEAD", "refs/heads/unborn")
    newest = commit(repo, {"notes.txt": "two\n"})
    git(repo, "push", "origin", "main", *others)
    result = reconcile(job, "--push")
    assert (result["source"], result["commit"]) == (newest, head(remote, "status" if extra else "main"))


def test_a_branch_at_the_tip_of_the_default_one_may_push_status(tmp_path):
    repo = fleet(tmp_path / "repo", extra=STATUS_BRANCH)
    publish(repo, tmp_path / "remote.git")
    git(repo, "checkout", "-b", "master")
    git(repo, "push", "origin", "master")
    assert reconcile(repo, "--push")["pushed"]
    commit(repo, {"notes.txt": "unmerged\n"})
    assert "default branch" in refusal(repo, "--push")


def test_a_status_branch_made_by_hand_starts_with_the_export_beside_the_manifests(tmp_path):
    repo = fleet(tmp_path / "repo", extra=STATUS_BRANCH)
    empty = git(repo, "hash-object", "-w", "-t", "tree", os.devnull)
    git(repo, "branch", "status", git(repo, "commit-tree", "-m", "Start", empty))
    result = reconcile(repo)
    assert result["runs"][0]["verdict"] == "holds"
    assert "export-on-other-branch" not in codes(result)
    assert not reconcile(repo)["changed"]
    assert_verified(repo)
