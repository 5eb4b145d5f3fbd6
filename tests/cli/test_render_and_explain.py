"""`render` and `explain` as a user calls them."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from reconciler.api.meta import to_wire
from tests.planner.overrides.builders import NAMESPACE, PLACEMENT_API, SETTINGS, envelope, override, resource, rule
from tests.planner.scheduler.builders import affinity, cluster, having, labelled, pick_n, sorted_by, spread_over
from tests.support import ROOT
from tests.support.cli import run, run_json
from tests.support.recordings import Case, cases

SCHEMA = json.loads((ROOT / "schemas" / "explanation.schema.json").read_text())
CLUSTERS = [
    cluster("canary", {"env": "canary", "order": "1"}),
    cluster("eu", {"env": "prod", "order": "2", "zone": "z1"}),
    cluster("us", {"env": "prod", "order": "1"}),
    cluster("lab", {"env": "lab"}, taints=[{"key": "gpu"}]),
]
STAGES = [
    {"name": "canary", **labelled(env="canary"), "afterStageTasks": [{"type": "Approval"}]},
    {"name": "prod", **labelled(env="prod"), "sortingLabelKey": "order"},
]


def fleet_object(kind, name, namespace="", **spec):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": PLACEMENT_API, "kind": kind, "metadata": metadata, "spec": spec}


def override_manifest(name, target, *rules, **spec):
    snapshot = override(name, target, *rules, **spec)
    return fleet_object(snapshot.key.kind.removesuffix("Snapshot"), name, snapshot.ref.namespace) | {
        "spec": to_wire(snapshot.spec.override_spec)
    }


def write(repo, documents, clusters):
    members = [
        {"apiVersion": "cluster.kubernetes-fleet.io/v1beta1", "kind": "MemberCluster", **to_wire(each)}
        for each in clusters
    ]
    for folder in ("hub", "manifests"):
        (repo / folder).mkdir()
    (repo / "hub/export.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": members}))
    (repo / "manifests/all.yaml").write_text(yaml.safe_dump_all(json.loads(json.dumps(documents))))
    (repo / "reconciler.yaml").write_text("applyOrder: gated\n")


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Makes the current folder a repository with a new placement, shop, and its new run, v1."""
    monkeypatch.chdir(tmp_path)

    def make(*more, policy=None, clusters=CLUSTERS, stages=STAGES, workloads=(NAMESPACE, SETTINGS)):
        selectors = [{"group": "", "version": "v1", "kind": "Namespace", "name": "shop"}]
        spec = {"resourceSelectors": selectors, "policy": policy or {}, "strategy": {"type": "External"}}
        documents = [
            fleet_object("ClusterResourcePlacement", "shop", **spec),
            fleet_object("ClusterStagedUpdateStrategy", "rings", stages=stages),
            fleet_object("ClusterStagedUpdateRun", "v1", placementName="shop", stagedRolloutStrategyName="rings"),
        ]
        write(tmp_path, [*workloads, *documents, *more], clusters)

    return make


def explained(name, run_name="v1", *options):
    code, document = run_json("explain", run_name, "--cluster", name, *options)
    assert code == 0
    jsonschema.validate(document, SCHEMA)
    return document


def by_name(items):
    return {(each["kind"], each["metadata"]["name"]): each for each in items}


@pytest.mark.parametrize("case", cases("render/"), ids=str)
def test_each_cluster_gets_what_a_real_hub_sent(case, tmp_path):
    recorded, environment = case.expected["rendered"], {"RECONCILER_HUB_VERSION": case.hub_version}
    name, received = max(recorded["clusters"].items())
    result = run("render", recorded["run"], "--cluster", name, "--repo", case.write(tmp_path), env=environment)
    assert by_name(yaml.safe_load(result.stdout)["items"]) == by_name(received)


def test_yaml_and_json_are_the_same_list(shop):
    shop(
        override_manifest("o", SETTINGS, rule(("add", "/data/on", "no"), ("add", "/data/at", "${MEMBER-CLUSTER-NAME}")))
    )
    result = run("render", "v1", "--cluster", "eu")
    assert (result.exit_code, result.stderr) == (0, "")
    listing = yaml.safe_load(result.stdout)
    assert (0, listing) == run_json("render", "ClusterStagedUpdateRun/v1", env={"RECONCILER_CLUSTER": "eu"})
    assert (listing["kind"], listing["items"][1]["data"]) == ("List", {"mode": "base", "on": "no", "at": "eu"})


def test_secret_values_reach_no_output(shop):
    secret = resource("Secret", "login", stringData={"pin": "424242"})
    wrapped = envelope(resource("Secret", "inner", stringData={"pin": "424242"}))
    patch = rule(("add", "/data/token", "NDI0MjQy"), env="prod")
    broken = rule(("replace", "/data/absent", "NDI0MjQy"), env="canary")
    shop(secret, wrapped, override_manifest("o", secret, patch, broken))
    for command, formats in (("render", ("yaml", "json")), ("explain", ("text", "json"))):
        for arguments in (("--cluster", name, "-o", each) for name in ("eu", "canary") for each in formats):
            shown = run(command, "v1", *arguments).output
            assert "login" in shown
            assert "424242" not in shown
            assert "NDI0MjQy" not in shown
    items = by_name(run_json("render", "v1", "--cluster", "eu")[1]["items"])
    assert items["Secret", "login"]["data"] == {"pin": "(masked)", "token": "(masked)"}


def test_a_patch_that_fails_on_one_cluster_points_at_its_line(shop):
    shop(override_manifest("o", SETTINGS, rule(("add", "/data/zone", "${MEMBER-CLUSTER-LABEL-KEY-zone}"), env="prod")))
    assert run("render", "v1", "--cluster", "eu").exit_code == 0
    result = run("render", "v1", "--cluster", "us")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "the cluster has no label zone" in result.stderr
    (finding,) = explained("us")["findings"]
    assert finding["code"] == "override-label-missing"
    assert "LABEL-KEY-zone" in Path(finding["file"]).read_text().splitlines()[finding["line"] - 1]


def test_a_patch_may_replace_a_field_that_only_the_server_wrote(tmp_path):
    repo = Case("render/before-merge").write(tmp_path)
    web = resource("Deployment", "web", api="apps/v1")
    patches = rule(("replace", "/spec/template/spec/containers/0/imagePullPolicy", "Never"))
    new_run = fleet_object("ClusterStagedUpdateRun", "v2", placementName="shop", stagedRolloutStrategyName="all")
    (repo / "manifests/more.json").write_text(json.dumps(override_manifest("pull", web, patches)))
    (repo / "manifests/runs.yaml").write_text(json.dumps(new_run))
    delays = "resourceChangesCollectionDuration: 0s\nresourceSnapshotCreationMinimumInterval: 0s\n"
    (repo / "reconciler.yaml").write_text(delays)
    workloads = repo / "manifests/workloads.yaml"
    workloads.write_text(workloads.read_text().replace("web:1.0", "web:1.1"))
    _, listing = run_json("render", "v2", "--cluster", "prod-eu", "--repo", repo)
    (container,) = by_name(listing["items"])["Deployment", "web"]["spec"]["template"]["spec"]["containers"]
    assert (container["image"], container["imagePullPolicy"]) == ("example.com/web:1.1", "Never")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("render", "v11", "--cluster", "eu"), "Did you mean v1?"),
        (("explain", "v1", "--cluster", "canery"), "Did you mean canary?"),
        (("explain", "v1", "--cluster", "x"), "Choose from 4 clusters: canary, eu, lab, us."),
        (("explain", "bad", "--cluster", "eu"), "the hub would refuse run bad"),
        (("render", "v1", "--cluster", "lab"), "run v1 does not update lab: the placement has not picked it (taint"),
    ],
)
def test_a_wrong_name_is_a_usage_error(shop, arguments, words):
    shop(fleet_object("ClusterStagedUpdateRun", "bad"))
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_without_an_export_or_without_workloads_nothing_is_made_up(shop):
    shop(workloads=())
    result = run("render", "v1", "--cluster", "eu")
    assert (result.exit_code, result.stdout) == (3, "")
    assert "will ship is unknown" in result.stderr
    Path("hub/export.json").unlink()
    result = run("explain", "v1", "--cluster", "eu")
    assert result.exit_code == 3
    assert "reconciler export" in result.stderr


def test_explain_gives_stage_position_and_overrides(shop):
    others = [resource("ConfigMap", name, data={}) for name in ("early", "foreign")]
    shop(
        *others,
        override_manifest("tag", NAMESPACE, rule(("add", "/metadata/labels/a", "b"))),
        override_manifest("mode", SETTINGS, rule(("remove", "/data"), env="lab"), rule(("remove", "/data/mode"))),
        override_manifest("early", others[0], rule(("remove", "/data"), env="canary")),
        override_manifest("foreign", others[1], rule(("remove", "/data")), placement={"name": "billing"}),
    )
    document = explained("eu")
    assert [document["stage"][key] for key in ("name", "number", "position", "state")] == ["prod", 2, 2, "pending"]
    assert [(each["snapshot"], len(each["resources"])) for each in document["overrides"]] == [
        ("tag-0", 4),
        ("mode-0", 1),
    ]
    assert document["overrides"][1]["rules"] == [
        {"number": 2, "type": "JSONPatch", "patches": [{"op": "remove", "path": "/data/mode"}]}
    ]
    assert {each["name"]: each["reason"] for each in document["missedOverrides"]} == {
        "early": "none of its rules matches the cluster's labels",
        "foreign": "it is for placement billing",
    }
    text = run("explain", "v1", "--cluster", "eu").stdout
    assert "prod (stage 2 of 2), position 2 of 2 by label order" in text
    assert "rule 2: remove /data/mode" in text


def test_explain_has_a_reason_for_clusters_beyond_the_hubs_twenty(shop):
    clusters = [cluster(f"c{n:02}", {"env": "canary", "zone": f"z{n % 2}"}, {"nodes": str(n)}) for n in range(31)]
    wanted = affinity([labelled(env="canary") | having("nodes", "Ge", "1")], [sorted_by("nodes", "Descending", 30)])
    shop(policy=pick_n(2, spread_over("zone", mode="ScheduleAnyway"), **wanted), clusters=clusters)
    assert explained("c30")["scheduling"]["scores"] == {"affinity": 30, "topologySpread": -1}
    assert explained("c27")["scheduling"]["reason"] == "it does not score high enough"
    last = explained("c02")["scheduling"]
    assert (last["picked"], last["scores"]["affinity"]) == (False, 2)
    assert "the weakest pick, c30, had affinity 30 and topology spread -1" in last["details"]
    assert explained("c00")["scheduling"]["details"] == ["required term 1 needs nodes Ge 1, and the cluster reports 0"]


def test_explain_helps_with_a_run_that_cannot_initialize(shop):
    shop(stages=[*STAGES, {"name": "all", "labelSelector": {}}])
    document = explained("eu")
    assert (document["scheduling"]["picked"], document["stage"]) == (True, None)
    assert document["matchingStages"] == ["prod", "all"]
    result = run("render", "v1", "--cluster", "eu")
    assert (result.exit_code, result.stdout) == (1, "")
    assert document["run"]["cause"] in result.stderr


def test_explain_says_that_a_relabelled_cluster_stays(tmp_path):
    repo = Case("whatif/relabelled-out").write(tmp_path)
    choice = explained("prod-eu", "by-hand", "--repo", repo)["scheduling"]
    assert choice["picked"]
    assert "not judged again" in choice["details"][0]
    assert choice["details"][1] == "required term 1 needs label region=eu, and the cluster has region=us"


def test_a_cluster_in_the_delete_stage_gets_an_empty_list(tmp_path):
    repo = Case("render/overrides").write(tmp_path)
    manifests = repo / "manifests/placements.yaml"
    only_us = json.dumps(affinity([labelled(region="us")])["affinity"])
    manifests.write_text(manifests.read_text().replace("PickAll", f"PickAll\n    affinity: {only_us}"))
    new_run = fleet_object("ClusterStagedUpdateRun", "v3", placementName="shop", stagedRolloutStrategyName="rings")
    (repo / "manifests/runs.yaml").write_text(json.dumps(new_run))
    document = explained("prod-eu", "v3", "--repo", repo)
    assert (document["emptied"], document["scheduling"]["bindingState"]) == (True, "Unscheduled")
    result = run("render", "v3", "--cluster", "prod-eu", "--repo", repo)
    assert (result.exit_code, yaml.safe_load(result.stdout)["items"]) == (0, [])
    assert "removes the placement's resources" in result.stderr


def test_an_initialized_run_says_that_it_lacks_later_edits(tmp_path):
    repo = Case("render/overrides").write(tmp_path)
    arguments = ("render", "v2", "--cluster", "prod-eu", "--repo", repo)
    before = run(*arguments)
    for name, old, new in (("workloads", "web:1.0", "web:9"), ("placements", "/data/kept", "/data/other")):
        file = repo / f"manifests/{name}.yaml"
        file.write_text(file.read_text().replace(old, new))
    after = run(*arguments)
    assert (after.stdout, before.stderr) == (before.stdout, "")
    assert "differs from the workloads in git" in after.stderr
    assert "lacks changes to ResourceOverride/shop/region" in after.stderr


def test_a_namespaced_run_loses_its_namespaced_override(tmp_path):
    selectors = [{"group": "", "version": "v1", "kind": "ConfigMap", "name": "settings"}]
    documents = [
        NAMESPACE,
        SETTINGS,
        fleet_object("ResourcePlacement", "web", "shop", resourceSelectors=selectors, strategy={"type": "External"}),
        fleet_object("StagedUpdateStrategy", "rings", "shop", stages=STAGES),
        fleet_object("StagedUpdateRun", "v1", "shop", placementName="web", stagedRolloutStrategyName="rings"),
        override_manifest("o", SETTINGS, rule(("remove", "/data")), placement={"name": "web", "scope": "Namespaced"}),
    ]
    write(tmp_path, documents, CLUSTERS)
    document = explained("eu", "v1", "--repo", tmp_path)
    assert document == explained("eu", "shop/v1", "--repo", tmp_path)
    assert document["overrides"] == []
    assert "KubeFleet drops" in document["missedOverrides"][0]["reason"]


def test_a_name_in_two_namespaces_needs_its_namespace(tmp_path):
    result = run("explain", "v1", "--cluster", "prod-eu", "--repo", Case("whatif/namespaced").write(tmp_path))
    assert result.exit_code == 2
    assert "team-a/v1, team-b/v1" in result.stderr
