"""What a review says of drift, evictions and stale Works beside a change."""

import pytest

from tests.planner.members.fleets import Change
from tests.planner.members.test_traps import add, codes, edit_export, failing_on_canary, guarded
from tests.support import gitrepos
from tests.support.cli import run, run_json

IMAGE = "/spec/template/spec/containers/0/image"


@pytest.mark.parametrize("case", ["stale/run-after-relabel", "stale/override-recreated"])
def test_a_run_that_ships_nothing_does_not_resolve_stale_works(tmp_path, case):
    report = Change(case, tmp_path).review()
    assert "work-not-rewritten" in codes(report)
    assert not report.changes.resolved


@pytest.mark.parametrize(
    ("edits", "is_lost"),
    [
        ({IMAGE: "example.com/web:1.1"}, False),
        ({IMAGE: "example.com/web:1.1", "/spec/replicas": "2"}, False),
        ({IMAGE: "example.com/web:1.1", "/spec/replicas": "7"}, True),
        ({IMAGE: "example.com/web:1.1", "/spec/selector": "map[a:b]"}, True),
        ({IMAGE: "example.com/web:hotfix"}, True),
        ({}, True),
    ],
)
def test_drift_that_git_adopts_is_not_overwritten(tmp_path, edits, is_lost):
    def report_drift(binding):
        if binding["spec"]["targetCluster"] == "canary-1":
            drifts = [{"path": path, "valueInMember": value} for path, value in edits.items()]
            binding["status"]["driftedPlacements"] = [
                binding["status"]["failedPlacements"][0] | {"observedDrifts": drifts}
            ]

    change = Change("ordinary/image", tmp_path)
    guarded(change, whenToApply="IfNotDrifted")
    failing_on_canary(change, "Deployment", "apps", "web", "FoundDrifts")
    edit_export(change, "ClusterResourceBinding", report_drift)
    assert ("drift-overwritten" in codes(change.review())) is is_lost


@pytest.mark.parametrize(("least", "races"), [(4, True), (1, False)])
def test_a_mended_cluster_has_its_budget_again(tmp_path, least, races):
    change = Change("rolling/mended", tmp_path)
    add(change, "ClusterResourcePlacementDisruptionBudget", "shop", {"minAvailable": least})
    add(change, "ClusterResourcePlacementEviction", "out", {"placementName": "shop", "clusterName": "canary-1"})
    messages = [found.message for found in change.review().findings if found.code == "eviction-races-rollout"]
    assert ["has mended canary-1" in message for message in messages] == [True] * races


@pytest.mark.parametrize("case", ["works/split", "namespaces/pulled-away", "leaving/abandon"])
def test_the_hints_line_allows_the_loss(tmp_path, case):
    repo = Change(case, tmp_path).repo
    code, plan = run_json("plan", "--repo", repo, "--base", "main")
    (hint,) = (found["hint"] for found in plan["findings"] if found["severity"] == "error")
    gitrepos.git(repo, "switch", "-c", "change")
    gitrepos.git(repo, "commit", "-am", f"Change\n\n{hint[hint.index('Fleet-Allow') :]}")
    assert (code, run_json("plan", "--repo", repo, "--base", "main")[0]) == (1, 0)


def test_a_huge_value_does_not_bury_the_loss(tmp_path):
    text = run("plan", "--repo", Change("works/split", tmp_path).repo, "--base", "main").stdout
    assert "more characters; `--output json` has all" in text
    assert len(text) < 10_000
