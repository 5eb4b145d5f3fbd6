"""Reviews of repositories that Argo CD applies."""

import pytest
import yaml

from reconciler.analysis.review import needed_builds
from tests.adapters.appliers.argocd.apps import (
    APP,
    FINALIZER,
    SETTINGS,
    URL,
    application,
    application_set,
    config_map,
    deployment,
    dump,
    source,
)
from tests.operations.review.branches import CONFIG, WORKLOADS, Branch, a_run, codes
from tests.support.cli import run, run_json
from tests.support.programs import need

WEB, NOTES = "apps/web/web.yaml", "apps/web/notes.yaml"
BUMP = {WEB: deployment("2.0")}
NAMESPACE = dump({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})
FLEET = """\
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata: {name: shop}
spec:
  resourceSelectors: [{group: '', version: v1, kind: Namespace, name: shop}]
  policy: {placementType: PickAll}
  strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 1, unavailablePeriodSeconds: 1}}
"""
FOLDERS = {"git": {"repoURL": URL, "revision": "main", "directories": [{"path": "apps/*"}]}}
EACH_FOLDER = application_set(FOLDERS, name="{{path.basename}}", path="{{path}}")


@pytest.fixture
def review(tmp_path):
    def review(base, change):
        files = {"clusters/hub/fleet.yaml": FLEET, "clusters/hub/ns.yaml": NAMESPACE, APP: application()}
        files |= {"reconciler.yaml": CONFIG + SETTINGS, WEB: deployment(), NOTES: config_map("notes"), **base}
        branch = Branch(tmp_path / "repo", "status/healthy", {path: text for path, text in files.items() if text})
        branch.commit(change)
        return Review(branch)

    return review


class Review:
    def __init__(self, branch):
        self.exit, plan = branch.json()
        self.has_tick = "✅" in branch.plan("-o", "markdown").stdout
        self.findings = [finding for finding in plan["findings"] if finding["severity"] != "note"]
        self.codes = codes(self.findings)
        groups = [group for shipment in plan["shipments"] for group in shipment["groups"]]
        self.objects = [(each, group["clusters"]) for group in groups for each in group["objects"]]

    def receivers(self, text):
        return len({cluster for each, clusters in self.objects if text in each["diff"] for cluster in clusters})

    @property
    def removed(self):
        return sorted({each["name"] for each, _ in self.objects if each["change"] == "removed"})


@pytest.mark.parametrize("applier", [application(), EACH_FOLDER], ids=["application", "set"])
def test_an_image_ships(review, applier):
    result = review({APP: applier}, BUMP)
    assert (result.exit, result.codes, result.receivers("web:2.0"), result.has_tick) == (0, [], 6, True)


def test_a_charts_values_ship(review):
    need("helm")
    chart = {
        WEB: None,
        "apps/web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
        "apps/web/values.yaml": "tag: '1.0'\n",
        "apps/web/templates/web.yaml": deployment("{{ .Values.tag }}"),
    }
    result = review(chart, {"apps/web/values.yaml": "tag: '2.0'\n"})
    assert (result.exit, result.receivers("web:2.0")) == (0, 6)


def policy(**fields):
    return application(fields={"syncPolicy": fields})


GONE = {WEB: None, NOTES: None}
EMPTIED = {**GONE, "apps/web/.gitkeep": "\n"}
KEEPING = application_set(
    FOLDERS, name="{{path.basename}}", path="{{path}}", syncPolicy={"preserveResourcesOnDeletion": True}
)


@pytest.mark.parametrize(
    ("applier", "change", "is_removed"),
    [
        pytest.param(application(), {WEB: None}, True, id="pruned"),
        pytest.param(policy(automated={}), {WEB: None}, False, id="no-pruning"),
        pytest.param(
            application(), {WEB: None, "apps/web/sub/web.yaml": deployment()}, True, id="moved-to-a-subfolder"
        ),
        pytest.param(application(), {APP: application(directory={"exclude": "web.yaml"})}, True, id="excluded"),
        pytest.param(application(), EMPTIED, False, id="emptied"),
        pytest.param(policy(automated={"prune": True, "allowEmpty": True}), EMPTIED, True, id="allowed-empty"),
        pytest.param(application(), GONE, False, id="folder-gone"),
        pytest.param(application(), {APP: None}, False, id="application-deleted"),
        pytest.param(application(finalizers=[FINALIZER]), {APP: None}, True, id="deleted-with-finalizer"),
        pytest.param(EACH_FOLDER, GONE, True, id="folder-of-a-set"),
        pytest.param(EACH_FOLDER, {APP: None}, True, id="set-deleted"),
        pytest.param(KEEPING, GONE, False, id="set-preserves"),
    ],
)
def test_what_is_deleted(review, applier, change, is_removed):
    result = review({APP: applier}, change)
    assert ("web" in result.removed) == is_removed
    assert not (is_removed and result.has_tick)


@pytest.mark.parametrize(("finalizers", "expected"), [([FINALIZER], ["owner-changed"]), ([], [])])
def test_a_renamed_application_may_take_its_objects_along(review, finalizers, expected):
    result = review({APP: application(finalizers=finalizers)}, {APP: application(name="new", finalizers=finalizers)})
    assert result.codes == expected


def test_a_namespace_that_leaves_the_source_is_pruned_though_the_application_labels_it(review):
    managing = policy(
        automated={"prune": True}, syncOptions=["CreateNamespace=true"], managedNamespaceMetadata={"labels": {"a": "b"}}
    )
    result = review(
        {"clusters/hub/ns.yaml": None, "apps/web/ns.yaml": NAMESPACE}, {"apps/web/ns.yaml": None, APP: managing}
    )
    assert (result.exit, result.codes) == (1, ["selects-nothing"])


@pytest.mark.parametrize("base", [{}, {"apps/web/config/flags.yaml": config_map("flags")}], ids=["added", "edited"])
def test_a_manifest_in_a_subfolder_ships_nowhere(review, base):
    result = review(base, {"apps/web/config/flags.yaml": config_map("flags", "lost")})
    assert [(each["code"], each["file"]) for each in result.findings] == [
        ("file-not-read", "apps/web/config/flags.yaml")
    ]
    assert (result.objects, result.has_tick) == ([], False)


CHART = {
    "repoURL": "https://charts.example",
    "chart": "a",
    "targetRevision": "1",
    "helm": {"valueFiles": ["$v/other/a.yaml"]},
}
CLUSTERS = application_set({"clusters": {}}, path="other/{{name}}")


@pytest.mark.parametrize(
    ("applier", "files", "code"),
    [
        (application("other", name="b", plugin={"name": "cue"}), {}, "source-not-understood"),
        (
            application("x", name="b", plugin={}),
            {"x/kustomization.yaml": "resources: [../other]"},
            "source-not-understood",
        ),
        (application("x", name="b"), {"x/main.jsonnet": "import '../other/a.yaml'"}, "source-not-understood"),
        (application("other", name="b", newField=1), {}, "source-not-understood"),
        (CLUSTERS, {}, "source-not-understood"),
        (application("other", name="b", targetRevision="v1"), {}, "source-not-read"),
        (
            application(name="b", fields={"source": None, "sources": [CHART, source("", ref="v")]}),
            {},
            "source-not-read",
        ),
    ],
    ids=[
        "plugin",
        "base-of-a-plugin",
        "jsonnet-import",
        "unknown-field",
        "generator",
        "tag",
        "values-of-a-remote-chart",
    ],
)
@pytest.mark.parametrize("touches", [True, False], ids=["touched", "untouched"])
def test_an_unread_source_counts_only_when_touched(review, applier, files, code, touches):
    base = {"clusters/hub/other.yaml": applier, "other/a.yaml": "a: 1\n", **files}
    result = review(base, {"other/a.yaml": "a: 2\n"} if touches else {**BUMP, "Makefile": "all:\n"})
    expected = (int(code != "source-not-read"), [code], False) if touches else (0, [], True)
    assert (result.exit, result.codes, result.has_tick) == expected


def test_deleting_an_application_that_was_not_read_gets_no_tick(review):
    result = review({APP: application(plugin={}, finalizers=[FINALIZER])}, {APP: None})
    assert (result.codes, result.has_tick) == (["source-not-read"], False)


@pytest.mark.parametrize("command", ["validate", "plan"])
def test_outside_a_review_a_plugin_is_a_warning(tmp_path, command):
    files = {"reconciler.yaml": CONFIG + SETTINGS, APP: application(plugin={}), WEB: deployment()}
    code, result = run_json(command, "--repo", Branch(tmp_path, "status/healthy", files).repo)
    assert (code, [(each["code"], each["severity"]) for each in result["findings"]]) == (
        0,
        [("source-not-understood", "warning")],
    )


def test_a_review_builds_only_the_kustomizations_that_it_needs(tmp_path, monkeypatch):
    need("kustomize")
    files = {"reconciler.yaml": CONFIG + SETTINGS, "clusters/hub/fleet.yaml": f"{FLEET}---\n{NAMESPACE}"}
    files |= {APP: application(), WEB: deployment(), "apps/web/kustomization.yaml": "resources: [web.yaml]\n"}
    files["clusters/hub/b.yaml"] = application("b", name="b", fields={"destination": {"name": "in-cluster"}})
    files |= {"b/kustomization.yaml": "resources: [b.yaml]\n", "b/b.yaml": config_map("b", namespace="other")}
    branch = Branch(tmp_path, "status/healthy", files)
    branch.git("checkout", "--quiet", "main")
    assert run("reconcile", "--repo", branch.repo).exit_code == 0
    branch.git("checkout", "--quiet", "-B", "change")
    branch.commit(BUMP)
    monkeypatch.setattr(needed_builds, "_BUILT_WHOLE", 0)
    result = Review(branch)
    assert (result.codes, result.receivers("web:2.0")) == ([], 6)
    assert any(note.startswith("1 ") and "not built" in note for note in branch.json()[1]["assumptions"])


def test_deleting_a_secret_does_not_concern_an_application_that_names_the_hub(review):
    def secret(name, /, **data):
        return dump({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data})

    base = {APP: application(fields={"destination": {"name": "hub", "namespace": "shop"}})}
    base["clusters/hub/hub.yaml"] = secret("hub", name="hub", server="https://kubernetes.default.svc")
    result = review({**base, "clusters/hub/old.yaml": secret("old", a="b")}, {**BUMP, "clusters/hub/old.yaml": None})
    assert (result.codes, result.receivers("web:2.0")) == ([], 6)


def test_a_manual_sync_is_planned_and_named(review):
    result = review({APP: application(fields={"syncPolicy": None})}, BUMP)
    assert (result.exit, result.codes, result.receivers("web:2.0")) == (0, ["sync-is-manual"], 6)


@pytest.mark.parametrize(
    ("rule", "options", "ships", "warns"),
    [
        ({"jsonPointers": ["/spec/replicas"]}, ["RespectIgnoreDifferences=true"], 0, True),
        ({"jqPathExpressions": [".spec.replicas"], "kind": "*"}, ["RespectIgnoreDifferences=true"], 0, True),
        ({"jqPathExpressions": [".spec | select(.paused) | .replicas"]}, ["RespectIgnoreDifferences=true"], 6, True),
        ({"jsonPointers": ["/spec/replicas"]}, [], 6, True),
        ({"jsonPointers": ["/spec/replicas"], "name": "other"}, ["RespectIgnoreDifferences=true"], 6, False),
        ({"jsonPointers": ["/spec/paused"]}, ["RespectIgnoreDifferences=true"], 6, False),
    ],
    ids=str,
)
def test_an_ignored_field(review, rule, options, ships, warns):
    rules = [{"group": "apps", "kind": "Deployment", **rule}]
    applier = application(fields={"ignoreDifferences": rules, "syncPolicy": {"automated": {}, "syncOptions": options}})
    result = review({APP: applier}, {WEB: deployment(replicas=7)})
    assert (result.receivers("replicas: 7"), result.codes) == (ships, ["change-not-applied"] * warns)


def hook(strategy="rings", **metadata):
    body = yaml.safe_load(a_run("", strategy))
    return dump({**body, "metadata": {**metadata, "annotations": {"argocd.argoproj.io/hook": "PostSync"}}})


def test_a_run_as_a_hook_is_checked(tmp_path):
    branch = Branch(tmp_path, "lifecycle/07-succeeded")
    branch.commit({"manifests/hook.yaml": hook("absent", generateName="shop-")})
    result = Review(branch)
    assert (result.exit, {finding["file"] for finding in result.findings}) == (1, {"manifests/hook.yaml"})


def test_validate_checks_the_fields_of_a_hook(tmp_path):
    branch = Branch(
        tmp_path, "lifecycle/07-succeeded", {"manifests/hook.yaml": hook(generateName="shop-") + "  stat: Run\n"}
    )
    assert codes(run_json("validate", "--repo", branch.repo)[1]["findings"]) == ["refused-unknown-field"]


@pytest.mark.parametrize(
    "files",
    [{"manifests/hook.yaml": hook(generateName="shop-")}, {"manifests/runs.yaml": hook(name="shop-1-0")}],
    ids=["generated-name", "fixed-name"],
)
def test_a_run_as_a_hook_starts_with_each_sync_and_only_then(tmp_path, files):
    branch = Branch(tmp_path, "lifecycle/07-succeeded", files)
    assert run_json("plan", "--repo", branch.repo)[0] == 0
    branch.commit({"README.md": "Hello\n"})
    assert branch.json()[1]["changes"]["runs"] == []
    branch.edit(WORKLOADS, "web:1.0", "web:1.1")
    code, plan = branch.json()
    (shipment,) = plan["shipments"]
    assert (code, shipment["when"]) == (0, "by-run")
    assert shipment["run"]["name"].endswith("-next-sync")
