"""What people do to a repository in good faith is not blamed by `verify`, and does not mislead `history`."""

import shutil

import pytest

from reconciler.operations.reconcile.options import Options
from reconciler.operations.reconcile.passes import reconcile_once
from tests.adapters.appliers.flux.repos import kustomization
from tests.operations.audit.test_history import OTHER_AUTHOR, RELEASER, facts, first, history, with_approval_message
from tests.support import gitrepos
from tests.support.cli import run_json
from tests.support.lifecycle import FIRST_RUN, export, items, manifests, named, play, record, without_runs
from tests.support.programs import need

ON_A_BRANCH = {"reconciler.yaml": "statusBranch: record\n"}
RUNS = "manifests/runs.yaml"


def outcomes(repo, *arguments):
    code, document = run_json("verify", "--repo", repo, *arguments)
    found = [each["outcome"] for each in document["commits"]]
    assert code == (1 if "does-not-follow" in found else 3 if "cannot-be-replayed" in found else 0)
    doubted = (f"--accept={each['commit']}" for each in document["commits"] if each["outcome"] != "follows")
    assert run_json("verify", "--repo", repo, *arguments, *doubted)[0] == 0
    return found


def peoples_events(told):
    return [each["event"] for each in told["events"] if "author" in each]


@pytest.mark.parametrize("clean_up", ["before", "after"])
def test_the_record_goes_on_across_a_move_to_a_status_branch(lifecycle, clean_up):
    repo = lifecycle(7)
    before = history(repo, "shop-1-0")["runs"][0]
    gitrepos.commit(repo, {**ON_A_BRANCH, RUNS: None})
    if clean_up == "before":
        gitrepos.git(repo, "rm", "-r", "--quiet", "status")
    record(repo, without_runs(items(7)))
    if clean_up == "after":
        gitrepos.git(repo, "rm", "-r", "--quiet", "status", "hub")
        gitrepos.commit(repo)

    assert outcomes(repo) == ["follows"] * 8
    (told,) = history(repo, "shop-1-0")["runs"]
    assert (facts(told), told["proposed"], told["removed"]) == (facts(before), before["proposed"], True)
    (held,) = history(repo, "--cluster", "prod-us", "--at", "2026-12-25T10:52:45")["placements"]
    assert held["run"] == "shop-1-0"


def test_a_branch_that_starts_afresh_raises_no_alarm_and_keeps_the_approvers_words(lifecycle, tmp_path):
    repo = lifecycle(3)
    gitrepos.git(repo, "rm", "-r", "--quiet", "status", "hub")
    gitrepos.commit(repo, ON_A_BRANCH)
    objects = with_approval_message("Change 7 is signed off")
    named(objects, "ClusterStagedUpdateRun", "shop-1-0")["status"]["stagesStatus"][0].pop("startTime")
    (given := tmp_path / "given.json").write_text(export(objects))
    reconcile_once(repo, Options(hub=given))
    document = history(repo)
    assert first(document["runs"][0], "approved")["message"] == "Change 7 is signed off"
    assert not any("rewrites" in note for note in document["notes"])


def test_a_move_to_a_status_branch_launders_no_edit(lifecycle):
    repo = lifecycle(3)
    gitrepos.commit(repo, {FIRST_RUN: (repo / FIRST_RUN).read_text().replace("10:52:05Z", "10:52:04Z")})
    record(repo, items(4), ON_A_BRANCH)
    assert outcomes(repo)[3:] == ["does-not-follow", "follows"]


@pytest.mark.parametrize("command", [("merge", "--no-edit", "-Xours"), ("rebase", "-Xtheirs")], ids=["merge", "rebase"])
def test_keeping_one_of_two_conflicting_passes_is_not_blamed(lifecycle, command):
    repo = lifecycle(3)
    gitrepos.git(repo, "branch", "other")
    record(repo, items(3), {"manifests/more.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: more}}\n"})
    gitrepos.git(repo, "switch", "--quiet", "other")
    play(repo, [4])
    ours = gitrepos.head(repo)
    gitrepos.git(repo, *command, "main")
    gitrepos.git(repo, "restore", "--source", ours, "--staged", "--worktree", "status")
    gitrepos.git(repo, "commit", "--quiet", "--amend", "--no-edit")
    assert "does-not-follow" not in outcomes(repo)


@pytest.mark.parametrize("kept", [0, 1], ids=["first", "last"])
def test_a_squash_may_keep_any_message(lifecycle, kept):
    repo = lifecycle(3)
    base = gitrepos.head(repo)
    made = [each.commit for each in play(repo, [4, 5])]
    messages = [gitrepos.git(repo, "log", "-1", "--format=%B", each) for each in made]
    gitrepos.git(repo, "reset", "--soft", base)
    gitrepos.commit(repo, message=messages[kept])
    assert outcomes(repo, "HEAD^!") in (["follows"], ["cannot-be-replayed"])


def test_a_pass_that_lacked_kustomize_is_not_blamed(lifecycle, monkeypatch, tmp_path):
    need("kustomize")
    repo = lifecycle(3)
    listed = sorted(path.removeprefix("manifests/") for path in manifests(3))
    gitrepos.commit(repo, {"manifests/kustomization.yaml": f"resources: {listed}\n"})
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "git").symlink_to(shutil.which("git"))
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path / "bin"))
        reconcile_once(repo)
    record(repo, items(4))
    assert outcomes(repo, "HEAD~3..") == ["cannot-be-replayed", "follows"]
    assert history(repo)["runs"][0]["proposed"]["author"] == RELEASER


def test_a_run_in_a_kustomize_base_has_its_proposal(tmp_path):
    need("kustomize")
    base = {path.replace("manifests/", "base/"): data for path, data in manifests(1).items()}
    base["base/kustomization.yaml"] = f"resources: {sorted(path.removeprefix('base/') for path in base)}\n"
    repo = gitrepos.init(tmp_path / "repo")
    record(repo, items(1), {**base, "manifests/kustomization.yaml": "resources: [../base]\n"})
    assert history(repo, "shop-1-0")["runs"][0]["proposed"]["author"] == RELEASER
    assert outcomes(repo) == ["follows"]


def test_a_run_in_a_followed_source_has_its_proposal(tmp_path):
    source = {path.replace("manifests/", "apps/shop/"): data for path, data in manifests(1).items()}
    repo = gitrepos.init(tmp_path / "repo")
    record(repo, items(1), {**source, "manifests/shop.yaml": kustomization()})
    assert history(repo, "shop-1-0")["runs"][0]["proposed"]["author"] == RELEASER
    assert outcomes(repo) == ["follows"]


def test_edits_after_a_manifest_was_restored_are_told(lifecycle):
    repo = lifecycle(3)
    gitrepos.commit(repo, {RUNS: None})
    gitrepos.commit(repo, manifests(3), env=OTHER_AUTHOR)
    play(repo, [5])
    (told,) = history(repo)["runs"]
    assert told["proposed"]["author"] == RELEASER
    assert peoples_events(told) == ["proposed", "state-set", "manifest-removed", "manifest-restored", "state-set"]


def test_a_run_replaced_under_its_name_was_proposed_by_who_changed_it(lifecycle):
    repo = lifecycle(7)
    changed = manifests(7)[RUNS].replace(b"rings", b"other")
    gitrepos.commit(repo, {RUNS: changed}, env=OTHER_AUTHOR)
    assert first(history(repo)["runs"][0], "spec-changed")["text"] == "stagedRolloutStrategyName set to other"
    again = items(3)
    replaced = named(again, "ClusterStagedUpdateRun", "shop-1-0")
    replaced["metadata"]["uid"], replaced["spec"]["stagedRolloutStrategyName"] = "second", "other"
    record(repo, again)
    old, new = history(repo)["runs"]
    assert (old["proposed"]["author"], peoples_events(old)) == (RELEASER, ["proposed", *["state-set"] * 3])
    assert new["proposed"]["author"].startswith("Test Successor")


def test_a_cluster_is_not_updating_for_ever_after_its_run_was_deleted(lifecycle):
    repo = lifecycle(3)
    play(repo, [4])
    record(repo, without_runs(items(7)), {RUNS: None})
    (held,) = history(repo, "--cluster", "prod-us", "--at", "2026-12-26")["placements"]
    assert (held["resourceSnapshot"], held["state"]) == ("shop-0-snapshot", "updated")
