"""An Application's kustomize parameters, against the `kustomize edit` commands that Argo CD runs."""

import subprocess

import pytest
import yaml

from tests.adapters.appliers.argocd.apps import (
    APP,
    application,
    config_map,
    deployment,
    dump,
    found,
    line_at,
    names,
    of_kind,
)
from tests.support import gitrepos
from tests.support.programs import need

KUSTOMIZATION = """\
resources: [web.yaml]
namespace: shop
namePrefix: old-
commonAnnotations: {team: a}
images: [{name: example.com/web, newName: mirror.example/web, newTag: '1.5'}]
replicas: [{name: web, count: 3}]
"""
COMPONENT = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [extra.yaml]\n"
FILES = {
    "apps/web/kustomization.yaml": KUSTOMIZATION,
    "apps/web/web.yaml": deployment(),
    "apps/extra/kustomization.yaml": COMPONENT,
    "apps/extra/extra.yaml": config_map("extra"),
}
PATCH = "- {op: add, path: /spec/paused, value: true}"
IMAGES = [
    "example.com/web:2.0",
    "example.com/web=other.example:5000/web",
    "example.com/web=other.example/web:2.0",
    "example.com/web=*:2.0",
    "example.com/web=other.example/web:*",
    "example.com/web@sha256:abc",
    "example.com/web:2.0@sha256:abc",
    "mirror.example/web:3.0",
]


@pytest.fixture(autouse=True)
def kustomize():
    return need("kustomize")


@pytest.mark.parametrize(
    ("parameters", "command"),
    [
        ({"namePrefix": "new-"}, "set nameprefix new-"),
        ({"nameSuffix": "-b"}, "set namesuffix -- -b"),
        ({"namespace": "other"}, "set namespace other"),
        *(({"images": [image]}, f"set image {image}") for image in IMAGES),
        ({"images": ["example.com/web:$ARGOCD_APP_SOURCE_TARGET_REVISION"]}, "set image example.com/web:main"),
        ({"replicas": [{"name": "web", "count": "0"}]}, "set replicas web=0"),
        ({"commonLabels": {"a": "${ARGOCD_APP_NAME}"}}, "add label a:web"),
        ({"commonLabels": {"a": "b"}, "labelWithoutSelector": True}, "add label --without-selector a:b"),
        (
            {"commonLabels": {"a": "b"}, "labelWithoutSelector": True, "labelIncludeTemplates": True},
            "add label --without-selector --include-templates a:b",
        ),
        ({"commonAnnotations": {"a": "$ARGOCD_APP_NAME"}}, "add annotation a:$ARGOCD_APP_NAME"),
        (
            {"commonAnnotations": {"a": "$ARGOCD_APP_NAME$$$X"}, "commonAnnotationsEnvsubst": True},
            "add annotation a:web$",
        ),
        ({"commonAnnotations": {"team": "b"}, "forceCommonAnnotations": True}, "add annotation --force team:b"),
        ({"components": ["../extra"]}, "add component ../extra"),
        ({"components": ["../absent", "../extra"], "ignoreMissingComponents": True}, "add component ../extra"),
        ({"patches": [{"target": {"kind": "Deployment"}, "patch": PATCH}]}, "add patch --kind Deployment --patch"),
    ],
    ids=str,
)
def test_a_parameter_builds_what_kustomize_edit_does(load, tmp_path, kustomize, parameters, command):
    gitrepos.write(tmp_path / "real", FILES)
    for arguments in (["edit", *command.split(), *[PATCH] * ("patches" in parameters)], ["build"]):
        done = subprocess.run([kustomize, *arguments], cwd=tmp_path / "real/apps/web", capture_output=True, check=True)
    manifests = load({APP: application(kustomize=parameters), **FILES})
    assert found(manifests) == []
    assert [each.body for each in manifests.documents if each.owner] == list(yaml.safe_load_all(done.stdout))


@pytest.mark.parametrize(
    ("parameters", "line"),
    [
        ({"commonAnnotations": {"team": "b"}}, "team: b"),
        ({"images": ["example.com/web"]}, "- example.com/web"),
        ({"replicas": [{"name": "web", "count": "many"}]}, "count: many"),
        ({"commonLabels": {"a": "b"}, "labelIncludeTemplates": True}, "labelIncludeTemplates: true"),
        ({"components": ["../absent"]}, "- ../absent"),
    ],
    ids=str,
)
def test_a_parameter_that_kustomize_refuses(load, parameters, line):
    manifests = load(files := {APP: application(kustomize=parameters), **FILES})
    assert manifests.unreadable
    assert [line_at(files, finding.at) for finding in manifests.findings] == [line]


def test_an_override_file_outranks_the_application_and_is_where_the_value_is_edited(load):
    files = {
        APP: application(kustomize={"images": ["example.com/web:2.0"], "namePrefix": "a-"}),
        "apps/web/.argocd-source.yaml": "path: elsewhere\nkustomize: {images: ['example.com/web:3.0']}\n",
        "apps/web/.argocd-source-web.yaml": "kustomize:\n  images:\n  - example.com/web:4.0\n",
        "apps/web/.argocd-source-other.yaml": "kustomize: {namePrefix: b-}\n",
        **FILES,
    }
    web = of_kind(load(files), "Deployment")["a-web"]
    assert web.body["spec"]["template"]["spec"]["containers"][0]["image"] == "example.com/web:4.0"
    assert line_at(files, web.at("spec", "template", "spec", "containers", 0, "image")) == "- example.com/web:4.0"


def test_a_kustomization_outranks_a_chart_and_an_empty_block_chooses_nothing(load):
    files = {APP: application(directory={"recurse": False}, helm={}), "apps/web/Chart.yaml": "name: web\n", **FILES}
    assert names(load(files), "Deployment") == ["old-web"]


@pytest.mark.parametrize(
    ("flags", "builds"), [(None, True), ("--load-restrictor LoadRestrictionsNone", True), ("--enable-helm", False)]
)
def test_argo_cds_build_options_count_if_git_has_them(load, flags, builds):
    files = {APP: application(), **FILES, "apps/web/kustomization.yaml": "resources: [../extra/extra.yaml]\n"}
    if flags:
        metadata, data = {"name": "argocd-cm", "namespace": "argocd"}, {"kustomize.buildOptions": flags}
        files["clusters/hub/cm.yaml"] = dump(
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
        )
    assert ("extra" in names(load(files))) == builds
