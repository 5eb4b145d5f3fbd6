"""Each way in which a new run fails, and what the findings then say."""

import copy

import pytest

from tests.support.scenario import PREFIX, Scenario, codes, only, outcome, ref


@pytest.fixture
def shop():
    """A finished release, and a new run of its snapshot."""
    scenario = Scenario("lifecycle/07-succeeded")
    scenario.add_run("again", resourceSnapshotIndex="0")
    return scenario


def stage(shop, index):
    return shop.git("UpdateStrategy")["spec"]["stages"][index]


def freeze_placement(shop):
    """With invalid selectors the hub's pass ends before it can repair a policy snapshot."""
    shop.git("Placement")["spec"]["resourceSelectors"][0]["name"] = "default"


def no_latest_policy(shop):
    freeze_placement(shop)
    shop.hub("PolicySnapshot")["metadata"]["labels"][PREFIX + "is-latest-snapshot"] = "false"


def two_latest_policies(shop):
    twin = copy.deepcopy(shop.hub("PolicySnapshot"))
    twin["metadata"]["name"], twin["metadata"]["labels"][PREFIX + "policy-index"] = "shop-1", "1"
    shop.items.append(twin)


def no_policy_index(shop):
    del shop.hub("PolicySnapshot")["metadata"]["labels"][PREFIX + "policy-index"]


def pick_n(shop, annotation):
    freeze_placement(shop)
    snapshot = shop.hub("PolicySnapshot")
    snapshot["spec"]["policy"] = {"placementType": "PickN"}
    snapshot["metadata"]["annotations"][PREFIX + "number-of-clusters"] = annotation


def strategy_only_on_hub(shop, **fields):
    """Admission refuses these, but an older API version lets them in."""
    shop.drop_from_git("UpdateStrategy")
    shop.hub("UpdateStrategy")["spec"]["stages"][0].update(fields)


def invalid_selection(shop):
    freeze_placement(shop)
    del shop.git("UpdateRun", "again")["spec"]["resourceSnapshotIndex"]


def snapshot_annotation(shop, name, value):
    shop.hub("ResourceSnapshot")["metadata"]["annotations"][PREFIX + name] = value


def without_master(shop):
    snapshot_annotation(shop, "resource-hash", "")


def override_only_on_hub(shop, change):
    shop.drop_from_git("Override")
    change(shop.hub("Override")["spec"])
    change(shop.hub("OverrideSnapshot")["spec"]["overrideSpec"])


def bad_override_selector(spec):
    term = spec["policy"]["overrideRules"][0]["clusterSelector"]["clusterSelectorTerms"][0]
    term["labelSelector"] = {"matchExpressions": [{"key": "env", "operator": "Near"}]}


def rolls_by_itself(shop):
    for placement in (shop.git("Placement"), shop.hub("Placement")):
        placement["spec"]["strategy"]["type"] = "RollingUpdate"


def new_placement(shop, policy):
    spec = {**shop.git("Placement")["spec"], "policy": policy}
    shop.add("ClusterResourcePlacement", "other", spec)
    shop.git("UpdateRun", "again")["spec"].update(placementName="other", resourceSnapshotIndex="")


FAULTS = {
    "placement-not-external": rolls_by_itself,
    "not-fully-scheduled": lambda s: new_placement(s, {"placementType": "PickN", "numberOfClusters": 99}),
    "no-bindings": lambda s: new_placement(s, {"placementType": "PickN", "numberOfClusters": 0}),
    "placement-not-found": lambda s: s.git("UpdateRun", "again")["spec"].update(placementName="absent"),
    "policy-snapshot-missing": no_latest_policy,
    "policy-snapshot-ambiguous": two_latest_policies,
    "policy-index-missing": no_policy_index,
    "cluster-count-invalid": lambda s: pick_n(s, "-1"),
    "binding-count-mismatch": lambda s: pick_n(s, "5"),
    "strategy-not-found": lambda s: s.git("UpdateRun", "again")["spec"].update(stagedRolloutStrategyName="absent"),
    "before-tasks-invalid": lambda s: strategy_only_on_hub(s, beforeStageTasks=[{"type": "TimedWait"}]),
    "after-tasks-duplicate": lambda s: stage(s, 1)["afterStageTasks"].append({"type": "Approval"}),
    "wait-time-missing": lambda s: strategy_only_on_hub(s, afterStageTasks=[{"type": "TimedWait"}]),
    "wait-time-not-positive": lambda s: stage(s, 0)["afterStageTasks"][0].update(waitTime="0s"),
    "stage-selector-invalid": lambda s: stage(s, 0)["labelSelector"].update(matchLabels={"env": "a b"}),
    "cluster-in-two-stages": lambda s: stage(s, 2).update(labelSelector={}),
    "sorting-label-invalid": lambda s: stage(s, 2).update(sortingLabelKey="region"),
    "cluster-in-no-stage": lambda s: s.drop_from_hub("MemberCluster", "prod-eu"),
    "snapshot-index-invalid": lambda s: s.git("UpdateRun", "again")["spec"].update(resourceSnapshotIndex=" 0"),
    "snapshot-not-found": lambda s: s.git("UpdateRun", "again")["spec"].update(resourceSnapshotIndex="+0"),
    "resource-selection-invalid": invalid_selection,
    "master-snapshot-missing": without_master,
    "snapshot-count-invalid": lambda s: snapshot_annotation(s, "number-of-resource-snapshots", "0"),
    "snapshot-group-incomplete": lambda s: snapshot_annotation(s, "number-of-resource-snapshots", "2"),
    "snapshot-resource-unreadable": lambda s: s.hub("ResourceSnapshot")["spec"]["selectedResources"].append({}),
    "override-policy-missing": lambda s: override_only_on_hub(s, lambda spec: spec.pop("policy")),
    "override-selector-invalid": lambda s: override_only_on_hub(s, bad_override_selector),
}


def test_the_unbent_run_is_ready(shop):
    result = shop.plan()
    assert outcome(result, "again") == ("ready", None)
    assert codes(result) == set()
    (initialized,) = result.runs[ref("again")].status.conditions
    assert (initialized.type, initialized.status) == ("Initialized", "True")


@pytest.mark.parametrize("code", FAULTS)
def test_each_fault_fails_the_run_with_an_error(shop, code):
    FAULTS[code](shop)
    result = shop.plan()
    assert outcome(result, "again") == ("cannot-initialize", code)
    assert code in codes(result, "error")
    assert result.runs[ref("again")].status.conditions[0].reason == "UpdateRunInitializedFailed"


@pytest.mark.parametrize(
    ("version", "verdict", "severity"), [(None, "retrying", "warning"), ("v0.0.1", "cannot-initialize", "error")]
)
def test_a_binding_of_an_older_policy_is_retried_by_newer_hubs(shop, version, verdict, severity):
    shop.binding("prod-eu")["spec"]["schedulingPolicySnapshotName"] = "shop-old"
    shop.drop_from_git("")
    shop.items.append({**copy.deepcopy(shop.hub("UpdateRun")), "status": {}})
    shop.items[-1]["metadata"]["name"], shop.items[-1]["spec"]["resourceSnapshotIndex"] = "again", "0"
    result = shop.plan(hub_version=version)
    assert outcome(result, "again") == (verdict, "binding-stale")
    assert only(result, "binding-stale").severity == severity


def test_a_cluster_that_left_under_the_latest_policy_fails_runs_on_the_oldest_hub():
    shop = Scenario("runs/drift-count", "recordings-2025")
    shop.documents.append(copy.deepcopy(shop.git("UpdateRun")))
    shop.documents[-1]["metadata"]["name"] = "v2"
    assert outcome(shop.plan(), "v2") == ("cannot-initialize", "binding-state-invalid")


def test_a_resource_without_a_kind_is_left_out_of_the_placement_s_status(shop):
    readable = shop.plan().placements[ref("shop")].status.selected_resources
    FAULTS["snapshot-resource-unreadable"](shop)
    assert readable
    assert shop.plan().placements[ref("shop")].status.selected_resources == readable


def test_a_wait_under_a_second_is_retried_for_ever(shop):
    stage(shop, 0)["afterStageTasks"][0]["waitTime"] = "0.5s"
    result = shop.plan()
    assert outcome(result, "again") == ("retrying", "wait-time-too-short")
    assert shop.line(only(result, "wait-time-too-short")) == "waitTime: 0.5s"


def test_every_unstaged_cluster_is_named(shop):
    names = [f"edge-{number:02}" for number in range(12)]
    for name in names:
        shop.add_cluster(name)
    told = " ".join(each.message for each in shop.plan().findings if each.code == "cluster-in-no-stage")
    assert all(name in told for name in names)


def test_later_faults_are_listed_behind_the_cause(shop):
    for code in ("wait-time-not-positive", "sorting-label-invalid", "snapshot-not-found"):
        FAULTS[code](shop)
    result = shop.plan()
    assert outcome(result, "again")[1] == "wait-time-not-positive"
    assert codes(result, "error") == {"wait-time-not-positive", "sorting-label-invalid", "snapshot-not-found"}


def test_a_large_namespaced_snapshot_fails_as_soon_as_any_override_exists():
    teams = Scenario("whatif/namespaced")
    for name in ("one", "two"):
        big = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"blob": "x" * 500_000}}
        teams.documents.append({**big, "metadata": {"name": name, "namespace": "team-a"}})
    teams.git("ResourcePlacement")["spec"]["resourceSelectors"] = [{"group": "", "version": "v1", "kind": "ConfigMap"}]
    assert outcome(teams.plan(), "team-a/v1") == ("cannot-initialize", "snapshot-group-incomplete")
    teams.drop_from_git("Override")
    teams.drop_from_hub("Override")
    teams.drop_from_hub("OverrideSnapshot")
    assert outcome(teams.plan(), "team-a/v1") == ("ready", None)


@pytest.mark.parametrize(("version", "names"), [("v0.1.1", ["again-canary"]), ("v0.1.2", ["again-after-canary"])])
def test_approval_names_follow_the_hub_version(shop, version, names):
    shop.drop_from_git("UpdateRun", "shop-1-0")
    del shop.git("UpdateRun", "again")["spec"]["state"]
    canary = shop.plan(hub_version=version).runs[ref("again")].status.stages_status[1]
    assert [each.approval_request_name for each in canary.after_stage_task_status] == names
