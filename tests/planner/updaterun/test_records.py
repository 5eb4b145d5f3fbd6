"""Whose record counts, and what an export that lacks something may be taken for."""

import pytest

from reconciler.adapters.manifests.loading import parse_manifests
from reconciler.model.inputs import Inputs
from reconciler.planner.planning import plan
from tests.support.cli import run_json
from tests.support.scenario import Scenario, codes, only, outcome, recorded, ref

RUN = "shop-1-0"


def unseen():
    """The first release, as it was before its run reached the hub."""
    shop = Scenario("lifecycle/02-staging")
    shop.drop_from_hub("UpdateRun")
    return shop


def test_a_changed_plan_is_a_warning_until_the_hub_has_the_run():
    shop = unseen()
    first = shop.plan()
    shop.hub("MemberCluster", "canary-us")["metadata"]["labels"]["env"] = "prod"
    second = shop.plan(recorded(first))
    assert "canary-us moved from stage canary to prod" in only(second, "plan-changed").message
    assert shop.plan(recorded(second)).findings == second.findings
    assert codes(Scenario("lifecycle/02-staging").plan(recorded(second))) == set()


def test_a_run_that_lost_its_override_is_not_as_reviewed_for_good():
    shop = Scenario("lifecycle/02-staging")
    for cluster in shop.hub("UpdateRun")["status"]["stagesStatus"][2]["clusters"]:
        del cluster["resourceOverrideSnapshots"]
    first = shop.plan(recorded(unseen().plan()))
    assert "are none instead of shop/scale-0" in only(first, "not-as-reviewed").message
    finished = Scenario("lifecycle/07-succeeded").plan(recorded(first))
    assert finished.runs[ref(RUN)].unreviewed == first.runs[ref(RUN)].unreviewed


def test_an_edit_after_the_first_sighting_is_no_difference():
    shop = Scenario("lifecycle/02-staging")
    first = shop.plan()
    shop.set_image("example.com/web:2")
    assert codes(shop.plan(recorded(first))) == set()
    assert codes(shop.plan()) == {"not-as-reviewed"}


def test_a_finished_run_that_left_the_hub_will_roll_out_again():
    shop = Scenario("lifecycle/07-succeeded")
    first = shop.plan()
    shop.drop_from_hub("UpdateRun")
    shop.drop_from_hub("ApprovalRequest")
    second = shop.plan(recorded(first))
    assert codes(second, "error") == codes(shop.plan(recorded(second)), "error") == {"run-recreated"}


def test_an_unreadable_manifest_deletes_nothing():
    shop = Scenario("lifecycle/03-awaiting-approval")
    first = shop.plan()
    broken = parse_manifests(shop.text().encode().replace(b"kind: ClusterResourcePlacement", b"kind: ["), "all.yaml")
    result = plan(Inputs(broken, shop.export(), prior=recorded(first)))
    assert (result.removed, outcome(result, RUN)) == ((), ("holds", None))
    assert result.inventory == first.inventory
    assert result.has_errors


@pytest.mark.parametrize(
    "kind",
    [
        "MemberCluster",
        "ClusterResourcePlacement",
        "ClusterSchedulingPolicySnapshot",
        "ClusterResourceBinding",
        "ClusterResourceSnapshot",
        "ResourceOverride",
        "ResourceOverrideSnapshot",
        "ClusterStagedUpdateRun",
    ],
)
def test_an_export_without_a_kind_is_incomplete(kind):
    shop = Scenario("lifecycle/03-awaiting-approval")
    shop.drop_from_hub(kind)
    result = shop.plan()
    finding = only(result, "export-incomplete")
    assert outcome(result, RUN) == ("unknown", None)
    assert f"no {kind}," in finding.message
    assert "kubectl get " in finding.hint
    assert codes(result) == {"export-incomplete"}


def test_an_absence_that_nothing_disproves_is_named_as_assumed():
    assert any("no update runs" in each for each in Scenario("status/external-not-started").plan().assumptions)


def test_without_an_export_every_run_is_unknown(tmp_path):
    repo = Scenario("lifecycle/01-initialized").write(tmp_path)
    (repo / "hub/export.json").unlink()
    exit_code, document = run_json("plan", "--repo", repo)
    assert (exit_code, [each["verdict"] for each in document["runs"]]) == (1, ["unknown"])
    assert [each["code"] for each in document["findings"]] == ["export-missing"]
