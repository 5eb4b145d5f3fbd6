"""Which Applications are followed, and what their plain sources hold."""

import pytest

from reconciler.model.manifests import SourceState
from tests.adapters.appliers.argocd.apps import (
    APP,
    FINALIZER,
    HUB,
    SETTINGS,
    application,
    config_map,
    dump,
    found,
    line_at,
    names,
    of_kind,
    source,
)

FOLDER = {
    "apps/web/a.yaml": config_map("a"),
    "apps/web/b.yml": config_map("b"),
    "apps/web/c.json": '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}',
    "apps/web/sub/d.yaml": config_map("d"),
}
ONE = {"apps/web/a.yaml": config_map("a")}


@pytest.mark.parametrize(
    ("directory", "expected"),
    [
        ({}, "abc"),
        ({"recurse": False}, "abc"),
        ({"recurse": True}, "abcd"),
        ({"recurse": True, "include": "*.yaml"}, "ad"),
        ({"recurse": True, "include": "{*.yml,sub/*}"}, "bd"),
        ({"recurse": True, "exclude": "sub/*"}, "abc"),
        ({"recurse": True, "exclude": "d.yaml"}, "abcd"),
        ({"recurse": True, "exclude": "sub/"}, "abcd"),
        ({"recurse": True, "include": "*.yaml", "exclude": "a.*"}, "d"),
        ({"include": "[!a].y?l"}, "b"),
        ({"include": "{a,{b,c}}.*"}, "abc"),
    ],
    ids=str,
)
def test_which_files_of_a_directory_are_read(load, directory, expected):
    assert names(load({APP: application(directory=directory), **FOLDER})) == list(expected)


@pytest.mark.parametrize(
    ("file", "text", "code"),
    [
        ("values.yaml", "replicas: 2\n", None),
        ("template.yaml", "a: {{ .b }\n", None),
        ("notes.txt", "hello", None),
        ("README.md", config_map("x"), None),
        ("marked.yaml", "# +argocd:skip-file-rendering\n" + config_map("x"), None),
        ("x.YAML", config_map("x"), "file-not-read"),
        ("x.yaml.txt", config_map("x"), "file-not-read"),
        ("sub/x.yaml", config_map("x"), "file-not-read"),
        ("sub/values.yaml", "replicas: 2\n", None),
        ("broken.yaml", config_map("x") + "  b: [\n", "refused-syntax"),
        ("values.yaml", "extra:\n- apiVersion: v1\n  kind: Secret\n  metadata: {}\n", "source-failed"),
        ("package.json", '{"name": "web"}', "source-failed"),
        ("two.json", FOLDER["apps/web/c.json"] * 2, "source-failed"),
        ("main.jsonnet", "{}", "source-not-understood"),
        ("lib.libsonnet", "{}", None),
    ],
)
def test_a_file_that_is_no_plain_manifest(load, file, text, code):
    manifests = load({APP: application(), **ONE, f"apps/web/{file}": text})
    assert found(manifests) == ([(code, f"apps/web/{file}")] if code else [])
    assert names(manifests) == ["a"]


def test_without_the_filter_any_suffix_is_read(load):
    files = {APP: application(directory={"disableExtensionFilter": True}), "apps/web/x.k8s": config_map("x")}
    assert names(load(files)) == ["x"]


def test_recursion_does_not_build_a_kustomization_below(load):
    nested = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [d.yaml]\n"
    manifests = load(
        {APP: application(directory={"recurse": True}), **FOLDER, "apps/web/sub/kustomization.yaml": nested}
    )
    assert found(manifests) == [("source-failed", "apps/web/sub/kustomization.yaml")]


def test_an_app_of_apps_is_followed_into_the_subfolders_that_it_does_not_read(load):
    manifests = load(
        {
            APP: application("apps", name="root"),
            "apps/team.yaml": application("apps/team", name="team"),
            "apps/team/web.yaml": application("apps/team/web"),
            "apps/team/web/a.yaml": config_map("a"),
        }
    )
    assert (found(manifests), of_kind(manifests, "ConfigMap")["a"].owner.key.name) == ([], "web")


def test_an_application_that_applies_itself_reads_no_subfolder(load):
    files = {APP: application("clusters/hub"), "clusters/hub/more/a.yaml": config_map("a")}
    manifests = load(files)
    assert (names(manifests), found(manifests)) == ([], [("file-not-read", "clusters/hub/more/a.yaml")])
    assert names(manifests, "Application") == ["web"]


def test_a_source_at_the_top_leaves_the_entry_folder_alone(load):
    manifests = load({APP: application("."), "top.yaml": config_map("top"), "clusters/hub/a.yaml": config_map("a")})
    assert (names(manifests), found(manifests)) == (["a", "top"], [])


@pytest.mark.parametrize(
    ("fields", "is_read"),
    [
        ({"targetRevision": "HEAD"}, True),
        ({"targetRevision": None}, True),
        ({"targetRevision": "refs/heads/main"}, True),
        ({"repoURL": "git@git.example:fleet"}, True),
        ({"path": "./apps/web/"}, True),
        ({"targetRevision": "v1.2.0"}, False),
        ({"targetRevision": "0123456789abcdef0123456789abcdef01234567"}, False),
        ({"targetRevision": "release"}, False),
        ({"repoURL": "https://git.example/other.git"}, False),
        ({"repoURL": "oci://registry.example/web"}, False),
    ],
    ids=str,
)
def test_only_the_applied_branch_is_todays_tree(load, fields, is_read):
    manifests = load({APP: application(**fields), **ONE})
    assert (names(manifests), found(manifests)) == ((["a"], []) if is_read else ([], [("source-not-read", APP)]))


@pytest.mark.parametrize(
    ("destination", "is_hub"),
    [
        ({"name": "in-cluster"}, True),
        ({"server": "https://kubernetes.default.svc:443/"}, True),
        ({"name": "hub"}, True),
        ({"name": "prod-eu"}, False),
        ({"server": "https://prod.example"}, False),
    ],
    ids=str,
)
def test_another_cluster_is_not_followed(load, destination, is_hub):
    data = {"name": "hub", "server": HUB["server"]}
    secret = dump({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "hub"}, "stringData": data})
    files = {"reconciler.yaml": SETTINGS + "hubDestinations: [in-cluster]", "clusters/hub/s.yaml": secret, **ONE}
    manifests = load({APP: application(fields={"destination": destination}), **files})
    assert (names(manifests), found(manifests)) == (["a"] * is_hub, [])


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        (application(plugin={"name": "cue"}), "source-not-understood", "plugin:"),
        (application(plugin={}), "source-not-understood", "plugin: {}"),
        (application(directory={"recursive": True}), "source-not-understood", "recursive: true"),
        (application(fields={"syncpolicy": {}}), "source-not-understood", "syncpolicy: {}"),
        (application(fields={"sourceHydrator": {"drySource": source()}}), "source-not-understood", "sourceHydrator:"),
        (application(directory={"include": "{a,b}" * 20}), "source-not-understood", "source:"),
        (application(directory={"recurse": "true"}), "source-failed", "recurse: 'true'"),
        (application("apps/absent"), "source-failed", "path: apps/absent"),
        (application("apps/web/a.yaml"), "source-failed", "path: apps/web/a.yaml"),
        (application("/apps/web"), "source-failed", "path: /apps/web"),
        (application("../apps/web"), "source-failed", "path: ../apps/web"),
        (application(helm={"releaseName": "a"}, kustomize={"namePrefix": "a"}), "source-failed", "helm:"),
        (application(kustomize={"namePrefix": "a"}), "source-failed", "kustomize:"),
        (application(fields={"destination": {**HUB, "name": "in-cluster"}}), "source-failed", "destination:"),
        (application(fields={"source": None}), "source-failed", "spec:"),
    ],
)
def test_what_cannot_be_read_is_named_at_its_line(load, text, code, line):
    manifests = load(files := {APP: text, **ONE})
    (finding,) = manifests.findings
    assert (finding.code, line_at(files, finding.at), names(manifests)) == (code, line, [])
    assert [each.state for each in manifests.sources] == [
        SourceState.FAILED if code == "source-failed" else SourceState.UNREAD
    ]


def test_a_pinned_source_beside_its_application_is_not_applied_as_it_is_today(load):
    files = {APP: application("clusters/hub/web", targetRevision="v1"), "clusters/hub/web/a.yaml": config_map("a")}
    assert (names(load(files)), found(load(files))) == ([], [("source-not-read", APP)])


def test_an_application_that_a_placement_ships_is_a_workload(load):
    placement = {"apiVersion": "placement.kubernetes-fleet.io/v1beta1", "kind": "ClusterResourcePlacement"}
    selector = {"group": "", "version": "v1", "kind": "Namespace", "name": "argocd"}
    text = dump({**placement, "metadata": {"name": "apps"}, "spec": {"resourceSelectors": [selector]}})
    manifests = load({APP: application(), "clusters/hub/placement.yaml": text, **ONE})
    assert (names(manifests), names(manifests, "Application"), found(manifests)) == ([], ["web"], [])


def test_of_several_sources_the_last_wins(load):
    fields = {"source": None, "sources": [source(), source("apps/more"), source("", ref="values")]}
    manifests = load(
        {APP: application(fields=fields), **ONE, "apps/more/a.yaml": config_map("a", "2", namespace="shop")}
    )
    assert [each.body["data"] for each in manifests.documents if "data" in each.body] == [{"a": "2"}]
    assert found(manifests) == []


@pytest.mark.parametrize(
    ("version", "kind", "written", "expected"),
    [
        ("v1", "ConfigMap", None, "shop"),
        ("v1", "ConfigMap", "other", "other"),
        ("v1", "Namespace", None, None),
        ("placement.kubernetes-fleet.io/v1beta1", "ResourcePlacement", None, "shop"),
        ("monitoring.coreos.com/v1", "ServiceMonitor", None, "shop"),
        ("postgresql.cnpg.io/v1", "Cluster", None, "shop"),
        ("cert-manager.io/v1", "ClusterIssuer", None, None),
    ],
)
def test_the_destinations_namespace(load, version, kind, written, expected):
    text = dump({"apiVersion": version, "kind": kind, "metadata": {"name": "x", "namespace": written}})
    manifests = load({APP: application(), "apps/web/x.yaml": text})
    assert of_kind(manifests, kind)["x"].body["metadata"]["namespace"] == expected


PRUNE = {"automated": {"prune": True}}
FLAGS = ("prunes", "cascades", "server_side", "replaces", "is_manual")


@pytest.mark.parametrize(
    ("policy", "finalizer", "annotations", "flags"),
    [
        (None, None, {}, "is_manual"),
        ({"automated": {}}, None, {}, ""),
        ({"automated": {"prune": True, "enabled": False}}, None, {}, "is_manual"),
        (PRUNE, None, {}, "prunes"),
        (PRUNE, "other", {}, "prunes"),
        (PRUNE, FINALIZER, {}, "prunes cascades"),
        (PRUNE, f"{FINALIZER}/background", {}, "prunes cascades"),
        (PRUNE, FINALIZER, {"sync-options": "Prune=false"}, "cascades"),
        (PRUNE, FINALIZER, {"sync-options": "Prune=confirm"}, "prunes cascades"),
        (PRUNE, FINALIZER, {"sync-options": "Validate=false, Delete=false"}, "prunes"),
        (PRUNE, FINALIZER, {"helm.sh/resource-policy": "keep"}, "prunes"),
        ({**PRUNE, "syncOptions": ["Prune=false", "Delete=false"]}, FINALIZER, {}, ""),
        ({**PRUNE, "syncOptions": ["Prune=false"]}, None, {"sync-options": "Prune=true"}, "prunes"),
        ({**PRUNE, "syncOptions": ["ServerSideApply=true"]}, None, {}, "prunes server_side"),
        ({**PRUNE, "syncOptions": ["ServerSideApply=true"]}, None, {"sync-options": "ServerSideApply=false"}, "prunes"),
        ({**PRUNE, "syncOptions": ["ServerSideApply=true", "Replace=true"]}, None, {}, "prunes"),
        (PRUNE, None, {"sync-options": "Force=true,Replace=true"}, "prunes replaces"),
        (PRUNE, None, {"hook": "PreSync"}, "replaces"),
        (PRUNE, None, {"helm.sh/hook": "post-install,post-upgrade"}, "replaces"),
        (PRUNE, None, {"helm.sh/hook": "crd-install"}, "prunes"),
        (PRUNE, None, {"hook": "Skip"}, None),
        (PRUNE, None, {"hook": "SyncFail"}, None),
        (PRUNE, None, {"hook": "PostDelete"}, None),
        (PRUNE, None, {"helm.sh/hook": "test"}, None),
        (PRUNE, None, {"hook": "Sync", "hook-delete-policy": "HookSucceeded"}, None),
        (PRUNE, None, {"helm.sh/hook": "pre-install", "helm.sh/hook-delete-policy": "hook-succeeded"}, None),
    ],
    ids=str,
)
def test_how_a_sync_treats_an_object(load, policy, finalizer, annotations, flags):
    annotations = {name if "/" in name else f"argocd.argoproj.io/{name}": text for name, text in annotations.items()}
    text = application(fields={"syncPolicy": policy}, finalizers=[finalizer] if finalizer else ())
    manifest = of_kind(load({APP: text, "apps/web/a.yaml": config_map("a", annotations=annotations)}), "ConfigMap").get(
        "a"
    )
    assert (manifest and " ".join(flag for flag in FLAGS if getattr(manifest.owner, flag))) == flags


def test_a_crd_outlives_its_application(load):
    crd = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "a.b.c"}}
    manifests = load({APP: application(finalizers=[FINALIZER]), "apps/web/crd.yaml": dump(crd)})
    owner = of_kind(manifests, crd["kind"])["a.b.c"].owner
    assert (owner.prunes, owner.cascades) == (True, False)


@pytest.mark.parametrize("defined_in", [None, "apps/web/ns.yaml", "clusters/hub/ns.yaml"])
def test_a_created_namespace_gets_its_labels_unless_git_defines_it(load, defined_in):
    policy = {"syncOptions": ["CreateNamespace=true"], "managedNamespaceMetadata": {"labels": {"fleet": "all"}}}
    own = (
        {defined_in: dump({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})}
        if defined_in
        else {}
    )
    manifests = load({APP: application(fields={"syncPolicy": policy}), **ONE, **own})
    (namespace,) = (each for each in manifests.documents if each.body["kind"] == "Namespace")
    assert namespace.file == (defined_in or APP)
    assert namespace.body["metadata"].get("labels") == (None if defined_in else {"fleet": "all"})
