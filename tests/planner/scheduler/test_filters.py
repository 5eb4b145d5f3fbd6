import pytest

from reconciler.model.codes import CODES
from tests.planner.scheduler.builders import (
    affinity,
    binding,
    cluster,
    having,
    labelled,
    picked,
    reasons,
    scheduled,
    states,
)

COLLECTED = [{"type": "NamespaceCollectionSucceeded", "status": "False"}]
SIZES = [cluster(name, properties={"size": size}) for name, size in (("a", "1023"), ("b", "1Ki"), ("c", "1.025k"))]


@pytest.mark.parametrize(
    ("operator", "expected"), [("Gt", "c"), ("Ge", "bc"), ("Lt", "a"), ("Le", "ab"), ("Eq", "b"), ("Ne", "ac")]
)
def test_properties_compare_as_quantities_and_a_missing_one_always_fails(operator, expected):
    result = scheduled(affinity([having("size", operator, "1024")]), [*SIZES, cluster("none")])
    assert picked(result) == list(expected)
    assert result.properties_read == {"size"}


@pytest.mark.parametrize(("amount", "value"), [("total", "8"), ("allocatable", "7"), ("available", "0.5")])
def test_resource_properties_read_the_usage(amount, value):
    usage = {"capacity": {"cpu": 8}, "allocatable": {"cpu": "7"}, "available": {"cpu": "500m"}}
    policy = affinity([having(f"resources.kubernetes-fleet.io/{amount}-cpu", "Eq", value)])
    assert picked(scheduled(policy, [cluster("a", resourceUsage=usage), cluster("b")])) == ["a"]


@pytest.mark.parametrize(
    ("operator", "values", "expected"),
    [("In", ["x", "z"], "a"), ("NotIn", ["x"], "bc"), ("Exists", [], "ab"), ("DoesNotExist", [], "c")],
)
def test_label_expressions(operator, values, expected):
    term = {"labelSelector": {"matchExpressions": [{"key": "k", "operator": operator, "values": values}]}}
    clusters = [cluster("a", {"k": "x"}), cluster("b", {"k": ""}), cluster("c")]
    assert picked(scheduled(affinity([term]), clusters)) == list(expected)


def test_terms_are_alternatives_and_their_parts_are_not():
    clusters = [cluster("a", {"env": "prod"}, {"n": "1"}), cluster("b", {"env": "prod"}, {"n": "5"})]
    clusters += [cluster("c", {"env": "dev"}), cluster("d", {}, {"n": "5"})]
    policy = affinity([labelled(env="prod") | having("n", "Gt", "2"), labelled(env="dev")])
    assert picked(scheduled(policy, clusters)) == ["b", "c"]


def test_the_first_refusal_is_the_reason():
    taints = [{"key": "gpu", "value": "yes"}, {"key": "later"}]
    clusters = [
        cluster("a", {}, taints=taints, agentStatus=[], conditions=COLLECTED),
        cluster("b", {"env": "prod"}, taints=taints, agentStatus=[], conditions=COLLECTED),
        cluster("c", {"env": "prod"}, taints=taints, conditions=COLLECTED),
        cluster("d", {"env": "prod"}, taints=taints, conditions=COLLECTED, namespaces={"other": "work"}),
        cluster("e", {"env": "prod"}, taints=taints, conditions=COLLECTED, namespaces={"team": "work"}),
    ]
    assert reasons(scheduled(affinity([labelled(env="prod")]), clusters, namespace="team")) == {
        "a": "cluster does not match with any of the required cluster affinity terms",
        "b": "cluster is not connected to the fleet: member agent not online yet",
        "c": "cluster has no namespace information available",
        "d": "target namespace does not exist on cluster",
        "e": "taint &{Key:gpu Value:yes Effect:NoSchedule} cannot be tolerated",
    }


@pytest.mark.parametrize(
    ("namespace", "version", "expected"), [("team", None, "b"), ("", None, "ab"), ("team", "v0.2.2", "ab")]
)
def test_namespace_affinity_needs_a_namespaced_placement_and_a_reporting_cluster(namespace, version, expected):
    clusters = [cluster("a", conditions=COLLECTED), cluster("b")]
    assert picked(scheduled(None, clusters, version=version, namespace=namespace)) == list(expected)


@pytest.mark.parametrize(
    ("toleration", "tolerates"),
    [
        ({"operator": "Exists"}, True),
        ({"operator": "Exists", "key": "gpu", "effect": "NoSchedule"}, True),
        ({"operator": "Exists", "key": "ssd"}, False),
        ({"operator": "Exists", "effect": "NoExecute"}, False),
        ({"operator": "Equal", "key": "gpu", "value": "yes"}, True),
        ({"operator": "Equal", "key": "gpu"}, False),
    ],
)
def test_toleration(toleration, tolerates):
    result = scheduled({"tolerations": [toleration]}, [cluster("a", taints=[{"key": "gpu", "value": "yes"}])])
    assert bool(picked(result)) is tolerates


@pytest.mark.parametrize(
    ("term", "code"),
    [
        (having("version", "Gt", "1"), "scheduler-property-unreadable"),
        (having("resources.kubernetes-fleet.io/total-ephemeral-storage", "Gt", "1"), "scheduler-property-unreadable"),
        (having("n", "Gt", "1", "2"), "scheduler-policy-invalid"),
        (having("n", "Gt", "many"), "scheduler-policy-invalid"),
        (labelled(env="not valid"), "scheduler-policy-invalid"),
    ],
)
def test_an_error_even_on_an_ineligible_cluster_aborts_the_cycle(term, code):
    clusters = [cluster("a", properties={"n": "3", "version": "2"})]
    clusters += [cluster("b", properties={"version": "v1.34.1"}, agentStatus=[])]
    result = scheduled(affinity([term]), clusters, [binding("a", index=0), binding("gone")])
    assert (result.fault.code, str(result.fault.culprit)) == (code, "ClusterResourcePlacement/shop")
    assert code in CODES
    assert result.fault.path[:3] == ("spec", "policy", "affinity")
    assert result.snapshot.status.conditions == ()
    assert states(result) == {"a": "Bound", "gone": "Unscheduled"}


def test_a_bad_value_does_no_harm_until_a_term_reaches_it():
    clusters = [cluster("a", {"env": "dev"}, {"n": "bad"}), cluster("b", {"env": "prod"}, {"n": "3"})]
    assert picked(scheduled(affinity([labelled(env="prod") | having("n", "Gt", "1")]), clusters)) == ["b"]
    assert picked(scheduled(affinity([labelled(env="dev"), having("n", "Gt", "1")]), clusters)) == ["a", "b"]
