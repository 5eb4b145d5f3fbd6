"""Git's workloads laid over the newest snapshot, and the snapshots that follow."""

import copy

import pytest

from reconciler.api.meta import key_of
from reconciler.api.secrets.objects import mask_object
from tests.support.scenario import NO_DELAYS, PREFIX, Scenario, codes, condition, only, outcome, recorded, ref


@pytest.fixture
def shop():
    """A whole application, with the server's defaults in its snapshot."""
    scenario = Scenario("whatif/application-unchanged")
    scenario.drop_from_git("UpdateRun", "v2")
    return scenario


def content(result):
    return result.placements[ref("shop")].content


def changed(result):
    return [f"{key.kind}/{key.name}" for key in content(result).changed]


def placed(result, kind, name):
    return next((each for each in content(result).resources if key_of(each)[1::2] == (kind, name)), None)


def held(shop, kind, name):
    resources = shop.hub("ResourceSnapshot")["spec"]["selectedResources"]
    return next(each for each in resources if key_of(each)[1::2] == (kind, name))


def pod(deployment):
    return deployment["spec"]["template"]["spec"]


def test_server_defaults_are_those_of_the_real_server(shop):
    real = copy.deepcopy(shop.hub("ResourceSnapshot")["spec"]["selectedResources"])
    job_labels = real[-1]["metadata"]["labels"]
    del job_labels["controller-uid"], job_labels["batch.kubernetes.io/controller-uid"]
    assert list(content(Scenario("whatif/application").plan()).resources) == real


@pytest.mark.parametrize(
    "spelling",
    [
        lambda web: pod(web).update(hostNetwork=False, volumes=[], nodeSelector={}, priorityClassName=""),
        lambda web: web["metadata"].update(creationTimestamp=None, annotations={}, resourceVersion="7"),
        lambda web: web.update(status={"replicas": 2}),
        lambda web: pod(web)["containers"][0].update(resources={"limits": {"cpu": 0.5, "memory": "1024Mi"}}),
    ],
    ids=["zero-values", "server-metadata", "status", "quantities"],
)
def test_what_the_server_normalises_is_no_change(shop, spelling):
    pod(held(shop, "Deployment", "web"))["containers"][0]["resources"] = {"limits": {"cpu": "500m", "memory": "1Gi"}}
    spelling(shop.git("Deployment", "web"))
    assert content(shop.plan()).state == "unchanged"


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda s: s.set_image("example.com/web:2"), "Deployment/web"),
        (lambda s: pod(s.git("Deployment", "web")).update(automountServiceAccountToken=False), "Deployment/web"),
        (lambda s: s.git("Deployment", "web")["spec"].update(replicas=0), "Deployment/web"),
        (lambda s: s.git("ConfigMap", "settings")["data"].update(flag=""), "ConfigMap/settings"),
        (lambda s: s.git("Secret")["stringData"].update(password="other"), "Secret/database"),
        (lambda s: s.git("ClusterRole")["rules"][0]["verbs"].append("list"), "ClusterRole/shop-reader"),
    ],
    ids=["image", "false-pointer", "zero-replicas", "empty-text", "secret", "list"],
)
def test_an_edit_changes_that_object_alone(shop, edit, expected):
    edit(shop)
    assert changed(shop.plan()) == [expected]


@pytest.mark.parametrize(
    ("field", "old", "empty"),
    [("hostNetwork", True, False), ("priorityClassName", "high", ""), ("tolerations", [{"operator": "Exists"}], [])],
)
def test_setting_a_field_to_its_empty_value_clears_it(shop, field, old, empty):
    pod(held(shop, "Deployment", "web"))[field] = old
    pod(shop.git("Deployment", "web"))[field] = empty
    result = shop.plan()
    assert changed(result) == ["Deployment/web"]
    assert field not in pod(placed(result, "Deployment", "web"))


def test_the_rules_of_an_aggregated_role_are_the_hub_s(shop):
    aggregation = {"clusterRoleSelectors": [{"matchLabels": {"a": "b"}}]}
    held(shop, "ClusterRole", "shop-reader")["aggregationRule"] = aggregation
    shop.git("ClusterRole").update(aggregationRule=aggregation, rules=[])
    assert changed(shop.plan()) == []


@pytest.mark.parametrize(("percent", "expected"), [(60, []), (70, ["HorizontalPodAutoscaler/old"])])
def test_an_autoscaler_in_v1_is_compared_in_v2(shop, percent, expected):
    spec = {"maxReplicas": 3, "minReplicas": 1, "scaleTargetRef": {"kind": "Deployment", "name": "web"}}
    written = shop.add("HorizontalPodAutoscaler", "old", spec, "shop", "autoscaling/v1")
    cpu = {"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 60}}}
    stored = copy.deepcopy(written) | {"apiVersion": "autoscaling/v2", "spec": {**spec, "metrics": [cpu]}}
    shop.hub("ResourceSnapshot")["spec"]["selectedResources"].append(stored)
    spec["targetCPUUtilizationPercentage"] = percent
    assert changed(shop.plan()) == expected


def test_what_only_the_snapshot_has_stays(shop):
    held(shop, "Deployment", "web")["metadata"]["labels"]["tracked-by"] = "argo"
    shop.drop_from_git("Deployment", "api")
    shop.set_image("example.com/web:2")
    result = shop.plan()
    web = placed(result, "Deployment", "web")
    assert web["metadata"]["labels"]["tracked-by"] == "argo"
    assert pod(web)["containers"][0]["terminationMessagePolicy"] == "File"
    assert placed(result, "Deployment", "api")


@pytest.mark.parametrize("source", ["status", "base"])
def test_what_git_drops_goes(shop, source):
    old = shop.plan()
    knowledge = {"prior": recorded(old)} if source == "status" else {"before": old.admission}
    held(shop, "Deployment", "web")["metadata"]["labels"]["tracked-by"] = "argo"
    shop.drop_from_git("Deployment", "api")
    del shop.git("Deployment", "web")["spec"]["replicas"], shop.git("Deployment", "web")["metadata"]["labels"]
    result = shop.plan(**knowledge)
    web = placed(result, "Deployment", "web")
    assert changed(result) == ["Deployment/api", "Deployment/web"]
    assert (web["spec"]["replicas"], web["metadata"]["labels"]) == (1, {"tracked-by": "argo"})


def test_a_deletion_is_remembered_until_the_next_snapshot(shop):
    first = shop.plan()
    shop.drop_from_git("Deployment", "api")
    del shop.git("ConfigMap", "settings")["metadata"]["labels"]
    second = shop.plan(recorded(first))
    third = shop.plan(recorded(second))
    assert changed(third) == changed(second) == ["ConfigMap/settings", "Deployment/api"]
    assert third.inventory == second.inventory

    snapshot = shop.hub("ResourceSnapshot")
    snapshot["metadata"]["name"], snapshot["metadata"]["labels"][PREFIX + "resource-index"] = "shop-1-snapshot", "1"
    snapshot["spec"]["selectedResources"].remove(held(shop, "Deployment", "api"))
    fourth = shop.plan(recorded(third))
    assert changed(fourth) == []
    assert "api" not in {key.name for key in fourth.inventory}


def test_a_masked_value_is_assumed_unchanged(shop):
    shop.items = list(map(mask_object, shop.items))
    shop.git("Secret")["stringData"]["password"] = "other"
    result = shop.plan()
    assert content(result).state == "unchanged"
    assert any("Secret/shop/database" in each for each in result.assumptions)
    shop.git("Secret")["stringData"]["user"] = "new"
    assert changed(shop.plan()) == ["Secret/database"]


def test_without_workloads_in_git_the_content_is_unknown(shop):
    shop.documents = [each for each in shop.documents if "fleet" in each["apiVersion"] or each["kind"] == "Namespace"]
    shop.add_run("v2")
    result = shop.plan()
    assert content(result).state == "unknown"
    assert outcome(result, "v2") == ("ready", None)
    assert result.runs[ref("v2")].outline.resource_index == ""
    assert only(result, "content-unknown").severity == "note"


def selectors(shop, *added):
    shop.git("Placement")["spec"]["resourceSelectors"] = [{"group": "", "version": "v1", **each} for each in added]


NAMESPACE = {"kind": "Namespace", "name": "shop"}


@pytest.mark.parametrize(
    ("chosen", "kinds"),
    [
        ([{**NAMESPACE, "selectionScope": "NamespaceOnly"}], ["Namespace"]),
        (
            [{**NAMESPACE, "selectionScope": "NamespaceWithResourceSelectors"}, {"kind": "ConfigMap"}, {"kind": "Pod"}],
            ["Namespace", "ConfigMap"],
        ),
        ([{"kind": "Namespace", "labelSelector": {"matchLabels": {"team": "none"}}}], []),
    ],
    ids=["namespace-only", "with-selectors", "no-match"],
)
def test_selection_scopes(shop, chosen, kinds):
    selectors(shop, *chosen)
    assert [each["kind"] for each in content(shop.plan()).resources] == kinds


@pytest.mark.parametrize(
    ("chosen", "settings"),
    [
        ([{"kind": "Namespace"}], {}),
        ([{"kind": "Namespace", "name": "kube-absent"}], {}),
        ([NAMESPACE], {"skipped_propagating_namespaces": ("shop",)}),
        ([{"kind": "Namespace", "name": "absent", "selectionScope": "NamespaceWithResourceSelectors"}], {}),
    ],
    ids=["every-namespace", "reserved-and-absent", "skipped-by-flag", "missing-namespace"],
)
def test_invalid_selectors_end_the_pass(shop, chosen, settings):
    selectors(shop, *chosen)
    result = shop.plan(**settings)
    placement = result.placements[ref("shop")]
    assert only(result, "resource-selection-invalid").severity == "error"
    assert placement.status.conditions[0].reason == "InvalidResourceSelectors"
    assert len(placement.clusters) == len(placement.status.placement_statuses) == 6


@pytest.mark.parametrize(
    ("settings", "present", "absent"),
    [
        ({"skipped_propagating_apis": ("apps;v1/Secret,Service",)}, "ConfigMap", {"Deployment", "Secret", "Service"}),
        ({"allowed_propagating_apis": ("v1/Namespace", "apps/v1")}, "Deployment", {"ConfigMap", "Job"}),
    ],
)
def test_the_hub_s_flags_on_kinds(settings, present, absent):
    kinds = {each["kind"] for each in content(Scenario("whatif/application").plan(**settings)).resources}
    assert present in kinds
    assert not kinds & absent


def test_a_namespace_that_git_only_uses_is_taken_to_exist():
    shop = Scenario("whatif/application")
    shop.drop_from_git("Namespace")
    result = shop.plan()
    assert placed(result, "Namespace", "shop")
    assert placed(result, "Deployment", "web")


def test_rollout_objects_are_not_placed_but_older_hubs_are_warned_of(shop):
    shop.add("StagedUpdateStrategy", "local", {"stages": []}, namespace="shop")
    assert codes(shop.plan()) == set()
    assert "rollout-objects-placed" in codes(shop.plan(hub_version="v0.3.1"))


def test_the_oldest_hub_has_its_own_order():
    shop = Scenario("whatif/application-selection")
    shop.documents = [each for each in shop.documents if "fleet" not in each["apiVersion"]]
    shop.hub("Placement")["spec"]["resourceSelectors"] = [{"group": "", "version": "v1", **NAMESPACE}]
    resources = content(shop.plan(hub_version="v0.0.1")).resources
    assert [each["kind"] for each in resources[:3]] == ["Namespace", "ConfigMap", "Secret"]
    assert [each["metadata"]["name"] for each in resources if each["kind"] == "Deployment"] == ["web", "api"]


@pytest.mark.parametrize(("settings", "index"), [({}, "0"), (NO_DELAYS, "1"), ({"hub_version": "v0.2.2"}, "1")])
def test_which_snapshot_a_run_takes_after_an_edit(settings, index):
    shop = Scenario("lifecycle/07-succeeded")
    shop.set_image("example.com/web:2")
    shop.add_run("next")
    assert shop.plan(**settings).runs[ref("next")].status.resource_snapshot_index_used == index


def test_a_reverted_policy_takes_a_new_index():
    shop = Scenario("lifecycle/10-second-succeeded")
    shop.git("Placement")["spec"]["policy"] = Scenario("lifecycle/07-succeeded").git("Placement")["spec"]["policy"]
    assert shop.plan().placements[ref("shop")].policy_snapshot_index == "2"


def test_a_history_limit_of_one_prunes_every_older_snapshot():
    shop = Scenario("lifecycle/07-succeeded")
    shop.git("Placement")["spec"]["revisionHistoryLimit"] = 1
    shop.set_image("example.com/web:2")
    shop.add_run("next")
    assert [each.index for each in shop.plan(**NO_DELAYS).projected.resource_snapshots[ref("shop")]] == ["1"]


def test_an_old_hub_prunes_the_oldest_snapshots():
    shop = Scenario("render/overrides", "recordings-2025")
    shop.git("Placement")["spec"]["revisionHistoryLimit"] = 2
    first = shop.hub("ClusterResourceSnapshot")
    second = copy.deepcopy(first)
    first["metadata"]["labels"][PREFIX + "is-latest-snapshot"] = "false"
    second["metadata"]["name"], second["metadata"]["labels"][PREFIX + "resource-index"] = "shop-1-snapshot", "1"
    shop.items.append(second)
    shop.set_image("example.com/web:2")
    for index in "01":
        del shop.add_run(f"to-{index}", resourceSnapshotIndex=index)["spec"]["state"]
    result = shop.plan()
    assert outcome(result, "to-0") == ("cannot-initialize", "snapshot-not-found")
    assert outcome(result, "to-1") == ("ready", None)
    assert "snapshot 0," in only(result, "snapshot-may-be-pruned").message


@pytest.mark.parametrize(
    ("labels", "invalid"),
    [
        ({}, True),
        ({"matchExpressions": [{"key": "private", "operator": "DoesNotExist"}]}, True),
        ({"matchLabels": {"kubernetes.io/metadata.name": "kube-system"}}, True),
        ({"matchLabels": {"kubernetes.io/metadata.name": "shop"}}, False),
    ],
)
def test_labels_can_match_the_reserved_namespaces_of_every_hub(shop, labels, invalid):
    selector = {"group": "", "version": "v1", "kind": "Namespace", "labelSelector": labels}
    shop.git("Placement")["spec"]["resourceSelectors"] = [selector]
    assert ("resource-selection-invalid" in codes(shop.plan())) == invalid


def test_an_approval_made_by_hand_is_no_sign_of_a_missing_run():
    shop = Scenario("runs/by-label")
    spec = {"parentStageRollout": "v1", "targetStage": "canary"}
    shop.items.append({"kind": "ClusterApprovalRequest", "metadata": {"name": "v1-after-canary"}, "spec": spec})
    assert outcome(shop.plan(), "v1") == ("ready", None)


def refused_on_hub(shop, why):
    placement = shop.hub("ClusterResourcePlacement")
    refusal = {"reason": "InvalidResourceSelectors", "message": f"The resource selectors are invalid: {why}"}
    generation = placement["metadata"]["generation"]
    placement["status"] = {"conditions": [condition(placement["kind"] + "Scheduled", "False", generation, **refusal)]}


@pytest.mark.parametrize(
    ("why", "stands"),
    [
        ("found duplicate resource {Group: Version:v1 Kind:ConfigMap Name:foreign Namespace:shop}", True),
        ("found duplicate resource {Group: Version:v1 Kind:ConfigMap Name:settings Namespace:shop}", False),
        ("invalid clusterRresourcePlacement shop: namespace kube-x is not allowed to propagate", True),
        ("mode requires exactly one namespace, but no namespaces were selected", False),
    ],
)
@pytest.mark.parametrize("has_snapshot", [True, False])
def test_the_hub_s_refusal_stands_unless_git_has_the_object_at_fault(shop, why, stands, has_snapshot):
    refused_on_hub(shop, why)
    shop.set_image("example.com/web:2")
    if not has_snapshot:
        for kind in ("ResourceSnapshot", "UpdateRun", "Binding", "PolicySnapshot", "ApprovalRequest"):
            shop.drop_from_hub(kind)
        shop.drop_from_git("UpdateRun")
    assert ("resource-selection-invalid" in codes(shop.plan())) == stands


def test_an_override_keeps_ten_snapshots():
    shop = Scenario("lifecycle/07-succeeded")
    hub = shop.export()
    for replicas in range(12):
        shop.git("Override")["spec"]["policy"]["overrideRules"][0]["jsonPatchOverrides"][0]["value"] = replicas
        hub = shop.plan(hub=hub).projected
    assert sorted(int(each.index) for each in hub.override_snapshots.values()) == list(range(3, 13))
    assert [each.index for each in hub.override_snapshots.values() if each.is_latest] == ["12"]
