"""The Applications that generators and templates give."""

import pytest

from reconciler.adapters.appliers.argocd.globs import matches_pathspec
from reconciler.adapters.appliers.argocd.go_templates import evaluate, look_up
from reconciler.model.findings import Position
from tests.adapters.appliers.argocd.apps import (
    APP,
    FINALIZER,
    SETTINGS,
    URL,
    application_set,
    config_map,
    found,
    line_at,
    names,
    of_kind,
    spec,
)
from tests.support import gitrepos
from tests.support.programs import need

FILES = {
    "apps/web/a.yaml": config_map("a"),
    "teams/Shop_1/config.yaml": "team: {name: shop, size: 3, open: true}\nlist: [p, q]\n",
    "teams/pay/config.yaml": "- team: {name: pay, size: 1000000}\n- team: {name: tax, size: 1.5}\n",
    "teams/pay/deep/config.yaml": "team: {name: deep}\n",
    "teams/.hidden/notes": "",
}


def listed(*elements, **fields):
    return {"list": {"elements": [{"name": each} if isinstance(each, str) else each for each in elements], **fields}}


def git(kind, *paths, **fields):
    patterns = [{"path": path.lstrip("!"), "exclude": path.startswith("!")} for path in paths]
    return {"git": {"repoURL": URL, "revision": "HEAD", kind: patterns, **fields}}


def matrix(*generators):
    return {"matrix": {"generators": list(generators)}}


def merge(*generators):
    return {"merge": {"mergeKeys": ["name"], "generators": list(generators)}}


TEAMS = git("directories", "teams/*")
SHOP = git("files", "teams/Shop_1/config.yaml")
SIZES = merge(listed({"name": "a", "k": "1"}, {"name": "b", "k": "1"}), listed({"name": "b", "k": "2"}, "c"))


@pytest.mark.parametrize(
    ("generator", "fast", "go", "expected"),
    [
        (listed("a", "b"), "{{ name }}", "{{ .name }}", "a b"),
        (listed({"values": {"x": "a"}}), "{{values.x}}", "{{.values.x}}", "a"),
        (listed(elementsYaml="- name: a\n"), "{{name}}", "{{.name}}", "a"),
        ({**listed("a", "b"), "selector": {"matchLabels": {"name": "b"}}}, "{{name}}", "{{.name}}", "b"),
        (TEAMS, "{{path}}", "{{.path.path}}", "teams/Shop_1 teams/pay"),
        (TEAMS, "{{path.basenameNormalized}}", "{{.path.basenameNormalized}}", "pay shop-1"),
        (git("directories", "teams/**"), "{{path[1]}}", "{{index .path.segments 1}}", "Shop_1 pay"),
        (git("directories", "*/*/*"), "{{path.basename}}", "{{.path.basename}}", "deep"),
        (git("directories", "!teams/S*", "teams/*"), "{{path.basename}}", "{{.path.basename}}", "pay"),
        (git("directories", "teams/pay", pathParamPrefix="p"), "{{p.path}}", "{{.p.path.path}}", "teams/pay"),
        (git("files", "teams/*/config.yaml"), "{{team.name}}", "{{.team.name}}", "deep pay shop tax"),
        (git("files", "teams/*.yaml", "!teams/pay/*"), "{{path.filename}}", "{{.path.filename}}", "config.yaml"),
        (SHOP, "{{team.size}}-{{team.open}}-{{list.1}}", "{{.team.size}}-{{.team.open}}-{{index .list 1}}", "3-true-q"),
        (git("files", "teams/pay/config.yaml"), "{{team.size}}", "{{.team.size}}", "1.5 1e+06"),
        (matrix(listed("a", "b"), SHOP), "{{name}}-{{team.name}}", "{{.name}}-{{.team.name}}", "a-shop b-shop"),
        (SIZES, "{{name}}{{k}}", "{{.name}}{{.k}}", "a1 b2"),
        (matrix(SIZES, listed({"x": "x"})), "{{name}}{{k}}{{x}}", "{{.name}}{{.k}}{{.x}}", "a1x b2x"),
    ],
)
@pytest.mark.parametrize("is_go", [False, True], ids=["fasttemplate", "go"])
def test_what_a_generator_gives(load, generator, fast, go, expected, is_go):
    if is_go:
        need("helm")
    manifests = load({APP: application_set(generator, name=go if is_go else fast, goTemplate=is_go), **FILES})
    assert (names(manifests, "Application"), found(manifests)) == (expected.split(), [])


@pytest.mark.parametrize("dot", ["", "."], ids=["fasttemplate", "go"])
def test_a_matrix_fills_its_second_generator_in(load, dot):
    need("helm")
    values = {"outer": "{{.name}}".replace(".", dot), "own": f"{{{{{dot}path.basename}}}}"}
    second = git("directories", f"teams/{{{{{dot}name}}}}/*", values=values)
    name = f"{{{{{dot}values.outer}}}}-{{{{{dot}values.own}}}}"
    manifests = load({APP: application_set(matrix(listed("pay"), second), name=name, goTemplate=bool(dot)), **FILES})
    assert names(manifests, "Application") == ["pay-deep"]


ELEMENT = {"name": "My_App", "on": True, "tags": ["a", "b"], "map": {"k": "v"}, "empty": ""}


@pytest.mark.parametrize(
    ("template", "expected", "is_strict_too"),
    [
        ('{{ .name | lower | replace "_" ".x" }}', "my.xapp", True),
        ("{{ .name | normalize }}-{{ normalize .map.k }}", "my-app-v", True),
        ("{{ if .on }}yes{{ else }}no{{ end }}", "yes", True),
        ("{{- range $i, $tag := .tags }}{{ $i }}{{ $tag }}{{ $.map.k }}{{ end -}}", "0av1bv", True),
        ("{{ with .map }}{{ .k }}{{ end }}{{/* now .absent */}}", "v", True),
        ('{{ .empty | default "d" }}{{ dig "map" "x" "e" . }}{{ "}}.now" }}', "de}}.now", True),
        ('{{ printf "%s-%d" (join "." .tags) (len .tags) }}', "a.b-2", True),
        ('{{ .absent | default "d" }}', "d", False),
        ("{{ if .map.absent }}a{{ end }}b", "b", False),
        ("{{ .absent }}", "<no value>", False),
    ],
)
@pytest.mark.parametrize("options", [[], ["missingkey=error"]], ids=["lax", "strict"])
def test_go_templates(load, template, expected, is_strict_too, options):
    need("helm")
    text = application_set(listed(ELEMENT), name=template, goTemplate=True, goTemplateOptions=options)
    manifests = load({APP: text, **FILES})
    if is_strict_too or not options:
        assert names(manifests, "Application") == [expected]
    else:
        (finding,) = manifests.findings
        assert "no parameter absent" in finding.message
        assert line_at({APP: text}, finding.at).startswith("name: '{{")


def test_what_is_looked_up_without_helm_is_what_helm_gives():
    need("helm")
    texts = ["{{.name}}", "a {{ .map.k }}}-{{ .empty }}\n", "{{ index .tags 1 }}{{index .tags 0}}"]
    (evaluated,) = evaluate(dict.fromkeys(texts, Position(APP)), [ELEMENT], strict=False)
    assert evaluated == {text: look_up(text, ELEMENT) for text in texts}


def test_plain_lookups_need_no_helm(load, monkeypatch):
    monkeypatch.setenv("PATH", "")
    manifests = load({APP: application_set(TEAMS, name="{{ .path.basename }}", goTemplate=True), **FILES})
    assert names(manifests, "Application") == ["Shop_1", "pay"]


def test_file_patterns_match_what_git_lists(tmp_path):
    repo = gitrepos.init(tmp_path, {**FILES, "teams/config.yaml": ""})
    patterns = [
        "teams/*/config.yaml",
        "teams/**/config.yaml",
        "**/a.yaml",
        "teams/pay",
        "*.yaml",
        "teams/[^p]*",
        "t?ams",
    ]
    for pattern in patterns:
        matched = [path for path in gitrepos.paths(repo) if matches_pathspec(pattern, path)]
        assert matched == gitrepos.git(repo, "ls-files", "--", pattern).split(), pattern


def test_a_generators_template_outranks_the_sets(load):
    generator = listed("a", template={"metadata": {}, "spec": {"source": {"path": "apps/other"}, "project": ""}})
    manifests = load({APP: application_set(generator), **FILES, "apps/other/b.yaml": config_map("b")})
    assert (names(manifests), of_kind(manifests, "Application")["a"].body["spec"]["project"]) == (["b"], "default")


def test_a_template_patch_is_merged_in_but_for_the_project(load):
    need("helm")
    patch = "spec:\n  project: other\n{{- if not .auto }}\n  syncPolicy: null\n{{- end }}\n"
    generator = listed({"name": "a", "auto": True}, {"name": "b", "auto": False})
    manifests = load({APP: application_set(generator, name="{{.name}}", goTemplate=True, templatePatch=patch), **FILES})
    specs = [each.body["spec"] for each in of_kind(manifests, "Application").values()]
    assert specs == [spec(), spec(fields={"syncPolicy": None})]


@pytest.mark.parametrize(
    ("policy", "finalizers", "expected"),
    [
        ({}, [], "prunes cascades finalizer"),
        ({"preserveResourcesOnDeletion": True}, [], "prunes cascades"),
        ({"applicationsSync": "create-update"}, [], "cascades finalizer"),
        ({"applicationsSync": "create-update"}, [FINALIZER], "finalizer"),
        ({"applicationsSync": "create-only"}, [FINALIZER], "creates_only finalizer"),
        ({"applicationsSync": "create-delete"}, [], "prunes cascades creates_only finalizer"),
    ],
    ids=str,
)
def test_what_a_set_deletes(load, policy, finalizers, expected):
    manifests = load({APP: application_set(listed("a"), syncPolicy=policy, finalizers=finalizers), **FILES})
    owner = of_kind(manifests, "Application")["a"].owner
    flags = [flag for flag in ("prunes", "cascades", "creates_only") if getattr(owner, flag)]
    assert flags + ["finalizer"] * of_kind(manifests, "ConfigMap")["a"].owner.cascades == expected.split()


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        (application_set({"clusters": {}}), "source-not-understood", "- clusters: {}"),
        (application_set(matrix(listed("a"), {"pullRequest": {}})), "source-not-understood", "- pullRequest: {}"),
        (application_set(listed("a"), name="{{ now }}", goTemplate=True), "source-not-understood", "name: '{{ now }}'"),
        (application_set(listed("a"), newField=1), "source-not-understood", "newField: 1"),
        (application_set(git("directories", "*", revision="v1")), "source-not-read", f"repoURL: {URL}"),
        (application_set(listed({"name": 1})), "source-failed", "- name: 1"),
        (application_set(listed("a", "a")), "source-failed", "- name: a"),
        (application_set(matrix(TEAMS, git("directories", "apps/*"))), "source-failed", "- git:"),
        (application_set(merge(listed("a", "a"), listed("b"))), "source-failed", "- list:"),
        (application_set(matrix(listed("a"))), "source-failed", "generators:"),
        (application_set(listed({"name": "a", "dir": "gone"}), path="apps/{{dir}}"), "source-failed", "dir: gone"),
    ],
)
def test_what_cannot_be_generated_is_named_at_its_line(load, text, code, line):
    manifests = load({APP: text, **FILES})
    (finding,) = (finding for finding in manifests.findings)
    assert (finding.code, line_at({APP: text}, finding.at)) == (code, line)


def test_a_set_for_other_clusters_need_not_be_understood(load):
    template = {"spec": spec(fields={"destination": {"server": "https://prod.example"}})}
    settings = {"reconciler.yaml": SETTINGS + "hubDestinations: [in-cluster]"}
    assert found(load({APP: application_set({"pullRequest": {}}, template=template), **FILES, **settings})) == []
