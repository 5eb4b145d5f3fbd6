import pytest

from reconciler.api.versions import rules_for
from reconciler.planner.scheduler.eligibility import cycle_is_triggered, ineligibility
from tests.planner.scheduler.builders import NOW, RULES, agent, cluster

TAINT = {"key": "gpu", "value": "yes"}


@pytest.mark.parametrize(
    ("member", "reason"),
    [
        pytest.param({"leaving": True, "agentStatus": []}, "cluster has left the fleet", id="leaving-comes-first"),
        pytest.param({"agentStatus": [{"type": "ServiceExportImportAgent"}]}, "not online yet", id="another-agent"),
        pytest.param({"agentStatus": agent(301, joined="False")}, "(last received 5.02 minutes ago)", id="silent"),
        pytest.param({"agentStatus": [{"type": "MemberAgent"}]}, "153722867.28 minutes ago)", id="never-heard"),
        pytest.param({"agentStatus": agent(joined="Unknown")}, "not joined yet", id="not-joined"),
        pytest.param({"agentStatus": agent(healthy=None)}, "is not available", id="no-health"),
        pytest.param({"agentStatus": agent(healthy="False", healthy_since=600)}, "10.00 minutes ago)", id="unhealthy"),
    ],
)
def test_ineligible(member, reason):
    assert ineligibility(cluster("a", **member), NOW).endswith(reason)


def test_five_minutes_of_silence_or_bad_health_are_borne():
    assert ineligibility(cluster("a", agentStatus=agent(300, healthy="False", healthy_since=300)), NOW) is None


@pytest.mark.parametrize(
    ("old", "new", "triggers"),
    [
        pytest.param({}, {"labels": {"a": "b"}}, True, id="relabel"),
        pytest.param({}, {"taints": [TAINT]}, False, id="taint-added"),
        pytest.param({"taints": [TAINT]}, {}, True, id="taint-removed"),
        pytest.param({"taints": [TAINT]}, {"taints": [{"key": "gpu"}]}, True, id="taint-altered"),
        pytest.param({}, {"properties": {"nodes": "3"}}, True, id="property"),
        pytest.param({}, {"namespaces": {"shop": "work"}}, True, id="namespaces"),
        pytest.param({}, {"resourceUsage": {"available": {"cpu": "1"}}}, True, id="usage"),
        pytest.param(
            {"resourceUsage": {"capacity": {"cpu": 1}}},
            {"resourceUsage": {"capacity": {"cpu": "1000m"}}},
            False,
            id="same-usage-spelt-otherwise",
        ),
        pytest.param({"agentStatus": []}, {}, True, id="turns-eligible"),
        pytest.param({}, {"agentStatus": []}, False, id="turns-ineligible"),
        pytest.param({}, {"leaving": True, "labels": {"a": "b"}}, False, id="starts-to-leave"),
        pytest.param(None, {}, True, id="joins"),
        pytest.param(None, {"agentStatus": []}, False, id="is-only-created"),
    ],
)
def test_trigger(old, new, triggers):
    before = None if old is None else cluster("a", **old)
    assert cycle_is_triggered(before, cluster("a", **new), NOW, RULES) is triggers


def test_older_hubs_have_other_triggers():
    assert cycle_is_triggered(cluster("a"), cluster("a", leaving=True), NOW, rules_for("v0.0.1"))
    assert not cycle_is_triggered(cluster("a"), cluster("a", namespaces={"x": "y"}), NOW, rules_for("v0.2.2"))
