"""What leaves the hub and the clusters when a placement or a Namespace leaves git."""

import copy

import pytest

from tests.support.scenario import Scenario, codes, only, recorded, ref


@pytest.fixture
def shop():
    """A finished release on six clusters."""
    return Scenario("lifecycle/07-succeeded")


def without_placement(shop, **settings):
    earlier = recorded(shop.plan())
    shop.drop_from_git("Placement")
    return shop.plan(earlier, **settings)


def second_binding(shop):
    twin = copy.deepcopy(shop.binding("prod-eu"))
    twin["metadata"]["name"] = "shop-prod-eu-old"
    twin["spec"]["state"] = "Unscheduled"
    shop.items.append(twin)


ALL = "6 clusters at once: canary-eu, canary-us, prod-ap, prod-eu, prod-us, staging-1"
ALL_BUT_PROD_EU = "5 clusters at once: canary-eu, canary-us, prod-ap, prod-us, staging-1"


@pytest.mark.parametrize(
    ("bend", "emptied"),
    [
        pytest.param(lambda binding: None, ALL, id="released"),
        pytest.param(lambda binding: binding["spec"].update(state="Unscheduled"), ALL, id="dropped-but-not-emptied"),
        pytest.param(lambda binding: binding["spec"].pop("resourceSnapshotName"), ALL_BUT_PROD_EU, id="never-reached"),
        pytest.param(
            lambda binding: binding["metadata"].update(deletionTimestamp="2026-12-25T10:00:00Z"),
            ALL_BUT_PROD_EU,
            id="already-being-emptied",
        ),
    ],
)
def test_a_deleted_placement_empties_the_clusters_that_have_something(shop, bend, emptied):
    bend(shop.binding("prod-eu"))
    finding = only(without_placement(shop), "placement-deleted")
    assert finding.message == f"deleting ClusterResourcePlacement/shop empties {emptied}; that takes Namespace/shop"


def test_a_cluster_with_two_bindings_is_counted_once(shop):
    second_binding(shop)
    assert ALL in only(without_placement(shop), "placement-deleted").message


def test_a_placement_that_has_shipped_nothing_empties_nothing():
    result = without_placement(Scenario("status/external-not-started"))
    assert [key.kind for key in result.removed] == ["ClusterResourcePlacement"]
    assert "placement-deleted" not in codes(result)


@pytest.mark.parametrize("policy", ["Delete", "Abandon"])
def test_a_deleted_placement_empties_its_clusters_whatever_its_delete_strategy(shop, policy):
    shop.hub("Placement")["spec"]["strategy"]["deleteStrategy"] = {"propagationPolicy": policy}
    assert "Abandon" not in only(without_placement(shop), "placement-deleted").hint


@pytest.fixture
def teams():
    """Git has the Namespaces of two teams. What the hub has in them was applied by hand."""
    scenario = Scenario("status/namespaced")
    scenario.documents = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in ("team-a", "team-b")
    ]
    return scenario


def without_team_a(teams, **settings):
    earlier = recorded(teams.plan())
    teams.drop_from_git("Namespace", "team-a")
    return teams.plan(earlier, **settings)


def test_deleting_a_namespace_deletes_the_fleet_objects_in_it(teams):
    for binding in teams.all_on_hub("Binding"):
        binding["spec"].update(state="Bound", resourceSnapshotName="app-0-snapshot")
    result = without_team_a(teams)
    assert set(map(str, result.removed)) == {
        "Namespace/team-a",
        "ResourcePlacement/team-a/app",
        "ResourceOverride/team-a/scoped",
        "StagedUpdateRun/team-a/v1",
        "StagedUpdateStrategy/team-a/rings",
    }
    assert list(result.placements) == list(result.projected.bindings) == [ref("team-b/app")]
    assert only(result, "placement-deleted").object.ref == ref("team-a/app")


def test_what_git_still_has_does_not_go_with_its_namespace(teams):
    teams.add("StagedUpdateStrategy", "rings", teams.hub("StagedUpdateStrategy")["spec"], "team-a")
    removed = {key.kind for key in without_team_a(teams).removed}
    assert removed == {"Namespace", "ResourcePlacement", "ResourceOverride", "StagedUpdateRun"}


def test_a_namespace_that_the_applier_keeps_deletes_nothing(teams):
    assert without_team_a(teams, prune=False).removed == ()
