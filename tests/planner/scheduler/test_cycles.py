import re

import pytest
from msgspec.structs import replace

from reconciler.adapters.export.reading import read_export
from reconciler.adapters.files.dir_tree import DirTree
from reconciler.api import names
from reconciler.api.snapshots import PolicySnapshotStatus
from reconciler.api.versions import rules_for
from reconciler.planner.scheduler.fleet import Fleet
from reconciler.planner.scheduler.framework import schedule
from tests.planner.scheduler.builders import (
    affinity,
    binding,
    cluster,
    fleet_of,
    fulfilled,
    labelled,
    listed,
    pick_fixed,
    pick_n,
    picked,
    plain,
    reasons,
    scheduled,
    snapshot,
    spread_over,
    states,
)
from tests.support.recordings import cases

PROD = affinity([labelled(env="prod")])


def test_a_picked_cluster_is_not_judged_again():
    held = binding("a")
    result = scheduled(PROD, [cluster("a", taints=[{"key": "cordon"}], agentStatus=[])], [held])
    assert result.bindings[0] is held
    assert (listed(result), fulfilled(result)) == (["a"], True)


def test_a_new_policy_carries_over_revives_creates_and_unschedules():
    clusters = [*(cluster(name, {"env": "prod"}) for name in ("kept", "back", "new")), cluster("out")]
    old = [binding("kept", index=0), binding("out", index=0), binding("back", "Unscheduled", 0, was="Bound")]
    result = scheduled(PROD, clusters, old)
    assert states(result) == {"kept": "Bound", "back": "Bound", "new": "Scheduled", "out": "Unscheduled"}
    assert listed(result) == ["new", "kept", "back", "out"]
    back, kept, new, out = result.bindings
    assert (kept.name, kept.metadata.generation) == ("shop-kept-old", 3)
    assert (kept.spec.scheduling_policy_snapshot_name, kept.spec.resource_snapshot_name) == (
        "shop-1",
        "shop-0-snapshot",
    )
    assert out.metadata.annotations == back.metadata.annotations == {names.PREVIOUS_BINDING_STATE: "Bound"}
    assert (new.placement.name, new.spec.resource_snapshot_name) == ("shop", "")


@pytest.mark.parametrize("policy", [None, pick_n(2), pick_fixed("a", "b")])
def test_bindings_of_clusters_that_left_are_unscheduled(policy):
    result = scheduled(policy, [cluster("a", leaving=True)], [binding("a"), binding("b", "Scheduled")])
    assert set(states(result).values()) == {"Unscheduled"}


def test_a_deleting_binding_frees_its_cluster_for_a_successor_of_another_name():
    (first,) = scheduled(None, plain("a")).bindings
    going = replace(first, metadata=replace(first.metadata, deletion_timestamp=first.metadata.creation_timestamp))
    result = scheduled(None, plain("a"), [going])
    assert (len(result.bindings), states(result)) == (2, {"a": "Scheduled"})


def test_a_binding_that_cannot_be_revived_aborts_the_whole_cycle():
    lost = binding("a", "Unscheduled")
    result = scheduled(None, plain("a", "b"), [lost])
    assert (result.fault.code, result.bindings) == ("binding-state-lost", (lost,))


def test_binding_names_are_cut_and_must_be_dns_labels():
    (made,) = scheduled(None, plain("c" * 27 + ".example"), placement="p" * 40).bindings
    assert re.fullmatch("p{26}-c{27}-[0-9a-f]{8}", made.name)
    assert scheduled(None, plain("a"), placement="shop.v2").fault.code == "binding-name-invalid"
    assert scheduled(None, plain("a", "eu.example")).bindings == ()


def test_a_snapshot_without_its_count_is_a_fault():
    assert scheduled({"placementType": "PickN"}, plain("a")).fault.code == "policy-snapshot-damaged"


def test_pick_all_is_fulfilled_by_no_cluster():
    assert fulfilled(scheduled(PROD, plain("a")))


def test_pick_fixed_ignores_taints_and_lists_valid_then_ineligible_then_missing():
    clusters = [cluster("tainted", taints=[{"key": "gpu"}]), cluster("down", agentStatus=[]), cluster("other")]
    result = scheduled(pick_fixed("missing", "down", "tainted"), clusters, [binding("down"), binding("other", index=0)])
    assert states(result) == {"tainted": "Scheduled", "down": "Bound", "other": "Unscheduled"}
    assert [(each.cluster_name, each.selected) for each in result.snapshot.status.decisions] == [
        ("tainted", True),
        ("down", False),
        ("missing", False),
    ]
    assert not fulfilled(result)


def test_pick_fixed_without_names_does_nothing():
    result = scheduled(pick_fixed(), plain("a"), [binding("a", index=0)])
    assert (states(result), result.snapshot.status.conditions) == ({"a": "Bound"}, ())


def test_of_two_old_bindings_for_a_cluster_pick_fixed_reuses_one_and_pick_all_both():
    old = [binding("a", index=0), binding("a", "Unscheduled", was="Bound", suffix="older")]
    assert [b.spec.state for b in scheduled(pick_fixed("a"), plain("a"), old).bindings] == ["Bound", "Unscheduled"]
    assert [b.spec.state for b in scheduled(None, plain("a"), old).bindings] == ["Bound", "Bound"]


@pytest.mark.parametrize(("wanted", "left"), [(5, "bcdef"), (4, "cdef"), (3, "def"), (2, "ef"), (1, "f"), (0, "")])
def test_downscaling_drops_scheduled_first_then_by_stored_scores_and_name(wanted, left):
    held = [binding("a", "Scheduled", score=(9, 9)), binding("b"), binding("c", score=(-1, 90))]
    held += [binding("d", score=(0, 1)), binding("e", score=(0, 5)), binding("f", score=(0, 5))]
    result = scheduled(pick_n(wanted), plain(*"abcdefg"), held)
    assert picked(result) == listed(result) == list(left)
    assert fulfilled(result)


def test_a_satisfied_pick_n_drops_obsolete_bindings_and_takes_no_better_cluster():
    result = scheduled(pick_n(1), plain("a", "b", "z"), [binding("a"), binding("b", index=0)])
    assert states(result) == {"a": "Bound", "b": "Unscheduled"}
    assert "has all the clusters it asks for" in reasons(result)["z"]


def test_the_status_keeps_twenty_refusals_and_the_result_all():
    clusters = [cluster(f"c{number:02}", {"env": "prod" if number >= 25 else "dev"}) for number in range(30)]
    result = scheduled(pick_n(2, **PROD), clusters, [binding("c00")])
    # c00 is held and no longer matches, so it uses up one of the twenty places.
    assert listed(result) == [f"c{number:02}" for number in (29, 0, 28, 27, 26, 25, *range(1, 16))]
    assert len(result.decisions) == 30
    assert "required cluster affinity" in reasons(result)["c24"]


def test_the_status_keeps_a_thousand_decisions():
    result = scheduled(None, plain(*(f"c{number}" for number in range(1002))))
    assert (len(listed(result)), len(result.bindings)) == (1000, 1002)


@pytest.mark.parametrize("policy", [None, pick_fixed("a", "x"), pick_n(9), pick_n(9, spread_over("zone"))])
def test_a_second_cycle_changes_nothing(policy):
    fleet = fleet_of([cluster(name, {"zone": zone}) for name, zone in zip("abcde", "xxxxy", strict=True)])
    first = schedule(snapshot(policy), (binding("c", index=0),), fleet)
    second = schedule(first.snapshot, first.bindings, fleet)
    assert second.bindings is first.bindings
    assert second.snapshot is first.snapshot


@pytest.mark.parametrize("case", cases("runs/generated-1-new", "runs/generated-2-new", "status/"), ids=str)
def test_a_first_cycle_gives_the_scores_and_reasons_that_a_real_hub_stored(case, tmp_path):
    def timeless(decisions):
        return {replace(each, reason=re.sub(r"[\d.]+ minutes", "", each.reason)) for each in decisions}

    hub = read_export(DirTree(case.write(tmp_path)), "hub").hub
    fleet = Fleet(hub.clusters, hub.taken_at, rules_for(case.hub_version))
    assert hub.policy_snapshots
    for recorded, *_ in hub.policy_snapshots.values():
        result = schedule(replace(recorded, status=PolicySnapshotStatus()), (), fleet)
        assert timeless(result.snapshot.status.decisions) == timeless(recorded.status.decisions)
