"""An Application's Helm parameters, and their precedence."""

import pytest

from tests.adapters.appliers.argocd.apps import APP, application, config_map, found, line_at, names, of_kind, source
from tests.support.programs import need

TEMPLATE = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: out}
data:
  a: {{ toJson .Values.a }}
  b: {{ toJson .Values.b }}
  release: {{ .Release.Namespace }}/{{ .Release.Name }}
  kube: {{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.APIVersions.Has "x/v1" }}
"""
FILES = {
    "apps/web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
    "apps/web/values.yaml": "a: chart\nb: chart\n",
    "apps/web/one.yaml": "a: one\nb: one\n",
    "apps/web/text": "from a file",
    "apps/web/templates/out.yaml": TEMPLATE,
    "envs/web.yaml": "a: web\n",
    "envs/z.yaml": "a: z\nb: z\n",
    "envs/nested/c.yaml": "a: nested\n",
}


@pytest.fixture(autouse=True)
def helm():
    need("helm")


def parameter(value, **more):
    return {"parameters": [{"name": "a", "value": value, **more}]}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"a": "chart", "release": "shop/web"}),
        ({"releaseName": "blue", "namespace": "other"}, {"release": "other/blue"}),
        ({"valueFiles": ["one.yaml", "../../envs/web.yaml"]}, {"a": "web", "b": "one"}),
        ({"valueFiles": ["/envs/$ARGOCD_APP_NAME.yaml"]}, {"a": "web"}),
        ({"valueFiles": ["one.yaml", "/envs/z.yaml", "one.yaml"]}, {"a": "z"}),
        ({"valueFiles": ["/envs/*.yaml"]}, {"a": "z"}),
        ({"valueFiles": ["/envs/**/*.yaml"]}, {"a": "nested", "b": "z"}),
        ({"valueFiles": ["/envs/z.yaml", "/envs/*.yaml"]}, {"a": "web"}),
        ({"valueFiles": ["absent.yaml", "absent/*"], "ignoreMissingValueFiles": True}, {"a": "chart"}),
        ({"valueFiles": ["one.yaml"], "values": "a: text\n"}, {"a": "text", "b": "one"}),
        ({"values": "a: text\nb: text\n", "valuesObject": {"a": "object"}}, {"a": "object", "b": "chart"}),
        ({"valuesObject": {"a": None}}, {"a": None}),
        ({"valuesObject": {"a": "object"}, **parameter("1")}, {"a": 1}),
        (parameter("1", forceString=True), {"a": "1"}),
        (parameter("x,y"), {"a": "x,y"}),
        (parameter("{x,y}"), {"a": ["x", "y"]}),
        (parameter("${ARGOCD_APP_PROJECT_NAME}-$HOME$$"), {"a": "default-$"}),
        ({"parameters": [{"name": "a", "value": "first"}, {"name": "a", "value": "last"}]}, {"a": "last"}),
        ({"fileParameters": [{"name": "a", "path": "text"}]}, {"a": "from a file"}),
        ({"kubeVersion": "1.21.0", "apiVersions": ["x/v1"]}, {"kube": "v1.21.0 true"}),
    ],
    ids=str,
)
def test_what_a_chart_is_given(load, options, expected):
    manifests = load({APP: application(helm=options), **FILES})
    assert found(manifests) == []
    assert of_kind(manifests, "ConfigMap")["out"].body["data"].items() >= expected.items()


@pytest.mark.parametrize(("skips", "expected"), [(False, ["crd", "out"]), (True, ["out"])])
def test_crds_are_applied_unless_skipped(load, skips, expected):
    files = {APP: application(helm={"skipCrds": skips}), **FILES, "apps/web/crds/a.yaml": config_map("crd")}
    assert names(load(files)) == expected


@pytest.mark.parametrize(
    ("options", "line"),
    [
        ({"valueFiles": ["/envs/web.yaml"]}, "a: web"),
        ({"valuesObject": {"a": "object"}}, "a: object"),
        (parameter("given"), "value: given"),
    ],
    ids=str,
)
def test_a_value_is_located_where_it_is_set(load, options, line):
    manifests = load(files := {APP: application(helm=options), **FILES})
    assert line_at(files, of_kind(manifests, "ConfigMap")["out"].at("data", "a")) == line


@pytest.mark.parametrize(
    ("file", "code"),
    [
        ("absent.yaml", "helm-failed"),
        ("absent/*.yaml", "source-failed"),
        ("../../../outside.yaml", "source-failed"),
        ("https://values.example/a.yaml", "source-not-read"),
    ],
)
def test_a_values_file_that_cannot_be_had(load, file, code):
    manifests = load(files := {APP: application(helm={"valueFiles": [file]}), **FILES})
    assert [(finding.code, line_at(files, finding.at)) for finding in manifests.findings] == [(code, f"- {file}")]


@pytest.mark.parametrize(("revision", "expected"), [("main", ["out"]), ("v1", [])])
def test_values_come_from_a_source_with_a_ref(load, revision, expected):
    sources = [source(helm={"valueFiles": ["$values/envs/z.yaml"]}), source("", ref="values", targetRevision=revision)]
    manifests = load({APP: application(fields={"source": None, "sources": sources}), **FILES})
    assert [name for name, each in of_kind(manifests, "ConfigMap").items() if each.body["data"]["a"] == "z"] == expected
    assert found(manifests) == ([] if expected else [("source-not-read", APP)])


def test_the_commit_is_not_known_before_the_merge(load):
    manifests = load({APP: application(helm=parameter("$ARGOCD_APP_REVISION_SHORT")), **FILES})
    assert found(manifests) == [("revision-in-manifests", APP)]
