import pytest

from reconciler.api.hub import Hub
from reconciler.api.scopes import Scopes
from reconciler.api.versions import rules_for
from reconciler.model.findings import HubFault
from reconciler.planner.overrides.picking import OverridePicker, read_group
from tests.planner.overrides.builders import (
    CLUSTERS,
    NAMESPACE,
    ROLE,
    SETTINGS,
    envelope,
    override,
    resource,
    resource_snapshot,
    rule,
)

BAD_TERM = {"labelSelector": {"matchExpressions": [{"key": "env", "operator": "In"}]}}


def picks(resources, *overrides, key="shop", on="eu", version=None):
    picker = OverridePicker(Hub.of([*CLUSTERS, *overrides]), Scopes(), rules_for(version))
    return [str(ref) for ref in picker.pick(picker.candidates(key, resources), on).refs()]


def with_terms(*terms):
    return override("o", SETTINGS, {"clusterSelector": {"clusterSelectorTerms": terms}})


def test_a_group_is_its_master_and_the_parts_of_that_index():
    master = resource_snapshot(NAMESPACE, parts="3")
    others = [resource_snapshot(ROLE, part=10), resource_snapshot(SETTINGS, part=2), resource_snapshot(index=1, part=0)]
    assert read_group(master, [master, *others]) == (NAMESPACE, SETTINGS, ROLE)


@pytest.mark.parametrize(
    ("master", "code"),
    [
        *((resource_snapshot(parts=text), "snapshot-count-invalid") for text in ("", "0", "two")),
        (resource_snapshot(parts="2"), "snapshot-group-incomplete"),
        (resource_snapshot({"apiVersion": "v1"}), "snapshot-resource-unreadable"),
    ],
)
def test_a_damaged_group(master, code):
    with pytest.raises(HubFault) as caught:
        read_group(master, [master])
    assert caught.value.code == code


@pytest.mark.parametrize(
    ("target", "placement", "keys"),
    [
        (SETTINGS, None, ["web", "shop/web", "other"]),
        (SETTINGS, {"name": "web", "scope": "Cluster"}, ["web"]),
        (SETTINGS, {"name": "web", "scope": "Namespaced"}, ["shop/web"]),
        (NAMESPACE, {"name": "web"}, ["web"]),
    ],
)
def test_an_override_is_for_the_placement_it_names(target, placement, keys):
    named = override("o", target, rule(), placement=placement)
    assert [key for key in ("web", "shop/web", "other") if picks([SETTINGS], named, key=key)] == keys


@pytest.mark.parametrize(
    ("placed", "target", "reaches"),
    [
        pytest.param(SETTINGS, NAMESPACE, True, id="namespace-that-is-not-placed"),
        pytest.param(ROLE, ROLE, True, id="cluster-scoped"),
        pytest.param(ROLE, {**ROLE, "apiVersion": "rbac.authorization.k8s.io/v1beta1"}, False, id="other-version"),
        pytest.param(SETTINGS, resource("configmap", "settings"), False, id="other-case"),
        pytest.param(SETTINGS, resource("ConfigMap", "settings", "other"), False, id="other-namespace"),
        pytest.param(resource("Widget", "w", api="example.com/v1"), NAMESPACE, True, id="custom-kind"),
    ],
)
def test_selectors_are_exact(placed, target, reaches):
    assert bool(picks([placed], override("o", target, rule()))) is reaches


@pytest.mark.parametrize(("version", "expected"), [(None, ["ns-0", "role-0", "shop/inner-0"]), ("v0.3.1", None)])
def test_selectors_reach_into_envelopes_only_on_the_latest_hub(version, expected):
    placed = [envelope(SETTINGS, "unreadable", {"kind": "X", "metadata": 3}), envelope(ROLE, namespace="")]
    targets = {"inner": SETTINGS, "outer": placed[0], "ns": NAMESPACE, "role": ROLE}
    overrides = [override(name, target, rule()) for name, target in targets.items()]
    assert picks(placed, *overrides, version=version) == (expected or ["ns-0", "shop/outer-0"])


@pytest.mark.parametrize(
    ("snapshot", "matches"),
    [
        pytest.param(override("o", SETTINGS, {}), False, id="no-cluster-selector"),
        pytest.param(with_terms(), True, id="no-terms"),
        pytest.param(with_terms({}), False, id="term-without-selector"),
        pytest.param(with_terms({"labelSelector": {}}, BAD_TERM), True, id="match-before-a-bad-term"),
        pytest.param(override("o", SETTINGS, rule(env="dev"), rule(env="prod")), True, id="second-rule"),
        pytest.param(override("o", SETTINGS, rule(), latest=False), False, id="not-the-latest"),
    ],
)
def test_cluster_selector(snapshot, matches):
    assert bool(picks([SETTINGS], snapshot)) is matches


@pytest.mark.parametrize(("index", "expected"), [(0, ["a-0", "a-1-0"]), (2, ["a-1-0", "a-2"])])
def test_the_order_is_that_of_snapshot_names(index, expected):
    assert picks([ROLE], override("a", ROLE, rule(), index=index), override("a-1", ROLE, rule())) == expected


@pytest.mark.parametrize(
    ("snapshot", "on", "code"),
    [
        (with_terms(), "gone", "override-cluster-missing"),
        (override("o", SETTINGS, policy=None), "eu", "override-policy-missing"),
        (with_terms(BAD_TERM, {"labelSelector": {}}), "eu", "override-selector-invalid"),
    ],
)
def test_failure(snapshot, on, code):
    with pytest.raises(HubFault) as caught:
        picks([SETTINGS], snapshot, on=on)
    assert caught.value.code == code
    assert picks([ROLE], snapshot, on=on) == []
