import json

import msgspec
import pytest
from msgspec.structs import replace

from reconciler.api import names
from reconciler.api.hub import Hub
from reconciler.api.placements import NamespacedName, Placement
from reconciler.api.scopes import Scopes
from reconciler.model.members import Stamp
from reconciler.planner.members.today import Today
from reconciler.planner.members.works import Snapshot, WorkGenerator
from tests.planner.overrides.builders import (
    CLUSTERS,
    DELETE,
    NAMESPACE,
    ROLE,
    SETTINGS,
    deliveries,
    envelope,
    failure,
    override,
    received,
    resource,
    resource_snapshot,
    rule,
)
from tests.planner.scheduler.builders import RULES, binding, cluster

BROKEN = rule(("remove", "/absent"))
NO_SUCH_LABEL = rule(("add", "/data/x", "${MEMBER-CLUSTER-LABEL-KEY-absent}"))


def sets_mode(value, **labels):
    return rule(("add", "/data/mode", value), **labels)


def config_map_envelope(**data):
    wrapper = resource("ConfigMap", "wrapped", data=data)
    wrapper["metadata"]["annotations"] = {names.ENVELOPE_CONFIG_MAP: "true"}
    return wrapper


def test_cluster_overrides_come_first_and_every_matching_rule_applies():
    def notes(text, **labels):
        return rule(("add", "/log/-", text), **labels)

    logged = {**SETTINGS, "log": []}
    own = override("a", logged, notes("first"), notes("skipped", env="dev"), notes("second", env="prod"))
    (result,) = received([logged], own, override("z", NAMESPACE, notes("namespace"), times=2))
    assert result["log"] == ["namespace", "namespace", "first", "second"]


def test_an_override_of_a_namespace_must_fit_everything_in_it():
    fault = failure([SETTINGS, NAMESPACE], override("o", NAMESPACE, sets_mode("x")))
    assert "cannot add /data/mode in Namespace/shop: there is no /data" in fault.message


def test_a_patch_without_a_value_writes_null():
    assert received([SETTINGS], override("o", SETTINGS, rule(("replace", "/data/mode"))))[0]["data"] == {"mode": None}


def test_deleting_a_namespace_drops_all_in_it():
    assert received([NAMESPACE, SETTINGS, envelope(SETTINGS), ROLE], override("o", NAMESPACE, DELETE)) == [ROLE]


def test_after_a_delete_only_the_variables_of_other_overrides_can_fail():
    deleting = override("a", SETTINGS, DELETE, NO_SUCH_LABEL)
    assert received([SETTINGS], deleting, override("b", SETTINGS, BROKEN)) == []
    assert failure([SETTINGS], deleting, override("b", SETTINGS, NO_SUCH_LABEL)).code == "override-label-missing"
    assert failure([SETTINGS], override("a", SETTINGS, BROKEN, DELETE)).code == "patch-remove-missing"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("${MEMBER-CLUSTER-NAME}.${MEMBER-CLUSTER-NAME}", "eu.eu"),
        ("${MEMBER-CLUSTER-LABEL-KEY-example.com/zone}-${MEMBER-CLUSTER-LABEL-KEY-env}", "z1-prod"),
        ('"\u00e9${MEMBER-CLUSTER-LABEL-KEY-blank}"', '"\u00e9"'),
        ({"${MEMBER-CLUSTER-NAME}": [1, "${MEMBER-CLUSTER-NAME}"]}, {"eu": [1, "eu"]}),
        ("${HOME} ${member-cluster-name}", "${HOME} ${member-cluster-name}"),
    ],
)
def test_variables(value, expected):
    assert received([SETTINGS], override("o", SETTINGS, sets_mode(value)))[0]["data"]["mode"] == expected


def test_variables_stay_as_written_in_a_path():
    (result,) = received([SETTINGS], override("o", SETTINGS, rule(("add", "/data/${MEMBER-CLUSTER-NAME}", "x"))))
    assert "${MEMBER-CLUSTER-NAME}" in result["data"]


@pytest.mark.parametrize(
    ("value", "code"),
    [
        ("hunter2${MEMBER-CLUSTER-LABEL-KEY-absent}", "override-label-missing"),
        ("${MEMBER-CLUSTER-LABEL-KEY-env hunter2", "override-variable-unclosed"),
        ({"a": "${MEMBER-CLUSTER-LABEL-KEY-env", "b": "hunter2"}, "override-label-missing"),
    ],
)
def test_a_bad_variable_fails_before_the_rules_first_patch_and_quotes_no_value(value, code):
    secret = resource("Secret", "login", data={})
    fault = failure([secret], override("o", secret, rule(("remove", "/absent"), ("add", "/data", value))))
    assert (fault.code, fault.path[-2:]) == (code, (1, "value"))
    assert "hunter2" not in fault.message + fault.hint


def test_a_fault_names_the_override_and_the_patch_in_its_manifest():
    fault = failure([SETTINGS], override("tune", SETTINGS, sets_mode("x"), rule(("add", "/a", 1), ("remove", "/b"))))
    assert str(fault.culprit) == "ResourceOverride/shop/tune"
    assert fault.path == ("spec", "policy", "overrideRules", 1, "jsonPatchOverrides", 1, "path")
    assert fault.message.startswith("rule 2 of ResourceOverride/shop/tune cannot remove /b in ConfigMap/shop/settings")


def test_a_bad_selector_that_picking_never_reached_fails_in_rendering():
    fault = failure([SETTINGS], override("o", SETTINGS, sets_mode("x"), sets_mode("y", env="not valid")))
    assert fault.code == "override-selector-invalid"
    assert fault.path[3:] == (1, "clusterSelector", "clusterSelectorTerms", 0, "labelSelector", "matchLabels", "env")


def test_clusters_with_the_same_inputs_share_a_delivery():
    clusters = [cluster(name, {"env": env, "id": name}) for name, env in (("a", "prod"), ("b", "prod"), ("c", "dev"))]
    found = deliveries(
        [SETTINGS], override("o", SETTINGS, sets_mode("${MEMBER-CLUSTER-LABEL-KEY-env}")), clusters=clusters
    )
    assert found["a"] is found["b"]
    assert found["c"].resources[0]["data"] == {"mode": "dev"}


def test_entries_of_an_envelope_are_patched_like_other_resources_and_come_in_descending_order():
    other = resource("ConfigMap", "other", data={"mode": "zzz"})
    result = received([envelope(SETTINGS, other)], override("o", SETTINGS, sets_mode("patched")))
    assert [each["data"]["mode"] for each in result] == ["zzz", "patched"]


def test_a_kind_that_the_hub_does_not_know_counts_as_namespaced():
    widget = resource("Widget", "big", "", "example.com/v1")
    deleting = override("o", widget, DELETE)
    assert received([widget], deleting) == []
    assert received([envelope(widget, namespace="")], deleting) == [widget]


def test_older_hubs_patch_the_envelope_and_then_unpack_it():
    wrapped = envelope(SETTINGS)
    outer = override("outer", wrapped, rule(("replace", "/data/entry0/data/mode", "outer")))
    (result,) = received([wrapped], outer, override("z", SETTINGS, sets_mode("inner")), version="v0.3.1")
    assert result["data"] == {"mode": "outer"}
    assert received([wrapped], override("outer", wrapped, DELETE), version="v0.3.1") == []


def test_only_the_oldest_hub_unpacks_an_annotated_config_map():
    wrapped = config_map_envelope(role="kind: ClusterRole\nmetadata: {name: 2026-08-01}\naggregate: y\n")
    assert received([wrapped], version="v0.0.1") == [
        {"kind": "ClusterRole", "metadata": {"name": "2026-08-01"}, "aggregate": True}
    ]
    assert received([wrapped], version="v0.1") == [wrapped]


@pytest.mark.parametrize(
    ("wrapped", "version", "code"),
    [
        (envelope({"apiVersion": "v1"}), None, "envelope-entry-unreadable"),
        (envelope("kind: Secret\npin: hunter2"), None, "envelope-entry-unreadable"),
        (envelope(SETTINGS, namespace=""), None, "envelope-entry-namespaced"),
        (envelope(ROLE), None, "envelope-entry-no-namespace"),
        (envelope(SETTINGS, namespace="other"), None, "envelope-entry-wrong-namespace"),
        (config_map_envelope(entry0="pin: [hunter2"), "v0.0.1", "envelope-entry-unreadable"),
        (
            config_map_envelope(entry0=json.dumps(resource("Pod", "p", "other"))),
            "v0.0.1",
            "envelope-entry-wrong-namespace",
        ),
    ],
)
def test_a_bad_entry_fails_without_any_override(wrapped, version, code):
    fault = failure([wrapped], version=version)
    assert (fault.code, fault.culprit.name, fault.path) == (code, "wrapped", ("data", "entry0"))
    assert "hunter2" not in fault.message


def run_listing(snapshot_name, index="0"):
    old = [override("o", SETTINGS, each, index=n, latest=False) for n, each in enumerate((sets_mode("old"), BROKEN))]
    hub = Hub.of([*CLUSTERS, resource_snapshot(SETTINGS), *old, override("o", SETTINGS, sets_mode("new"), index=2)])
    snapshot = Snapshot.named(f"shop-{index}-snapshot", resource_snapshot(SETTINGS).placement, hub)
    stamp = Stamp(snapshot.name, (), (NamespacedName(snapshot_name, "shop"),))
    return WorkGenerator(hub, Scopes(), RULES).write(snapshot, stamp, "eu")


def test_a_run_ships_the_snapshots_that_it_listed():
    assert run_listing("o-0").resources[0]["data"] == {"mode": "old"}


def test_a_fault_in_an_older_snapshot_points_at_no_line_of_todays_manifest():
    fault = run_listing("o-1").fault
    assert fault.path == ()
    assert "as it was in snapshot o-1" in fault.message


def test_a_snapshot_that_is_gone_fails_the_run():
    assert run_listing("o-0", index="7").fault.code == "resource-snapshot-gone"
    fault = run_listing("deleted-3").fault
    assert (fault.code, str(fault.culprit)) == ("override-snapshot-gone", "ResourceOverride/shop/deleted")


def test_a_cluster_has_what_its_binding_names():
    clusters = [cluster(name) for name in "abcde"]
    pruned = binding("e")
    bindings = [binding("a"), binding("b", "Unscheduled"), binding("c", "Scheduled"), binding("d", deleting=True)]
    bindings.append(replace(pruned, spec=replace(pruned.spec, resource_snapshot_name="shop-9-snapshot")))
    placement = msgspec.convert({"metadata": {"name": "shop"}, "spec": {"resourceSelectors": []}}, Placement)
    today = Today(
        WorkGenerator(Hub.of([*clusters, *bindings, placement, resource_snapshot(SETTINGS)]), Scopes(), RULES)
    )
    found = {name: standing.placed.delivery for name, standing in today.standings(placement.ref).items()}
    assert {name: each.fault.code if each.fault else each.resources for name, each in found.items()} == {
        "a": (SETTINGS,),
        "b": (SETTINGS,),
        "e": "resource-snapshot-gone",
    }
