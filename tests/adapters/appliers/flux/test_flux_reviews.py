"""Pull requests in a repository that Flux applies."""

import json
import shutil

import pytest

from tests.adapters.appliers.flux.repos import (
    CONFIG,
    OURS,
    PLACEMENT,
    SHOP,
    SYNC,
    WEB,
    WORKLOADS,
    config_map,
    flux,
    kustomization,
    placement,
    review,
    start,
    sync,
    web,
)
from tests.support.programs import need

VARIABLES, TEAM = "clusters/hub/variables.yaml", "clusters/hub/team.yaml"
BUMP = {WEB: web("2.0")}
FROM_CONFIG_MAP = {"substituteFrom": [{"kind": "ConfigMap", "name": "variables"}]}
FROM_SECRET = {"substituteFrom": [{"kind": "Secret", "name": "variables"}]}
OVERRIDE = """\
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ResourceOverride
metadata: {name: tune, namespace: shop}
spec:
  placement: {name: shop}
  resourceSelectors: [{group: "", version: v1, kind: ConfigMap, name: settings}]
  policy:
    overrideRules:
    - clusterSelector: {clusterSelectorTerms: []}
      jsonPatchOverrides:
      - {op: add, path: /data/cluster, value: "${MEMBER-CLUSTER-NAME}"}
"""
ENCRYPTED = config_map("db", kind="Secret", password="ENC[AES256_GCM,data:Tr7o,type:str]") + "sops: {mac: x}\n"
GENERATED = {
    SHOP: kustomization(path="./shop", sourceRef={"kind": "ExternalArtifact", "name": "apps"})
    + flux(
        "ArtifactGenerator",
        "split",
        sources=[{"alias": "repo", **OURS}],
        artifacts=[{"name": "apps", "copy": [{"from": "@repo/apps/**", "to": "@artifact/"}]}],
    )
}


def team(branch="main", url="https://git.example/team.git", path="./apps/team"):
    source = {"kind": "GitRepository", "name": "team"}
    return flux("GitRepository", "team", url=url, ref={"branch": branch}) + kustomization(
        "team", path, sourceRef=source
    )


def tagged(tag):
    return {SHOP: kustomization(postBuild={"substitute": {"TAG": tag}})}


def variables(kind="ConfigMap", **data):
    return {VARIABLES: config_map("variables", "flux-system", kind, **data)}


def cases(table):
    return [pytest.param(*values, id=name) for name, values in table.items()]


@pytest.fixture
def only_git(tmp_path):
    """A PATH without kustomize, kubectl or helm."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    return {"PATH": str(tmp_path / "bin")}


SHIPS = {
    "path-outside-the-entry-folder": ({}, BUMP),
    "file-outside-the-folder": (
        {
            WEB: None,
            "apps/web.yaml": web(),
            "apps/shop/kustomization.yaml": "resources: [workloads.yaml, placement.yaml, ../web.yaml]",
        },
        {"apps/web.yaml": web("2.0")},
    ),
    "two-levels-in-a-circle": (
        {SHOP: kustomization("apps", "./layer"), "layer/all.yaml": kustomization() + kustomization("up", "layer/../up")}
        | {"up/apps.yaml": kustomization("apps", "./layer")},
        BUMP,
    ),
    "inline-variable": ({WEB: web("${TAG}"), **tagged("1.0")}, tagged("2.0")),
    "variable-from-a-config-map": (
        {WEB: web("${TAG}"), SHOP: kustomization(postBuild=FROM_CONFIG_MAP), **variables(TAG="1.0")},
        variables(TAG="2.0"),
    ),
    "beside-an-unknown-value": (
        {WEB: web(replicas="${N}"), SHOP: kustomization(postBuild=FROM_SECRET)},
        {WEB: web("2.0", "${N}")},
    ),
    "beside-another-repository": ({TEAM: team(path="./apps/shop")}, BUMP),
    "beside-a-broken-source": ({TEAM: kustomization("team", "./nowhere")}, BUMP),
    "repository-named-in-the-settings": (
        {SYNC: sync(url="git@mirror:fleet"), "reconciler.yaml": CONFIG + "repositories: [https://mirror/fleet.git]"},
        BUMP,
    ),
    "resumed": ({SHOP: kustomization(suspend=True), **BUMP}, {SHOP: kustomization()}),
    "artifact-generator": (GENERATED, BUMP),
}


@pytest.mark.parametrize(("base", "change"), cases(SHIPS))
def test_a_new_image_ships_and_needs_no_builder(tmp_path, only_git, base, change):
    result = review(start(tmp_path / "repo", base), change, only_git)
    edited = [line.replace(" ", "") for line in result.diff.splitlines() if line.startswith(("+", "-"))]
    assert (result.findings, edited) == ([], ["-image:example.com/web:1.0", "+image:example.com/web:2.0"])


QUIET = {
    "files-that-nothing-reads": ({TEAM: team(path="./")}, {"src/values.yaml": "a: 2", "README.md": "Hello"}),
    "variable-with-the-hubs-value": (
        {SHOP: kustomization(postBuild={"substitute": {"POLICY": "PickAll"}})},
        {PLACEMENT: placement("${POLICY}")},
    ),
    "left-out-by-sourceignore": ({"apps/.sourceignore": "values.yaml\nnew*"}, {"apps/shop/values.yaml": "a: 1"}),
    "left-out-by-the-repository": (
        {SYNC: sync(ignore="/*\n!/clusters\n!/apps\n/apps/shop/draft.yaml")},
        {"apps/shop/draft.yaml": config_map("draft")},
    ),
    "left-out-by-default": ({}, {"apps/shop/.sops.yaml": "creation_rules: []"}),
    "for-another-cluster": (
        {TEAM: kustomization("team", "./apps/team", kubeConfig={"secretRef": {"name": "team"}})},
        {"apps/team/values.yaml": "a: 1"},
    ),
    "shipped-by-a-placement": (
        {"apps/shop/sync.yaml": kustomization("member", "./member", namespace="shop")},
        {"member/values.yaml": "a: 1"},
    ),
    "same-namespace-twice": (
        {TEAM: kustomization("team", "./apps/team"), "apps/team/.gitkeep": ""},
        {"apps/team/namespace.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"},
    ),
}


@pytest.mark.parametrize(("base", "change"), cases(QUIET))
def test_what_reaches_no_cluster_gets_a_tick(tmp_path, base, change):
    result = review(start(tmp_path / "repo", base), change)
    assert (result.findings, result.diff, result.tick) == ([], "", True)


FINDINGS = {
    "stray-yaml": ({}, {"apps/shop/values.yaml": "replicas: 3"}, "source-failed apps/shop/values.yaml:1"),
    "stray-yaml-in-a-copy": (GENERATED, {"apps/shop/values.yaml": "a: 3"}, "source-failed apps/shop/values.yaml:1"),
    "json": (
        {},
        {"apps/shop/a.json": json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}})},
        "not-in-kustomization apps/shop/a.json:1",
    ),
    "folder-is-gone": ({}, dict.fromkeys((PLACEMENT, WORKLOADS, WEB)), f"source-failed {SHOP}:10"),
    "member-variable": (tagged("1"), {"apps/shop/o.yaml": OVERRIDE}, "source-failed apps/shop/o.yaml:11"),
    "wrong-value-of-a-variable": (
        {PLACEMENT: placement("${TAG}"), **tagged("PickAll")},
        tagged("PickSome"),
        f"refused-value {SHOP}:16",
    ),
    "unquoted-variable": ({}, tagged(2), f"source-failed {SHOP}:15"),
    "unset-variable": (tagged("1"), {WEB: web("1.0${TYPO}")}, f"variable-unset {WEB}:17"),
    "secret-variable-changes": (
        {WEB: web("${TAG}"), SHOP: kustomization(postBuild=FROM_SECRET), **variables("Secret", TAG="1.0")},
        variables("Secret", TAG="2.0"),
        f"value-unknown {VARIABLES}:5",
    ),
    "encrypted-and-not-decrypted": ({}, {"apps/shop/db.yaml": ENCRYPTED}, "source-failed apps/shop/db.yaml:9"),
    "other-repository-edited": ({TEAM: team()}, {TEAM: team("next")}, f"source-not-read {TEAM}:9"),
    "other-repository-dropped": ({TEAM: team()}, {TEAM: None}, f"source-not-read {TEAM}:0"),
    "other-branch": ({}, {SYNC: sync(ref={"branch": "next"})}, f"source-not-read {SYNC}:10"),
    "pinned-to-a-tag": ({SYNC: sync(ref={"tag": "v1"})}, BUMP, f"source-not-read {SYNC}:10"),
    "unknown-url": ({SYNC: sync(url="https://mirror/fleet")}, BUMP, f"source-not-read {SYNC}:9"),
    "oci": (
        {SHOP: kustomization(path="./", sourceRef={"kind": "OCIRepository", "name": "apps"})},
        BUMP,
        f"source-not-read {SHOP}:11",
    ),
    "included-repository": (
        {SYNC: sync(include=[{"repository": {"name": "team"}, "toPath": "apps/shop/team"}])},
        BUMP,
        f"source-not-read {SHOP}:10",
    ),
    "broken-source-edited": (
        {"apps/shop/values.yaml": "replicas: 3"},
        BUMP,
        "source-failed apps/shop/values.yaml:1",
    ),
    "suspended": ({SHOP: kustomization(suspend=True)}, BUMP, f"change-not-applied {WEB}:1"),
    "deleted-while-suspended": (
        {SHOP: kustomization(suspend=True)},
        {PLACEMENT: None},
        f"change-not-applied {PLACEMENT}:0",
    ),
    "ignored": ({}, {WEB: web("2.0", mark="ssa: Ignore")}, f"change-not-applied {WEB}:1"),
    "only-created": ({}, {WEB: web("2.0", mark="ssa: IfNotPresent")}, f"change-not-applied {WEB}:1"),
    "renamed": ({}, {SHOP: kustomization("store")}, f"owner-changed {SHOP}:5"),
    "moved": (
        {TEAM: kustomization("team", "./apps/team"), "apps/team/.gitkeep": ""},
        {PLACEMENT: None, "apps/team/placement.yaml": placement()},
        f"owner-changed {TEAM}:5",
    ),
    "chart-that-nothing-installs": (
        {"reconciler.yaml": "staleAfter: 0s\nhubVersion: latest", "charts/web/Chart.yaml": "name: web"},
        {"charts/web/values.yaml": "tag: 2"},
        "chart-not-rendered charts/web/Chart.yaml:0",
    ),
}


@pytest.mark.parametrize(("base", "change", "finding"), cases(FINDINGS))
def test_what_is_not_applied_or_not_understood_is_a_finding(tmp_path, base, change, finding):
    result = review(start(tmp_path / "repo", base), change)
    assert (set(result.findings), result.diff, result.emptied, result.tick) == ({finding}, "", 0, False)


PRUNING = {
    "placement": ({}, {PLACEMENT: None}, 6),
    "beside-a-broken-source": ({TEAM: kustomization("team", "./nowhere")}, {PLACEMENT: None}, 6),
    "whatever-the-settings-say": ({"reconciler.yaml": CONFIG + "prune: false"}, {PLACEMENT: None}, 6),
    "newly-ignored": ({}, {".sourceignore": "placement.yaml"}, 6),
    "misspelt-resources": ({}, {"apps/shop/kustomization.yaml": "resourcs: [placement.yaml]"}, 6),
    "pruning-is-off": ({SHOP: kustomization(prune=False)}, {PLACEMENT: None}, 0),
    "pruning-is-turned-off-too-late": ({}, {SHOP: kustomization(prune=False), PLACEMENT: None}, 6),
    "protected": ({PLACEMENT: placement(mark="prune: disabled")}, {PLACEMENT: None}, 0),
    "kustomization": ({}, {SHOP: None}, 6),
    "kustomization-that-does-not-prune": ({SHOP: kustomization(prune=False)}, {SHOP: None}, 0),
    "kustomization-that-orphans": ({SHOP: kustomization(deletionPolicy="Orphan")}, {SHOP: None}, 0),
    "kustomization-that-deletes": ({SHOP: kustomization(prune=False, deletionPolicy="Delete")}, {SHOP: None}, 6),
    "suspended-kustomization": ({SHOP: kustomization(suspend=True)}, {SHOP: None}, 0),
    "its-parent": ({SHOP: kustomization("apps", "layer"), "layer/shop.yaml": kustomization()}, {SHOP: None}, 6),
    "under-a-parent-that-does-not-prune": (
        {SHOP: kustomization("apps", "layer", prune=False), "layer/shop.yaml": kustomization(), "layer/.gitkeep": ""},
        {"layer/shop.yaml": None},
        0,
    ),
}


@pytest.mark.parametrize(("base", "change", "emptied"), cases(PRUNING))
def test_the_owner_decides_what_a_deletion_does(tmp_path, base, change, emptied):
    assert review(start(tmp_path / "repo", base), change).emptied == emptied


def test_an_escaped_member_variable_reaches_the_hub(tmp_path):
    result = review(start(tmp_path / "repo", tagged("1")), {"apps/shop/o.yaml": OVERRIDE.replace("${", "$${")})
    assert (result.findings, "cluster: canary-eu" in result.diff) == ([], True)


def test_no_cluster_receives_what_sops_has_added(tmp_path):
    repo = start(tmp_path / "repo", {SHOP: kustomization(decryption={"provider": "sops"})})
    result = review(repo, {"apps/shop/db.yaml": ENCRYPTED})
    assert (result.findings, "name: db" in result.diff, "sops" in result.diff) == ([], True, False)


def test_a_secrets_value_is_not_filled_in(tmp_path):
    repo = start(tmp_path / "repo", {SHOP: kustomization(postBuild=FROM_SECRET), **variables("Secret", PIN="424242")})
    result = review(repo, {"apps/shop/pin.yaml": config_map("pin", code="${PIN}")})
    assert result.findings == ["value-unknown apps/shop/pin.yaml:8"]
    assert "424242" not in json.dumps(result.document)


BUILT = {
    "target-namespace": ({WEB: web(namespace="other"), SHOP: kustomization(targetNamespace="shop")}, {WEB: web("2.0")}),
    "images": ({}, {SHOP: kustomization(images=[{"name": "example.com/web", "newTag": "2.0"}])}),
    "component": (
        {"parts/new/kustomization.yaml": "kind: Component\nimages: [{name: example.com/web, newTag: '2.0'}]"},
        {SHOP: kustomization(components=["../../parts/new"])},
    ),
}


@pytest.mark.parametrize(("base", "change"), cases(BUILT))
def test_fields_that_need_a_build_ship(tmp_path, base, change):
    need("kustomize")
    result = review(start(tmp_path / "repo", base), change)
    assert (result.findings, "web:2.0" in result.diff) == ([], True)


def test_a_finding_points_at_the_patch(tmp_path):
    need("kustomize")
    patch = "- op: replace\n  path: /spec/policy/placementType\n  value: PickSome\n"
    change = {SHOP: kustomization(patches=[{"target": {"kind": "ClusterResourcePlacement"}, "patch": patch}])}
    (finding,) = review(start(tmp_path / "repo"), change).findings
    assert finding.startswith(f"refused-value {SHOP}:")
