import msgspec
import pytest

from reconciler.api.evictions import Budget, Eviction
from reconciler.api.placements import Placement
from reconciler.api.versions import rules_for
from reconciler.planner.projection.evictions import evict, is_finished
from tests.planner.scheduler.builders import NOW, binding, pick_fixed, pick_n

EVICTION = msgspec.convert(
    {"metadata": {"name": "drain", "generation": 1}, "spec": {"placementName": "shop", "clusterName": "a"}}, Eviction
)
AVAILABLE = [{"type": "Available", "status": "True"}]
STRICT = {"minAvailable": 9}
PREFIX = "ClusterResourcePlacementEviction"


def judge(bindings, budget=None, policy=None, deleting=False, version=None):
    metadata = {"name": "shop", "deletionTimestamp": NOW if deleting else None}
    placement = msgspec.convert({"metadata": metadata, "spec": {"resourceSelectors": [], "policy": policy}}, Placement)
    limit = None if budget is None else msgspec.convert({"metadata": {"name": "shop"}, "spec": budget}, Budget)
    return evict(EVICTION, placement, bindings, limit, rules_for(version), NOW)


def verdict(outcome):
    assert is_finished(outcome.eviction)
    conditions = [(each.type, each.status, each.reason) for each in outcome.eviction.status.conditions]
    valid = ("Valid", "True", PREFIX + "Valid")
    return {
        ((("Valid", "False", PREFIX + "Invalid"),), "eviction-invalid"): "invalid",
        ((valid, ("Executed", "False", PREFIX + "NotExecuted")), "eviction-blocked"): "blocked",
        ((valid, ("Executed", "True", PREFIX + "Executed")), None): "executed",
    }[tuple(conditions), outcome.fault and outcome.fault.code]


def up(clusters):
    return [binding(name, conditions=AVAILABLE) for name in clusters]


def test_a_new_eviction_is_not_finished():
    assert not is_finished(EVICTION)


@pytest.mark.parametrize(
    ("outcome", "field", "words"),
    [
        (evict(EVICTION, None, [], None, rules_for(None), NOW), "placementName", "there is no"),
        (judge(up("a"), deleting=True), "placementName", "being deleted"),
        (judge(up("a"), policy=pick_fixed("a")), "placementName", "PickFixed"),
        (judge([*up("a"), binding("a", deleting=True, suffix="older")]), "clusterName", "2 bindings"),
        (judge(up("b")), "clusterName", "no binding"),
    ],
)
def test_invalid(outcome, field, words):
    assert (verdict(outcome), outcome.deleted) == ("invalid", None)
    assert (outcome.fault.culprit, outcome.fault.path) == (EVICTION.key, ("spec", field))
    assert words in outcome.fault.message


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (binding("a"), "executed"),
        (binding("a", "Scheduled"), "blocked"),
        (binding("a", "Unscheduled", was="Bound"), "executed"),
        (binding("a", "Unscheduled", was="Scheduled"), "blocked"),
    ],
)
def test_only_what_was_placed_can_be_evicted(target, expected):
    outcome = judge([target])
    assert (verdict(outcome), outcome.deleted) == (expected, target if expected == "executed" else None)


def test_a_binding_that_is_going_already_is_not_deleted_again():
    outcome = judge([binding("a", "Scheduled", deleting=True)], STRICT)
    assert (verdict(outcome), outcome.deleted) == ("executed", None)


@pytest.mark.parametrize(
    ("condition", "version", "expected"),
    [
        ({"type": "Overridden", "status": "False"}, None, "executed"),
        ({"type": "Applied", "status": "False", "reason": "ApplyInProgress"}, None, "executed"),
        ({"type": "DiffReported", "status": "Unknown"}, None, "executed"),
        ({"type": "Applied", "status": "False", "observedGeneration": 1}, None, "blocked"),
        ({"type": "RolloutStarted", "status": "False"}, None, "blocked"),
        ({"type": "Applied", "status": "False", "reason": "ApplyPending"}, None, "blocked"),
        ({"type": "Applied", "status": "False", "reason": "ApplyPending"}, "v0.3.1", "executed"),
    ],
)
def test_a_failing_binding_bypasses_the_budget(condition, version, expected):
    assert verdict(judge([binding("a", conditions=[condition])], STRICT, version=version)) == expected


@pytest.mark.parametrize(
    ("policy", "budget", "expected"),
    [
        (None, {"minAvailable": 2}, "executed"),
        (None, {"minAvailable": 3}, "blocked"),
        pytest.param(None, {"maxUnavailable": 9}, "blocked", id="pick-all-takes-no-maximum"),
        pytest.param(None, {"minAvailable": "0%"}, "blocked", id="pick-all-takes-no-percentage"),
        (pick_n(4), {"maxUnavailable": 2}, "executed"),
        (pick_n(4), {"maxUnavailable": 1}, "blocked"),
        pytest.param(pick_n(4), {"maxUnavailable": "26%"}, "executed", id="maximum-rounds-up"),
        pytest.param(pick_n(4), {"minAvailable": "51%"}, "blocked", id="minimum-rounds-up"),
        pytest.param(pick_n(10), {"minAvailable": "30%"}, "blocked", id="percentage-is-of-the-number-wanted"),
        pytest.param(pick_n(4), {"maxUnavailable": "3"}, "blocked", id="quoted-number-is-zero"),
        pytest.param(pick_n(4), {}, "blocked", id="empty-budget"),
    ],
)
def test_budget_with_three_of_four_available(policy, budget, expected):
    stale = binding("d", conditions=[{**AVAILABLE[0], "observedGeneration": 1}])
    assert verdict(judge([*up("abc"), stale], budget, policy)) == expected
