"""What clusters receive, and when."""

from base64 import b64encode

import pytest

from reconciler.analysis.review.diffs import object_diffs
from reconciler.analysis.review.shipments import unreleased
from reconciler.cli.planning import OUTPUTS
from reconciler.model.members import Carried
from reconciler.workspace import Workspace
from tests.operations.review.branches import ONLY_PROD, PLACEMENTS, RUNS, WORKLOADS, Branch, a_run
from tests.support.cli import run, run_json

PROD, OTHERS = ["prod-ap", "prod-eu", "prod-us"], ["canary-eu", "canary-us", "staging-1"]


def edits(group):
    lines = (line for each in group["objects"] for line in each["diff"].split("\n"))
    return [line[0] + line[1:].strip() for line in lines if line[0] != " "]


def test_an_image_changes_alike_everywhere_though_an_override_tells_clusters_apart(settled):
    settled.edit(WORKLOADS, "web:1.0", "web:1.1")
    _, plan = settled.json()
    assert plan["verdict"] == "shop changes, and nothing ships until a run is added"
    ((group,),) = (each["groups"] for each in plan["shipments"])
    assert group["clusters"] == sorted(PROD + OTHERS)
    assert edits(group) == ["-image: example.com/web:1.0", "+image: example.com/web:1.1"]
    assert "- name: web" in group["objects"][0]["diff"]


@pytest.mark.parametrize(
    ("path", "old", "new", "clusters"),
    [
        pytest.param(PLACEMENTS, "value: 6", "value: 8", PROD, id="the-override"),
        pytest.param(WORKLOADS, "replicas: 2", "replicas: 8", OTHERS, id="under-the-override"),
    ],
)
def test_only_clusters_whose_rendering_changes_are_shown(settled, path, old, new, clusters):
    settled.edit(path, old, new)
    for plan in (settled.json()[1], run_json("plan", "--repo", settled.repo)[1]):
        ((group,),) = (each["groups"] for each in plan["shipments"])
        assert (group["clusters"], edits(group)[1]) == (clusters, "+replicas: 8")


def test_a_run_ships_what_the_base_had_waiting(settled):
    settled.on_main(settled.edited(WORKLOADS, "web:1.0", "web:1.1"))
    assert settled.json()[1]["shipments"] == []
    settled.commit({"manifests/next.yaml": a_run("shop-1-1")})
    (shipment,) = settled.json()[1]["shipments"]
    assert (shipment["when"], shipment["run"]["name"]) == ("by-run", "shop-1-1")
    assert edits(shipment["groups"][0])[1] == "+image: example.com/web:1.1"


def test_starting_a_run_shows_what_it_ships(tmp_path):
    branch = Branch(tmp_path, "lifecycle/08-second-initialized")
    branch.commit({RUNS: branch.read(RUNS) + "  state: Run\n"})
    _, plan = branch.json()
    assert [each["when"] for each in plan["shipments"]] == ["by-run"]
    assert plan["verdict"].startswith("prod-ap loses Namespace/shop and 2 more objects; merging starts shop-1-1")


def test_a_rolling_update_ships_on_merge(tmp_path):
    branch = Branch(tmp_path, "status/rolling-update")
    branch.edit(WORKLOADS, "'1.0'", "'1.1'")
    assert branch.json()[1]["verdict"] == "shop changes, and ships on merge, without stages"


def test_a_rolling_update_empties_the_clusters_that_it_loses(tmp_path):
    branch = Branch(tmp_path, "status/rolling-update")
    branch.edit(PLACEMENTS, "  strategy:\n", f"  policy:\n    placementType: PickAll{ONLY_PROD}\n  strategy:\n")
    _, plan = branch.json()
    assert plan["changes"]["placements"][0]["emptied"] == OTHERS
    assert plan["verdict"].startswith(
        "3 clusters lose Namespace/shop and 1 more object; merging removes shop from canary-eu"
    )


def test_a_deleted_workload_is_removed(settled):
    settled.commit({WORKLOADS: settled.read(WORKLOADS).rsplit("---\n", 1)[0]})
    groups = settled.json()[1]["shipments"][0]["groups"]
    assert {(each["kind"], each["change"]) for group in groups for each in group["objects"]} == {
        ("Deployment", "removed")
    }


def test_unreleased_has_what_a_run_in_flight_still_ships(tmp_path):
    branch = Branch(tmp_path, "lifecycle/09-second-awaiting-approval")
    (shipment,) = unreleased(Workspace.open(branch.repo).plan())
    assert shipment.when == "by-run"
    assert set(shipment.clusters) <= set(PROD)


def test_nothing_is_unreleased_on_a_settled_hub(settled):
    assert unreleased(Workspace.open(settled.repo).plan()) == ()
    assert run("plan", "--repo", settled.repo, "--detailed-exitcode").exit_code == 0


@pytest.mark.parametrize("masked", [False, True], ids=["kubectl-export", "masked-export"])
def test_a_changed_secret_key_is_named_and_its_values_are_nowhere(tmp_path, masked):
    branch = Branch(tmp_path, "status/application")
    if masked:
        assert run("reconcile", "--repo", tmp_path, "--hub", tmp_path / "hub").exit_code == 0
        branch.git("branch", "--force", "main")
        assert "(masked)" in branch.read("hub/placements/shop.json")
    branch.edit(WORKLOADS, "password: planted-424242", "password: rotated-424243\n  user: added-424244")
    (shipment,) = branch.json()[1]["shipments"]
    assert shipment["groups"][0]["objects"][0]["secretKeys"] == ["Secret key password changed", "Secret key user added"]
    values = ("planted-424242", "rotated-424243", "added-424244")
    for output in OUTPUTS:
        result = branch.plan("-o", output)
        assert not any(each in result.output for v in values for each in (v, b64encode(v.encode()).decode()))
    assert "password changed" in branch.plan().stdout
    assert "password changed" in branch.plan("-o", "markdown").stdout


def test_a_secret_in_an_envelope():
    def envelope(pin):
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"pin": pin}}
        return {"apiVersion": "v1", "kind": "ResourceEnvelope", "metadata": {"name": "e"}, "data": {"s.yaml": secret}}

    (diff,) = object_diffs(*([Carried(None, "envelope", envelope(pin))] for pin in (424242, 424243)))
    assert (diff.lines, diff.secret_keys) == ((), ("Secret key s.yaml/pin changed",))


def test_content_that_git_does_not_have_is_never_fine(tmp_path):
    branch = Branch(tmp_path, "status/rolling-update")
    branch.commit({"manifests/cart.yaml": branch.read(PLACEMENTS).split("---\n")[1].replace("shop", "cart")})
    first_line = branch.plan("-o", "markdown").stdout.splitlines()[0]
    assert first_line.startswith("### \u26a0")
    assert "what clusters receive of cart is not fully known" in first_line
