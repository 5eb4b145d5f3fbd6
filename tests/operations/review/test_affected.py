"""Planning only what a change can reach gives the same review as planning everything."""

import json
import random

import jsonschema
import pytest
import yaml

from reconciler.analysis.review import other_versions
from reconciler.model.shipped_files import SCHEMAS
from reconciler.operations.review import sides
from tests.operations.review.branches import CONFIG, ONLY_PROD, RELABEL, a_run
from tests.support import gitrepos
from tests.support.cli import run_json
from tests.support.recordings import Case

FAMILIES = {"shop": "04-prod-unavailable", "cart": "07-succeeded", "till": "07-succeeded"}
STEPS = ("03-awaiting-approval", "06-stopped", "07-succeeded", "07-succeeded", "10-second-succeeded")
CART, WORKLOADS = "manifests/cart/placements.yaml", "manifests/cart/workloads.yaml"
ALSO_TILL = "    name: cart\n  - {group: '', version: v1, kind: Namespace, name: till}\n  policy:"


def fleet_of(families):
    """Copies of one application, each at a step of its recorded rollout."""
    files, items = {"reconciler.yaml": CONFIG}, {}
    for name, step in families.items():
        case = Case(f"lifecycle/{step}")
        for item in json.loads(json.dumps(case.items()).replace("shop", name).replace("rings", f"{name}-rings")):
            items[item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"]] = item
        for path, data in case.files.items():
            if path.startswith("manifests/"):
                text = data.decode().replace("shop", name).replace("rings", f"{name}-rings")
                files[path.replace("/", f"/{name}/")] = text
    return files | {"hub/export.json": json.dumps({"apiVersion": "v1", "kind": "List", "items": list(items.values())})}


@pytest.fixture(scope="module")
def fleet():
    return fleet_of(FAMILIES)


def both_reviews(repo, monkeypatch, files, edited):
    """The review of the whole fleet, and the narrowed one."""
    gitrepos.init(repo, files)
    gitrepos.commit(repo, edited)
    _, whole = run_json("plan", "--repo", repo, "--base", "HEAD~")
    monkeypatch.setattr(sides, "PLANNED_WHOLE", 0)
    monkeypatch.setattr(other_versions, "PLANNED_WHOLE", 0)
    return whole, run_json("plan", "--repo", repo, "--base", "HEAD~")[1]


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
    edited = {path: fleet[path].replace(*edit) if isinstance(edit, tuple) else edit for path, edit in edits.items()}
    whole, narrow = both_reviews(tmp_path, monkeypatch, fleet, edited)

    assert whole["hasChanges"]
    for field in ("verdict", "findings", "changes", "shipments", "removed", "inheritedFindings", "resolvedFindings"):
        assert narrow[field] == whole[field]
    assert [each["name"] for each in narrow["placements"]] == planned.split()
    jsonschema.validate(whole, json.loads((SCHEMAS / "plan.schema.json").read_text()))


def random_edit(chance, names):
    """A file, with its new text or a replacement in it."""
    name, other = chance.sample(names, 2)
    placements, workloads, runs = (f"manifests/{name}/{file}.yaml" for file in ("placements", "workloads", "runs"))
    selector = f"    name: {name}\n  policy:"
    return chance.choice(
        [
            (workloads, ("replicas: ", "replicas: 1")),
            (placements, ("value: 6", "value: 7")),
            (placements, ("PickAll", "PickAll" + ONLY_PROD)),
            (placements, ("type: External", "type: RollingUpdate")),
            (placements, ("env: canary", "env: qa")),
            (placements, ("type: Approval", "{type: TimedWait, waitTime: 1m}")),
            (placements, (selector, ALSO_TILL.replace("cart", name).replace("till", other))),
            (placements, (selector, f"    name: {other}\n  policy:")),
            (runs, ("state: Run", "state: Stop")),
            (chance.choice([placements, workloads, runs]), None),
            ("manifests/run.yaml", a_run("next", f"{other}-rings", name)),
            ("manifests/override.yaml", an_override_for(name)),
        ]
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_same_review_of_any_change(tmp_path, monkeypatch, seed):
    chance, names = random.Random(seed), ["shop", "cart", "till", "desk"]
    files = fleet_of({name: chance.choice(STEPS) for name in names})
    edits = dict(random_edit(chance, names) for _ in range(chance.randint(1, 3)))
    edited = {path: files[path].replace(*edit) if isinstance(edit, tuple) else edit for path, edit in edits.items()}
    whole, narrow = both_reviews(tmp_path, monkeypatch, files, {"README.md": "A change.", **edited})

    for field in ("verdict", "findings", "changes", "shipments", "removed", "resolvedFindings"):
        assert narrow[field] == whole[field]
    # The faults of what the change cannot reach are left to `plan` without a base.
    assert all(found in whole["inheritedFindings"] for found in narrow["inheritedFindings"])
