"""Planning only what a change can reach gives the same review as planning everything."""

import json

import jsonschema
import pytest
import yaml

from reconciler.model.shipped_files import SCHEMAS
from reconciler.operations.review import sides
from tests.operations.review.branches import CONFIG, ONLY_PROD, RELABEL, a_run
from tests.support import gitrepos
from tests.support.cli import run_json
from tests.support.recordings import Case

FAMILIES = {"shop": "04-prod-unavailable", "cart": "07-succeeded", "till": "07-succeeded"}
CART, WORKLOADS = "manifests/cart/placements.yaml", "manifests/cart/workloads.yaml"
ALSO_TILL = "    name: cart\n  - {group: '', version: v1, kind: Namespace, name: till}\n  policy:"


@pytest.fixture(scope="module")
def fleet():
    """Three copies of one application, of which shop has a run in flight."""
    files, items = {"reconciler.yaml": CONFIG}, {}
    for name, step in FAMILIES.items():
        case = Case(f"lifecycle/{step}")
        for item in json.loads(json.dumps(case.items()).replace("shop", name).replace("rings", f"{name}-rings")):
            items[item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"]] = item
        for path, data in case.files.items():
            if path.startswith("manifests/"):
                text = data.decode().replace("shop", name).replace("rings", f"{name}-rings")
                files[path.replace("/", f"/{name}/")] = text
    return files | {"hub/export.json": json.dumps({"apiVersion": "v1", "kind": "List", "items": list(items.values())})}


def an_override_for(placement):
    selector = {"group": "", "version": "v1", "kind": "Namespace", "name": placement}
    patch = {"op": "add", "path": "/metadata/labels/team", "value": "a"}
    rule = {"clusterSelector": {"clusterSelectorTerms": []}, "jsonPatchOverrides": [patch]}
    head = {"apiVersion": "placement.kubernetes-fleet.io/v1beta1", "kind": "ClusterResourceOverride"}
    spec = {"clusterResourceSelectors": [selector], "policy": {"overrideRules": [rule]}}
    return yaml.safe_dump(head | {"metadata": {"name": "team"}, "spec": spec})


@pytest.mark.parametrize(
    ("edits", "planned"),
    [
        pytest.param({WORKLOADS: ("web:1.0", "web:1.1")}, "cart shop", id="workload"),
        pytest.param({WORKLOADS: None}, "cart shop", id="namespace-deleted"),
        pytest.param({CART: ("value: 6", "value: 7")}, "cart shop", id="override"),
        pytest.param({CART: ("PickAll", "PickAll" + ONLY_PROD)}, "cart shop", id="policy"),
        pytest.param({CART: ("    name: cart\n  policy:", ALSO_TILL)}, "cart shop till", id="selects-another"),
        pytest.param(
            {CART: ("    name: cart\n  policy:", "    labelSelector: {}\n  policy:")}, "cart shop till", id="by-label"
        ),
        pytest.param(
            {CART: ("resourceSelectors:\n  - group: ''", "resourceSelectors:\n  - 1\n  - group: ''")},
            "cart shop",
            id="malformed",
        ),
        pytest.param({CART: None}, "shop", id="placement-deleted"),
        pytest.param({"manifests/x.yaml": a_run("next", "cart-rings", "till")}, "shop till", id="new-run"),
        pytest.param({"manifests/x.yaml": an_override_for("till")}, "shop till", id="cluster-override"),
        pytest.param({CART: ("env: canary", "env: qa")}, "cart shop", id="strategy"),
        pytest.param(RELABEL, "cart shop till", id="cluster"),
    ],
)
def test_the_same_review(fleet, tmp_path, monkeypatch, edits, planned):
    gitrepos.init(tmp_path, fleet)
    gitrepos.commit(tmp_path, {p: fleet[p].replace(*e) if isinstance(e, tuple) else e for p, e in edits.items()})
    _, whole = run_json("plan", "--repo", tmp_path, "--base", "HEAD~")
    monkeypatch.setattr(sides, "PLANNED_WHOLE", 0)
    _, narrow = run_json("plan", "--repo", tmp_path, "--base", "HEAD~")

    assert whole["hasChanges"]
    for field in ("verdict", "findings", "changes", "shipments", "removed", "inheritedFindings", "resolvedFindings"):
        assert narrow[field] == whole[field]
    assert [each["name"] for each in narrow["placements"]] == planned.split()
    jsonschema.validate(whole, json.loads((SCHEMAS / "plan.schema.json").read_text()))
