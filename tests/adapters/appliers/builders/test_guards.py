"""What a builder may read, and its limits. Everything "outside" is a file or a server that the test sets up."""

import os
import subprocess
import sys

import pytest

from reconciler.adapters.appliers.builders import landlock, sandbox
from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.appliers.helm.release import Release, ValuesFile
from reconciler.adapters.appliers.helm.rendering import template
from reconciler.model.findings import CannotRun, Position
from tests.support import gitrepos
from tests.support.charts import chart, config_map, package
from tests.support.programs import need

AT = Position("release.yaml", 7)
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(9))
OUTSIDE = config_map("a: from-outside")


@pytest.fixture
def outside(tmp_path):
    gitrepos.write(tmp_path / "outside", {"kustomization.yaml": "resources: [a.yaml]", "a.yaml": OUTSIDE, **chart()})
    return tmp_path / "outside"


def refusal(manifests):
    assert manifests.unreadable
    assert not manifests.documents
    assert "from-outside" not in repr(manifests)
    return manifests.findings[0]


@pytest.mark.parametrize(
    "field",
    [
        "resources: [%s]",
        "components: [%s]",
        "transformers: [%s]",
        "patchesStrategicMerge: [%s]",
        "patches: [{path: %s}]",
        "configMapGenerator: [{name: a, files: [%s]}]",
        "helmCharts: [{name: web, valuesFile: %s}]",
        "helmCharts: [{name: %s}]",
        "helmGlobals: {chartHome: %s}\nhelmCharts: [{name: web}]",
    ],
)
@pytest.mark.parametrize("start", ["", "{/", "a\\nb/", "a: b\\nc: d/"])
def test_no_spelling_of_a_path_leads_outside(build, outside, field, start):
    path = f'"{start}{"../" * 20}{str(outside)[1:]}"'
    assert "outside the repository" in refusal(build({"kustomization.yaml": field % path})).message


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("resources: ['file:///absent//base']", "never fetched"),
        ("helmCharts: [{name: web, releaseName: --enable-dns}]", "releaseName"),
        ("helmChartInflationGenerator: [{chartName: web}]", "only from `helmCharts`"),
        ("generators: ['{apiVersion: builtin, kind: HelmChartInflationGenerator}']", "only from `helmCharts`"),
        ("transformers: [edited]", "settings of plugins"),
        ("transformers: ['{apiVersion: example.com/v1, kind: Mine, metadata: {name: a}}']", "plugin"),
    ],
)
def test_what_kustomize_could_be_led_to_run_is_refused(build, text, says):
    files = {"kustomization.yaml": text, "edited/kustomization.yaml": "patches: []", **chart("charts/web")}
    assert says in refusal(build(files)).message


def test_an_alias_bomb_is_refused_before_a_builder_sees_it(build, render):
    patch = "patches:\n- target: {kind: ConfigMap}\n  patch: |\n" + "".join(f"    {x}\n" for x in BOMB.splitlines())
    found = refusal(build({"kustomization.yaml": patch}))
    assert (found.code, found.at[:2]) == ("refused-over-limit", ("kustomization.yaml", 3))
    found = refusal(render({**chart("web"), "v.yaml": BOMB}, values=(ValuesFile("v.yaml", AT),)).manifests)
    assert (found.code, found.at.file) == ("refused-over-limit", "v.yaml")


def test_a_chart_reads_nothing_outside(render, tree, outside):
    needs = f"dependencies:\n- name: web\n  repository: file://{outside}\n"
    assert refusal(render(chart("web", more=needs)).manifests).at[:2] == ("web/Chart.yaml", 6)
    assert "outside" in refusal(render({}, "../outside").manifests).message
    assert "outside" in refusal(render(chart("web"), values=(ValuesFile("../outside/a.yaml", AT),)).manifests).message
    assert "outside" in refusal(render({"w.tgz": package({"../a.yaml": ""})}, "w.tgz").manifests).message
    linked = tree(chart("web"))
    (linked.root / "web/templates/a.yaml").symlink_to(outside / "a.yaml")
    assert "outside" in refusal(template(linked, Remotes(), Release("web", "web", "shop", AT)).manifests).message


def test_a_chart_gets_no_schema_cluster_or_setting_from_elsewhere(render, server, monkeypatch):
    monkeypatch.setenv("HELM_KUBEAPISERVER", server.url)
    files = chart("web", a=config_map("""a: '{{ lookup "v1" "Secret" "" "" }}'"""))
    files["web/values.schema.json"] = f'{{"$ref": "{server.url}/schema.json"}}'
    assert render(files).manifests.documents[0].body["data"] == {"a": "map[]"}
    assert not server.asked


def test_a_builder_has_none_of_the_users_environment(monkeypatch):
    monkeypatch.setenv("HELM_NAMESPACE", "mine")
    assert sandbox.run((need("helm"), "env", "HELM_NAMESPACE"), {}).output == b"default\n"


@pytest.mark.skipif(landlock.version() < 4, reason="this kernel's Landlock does not cover files and TCP")
def test_the_kernel_holds_a_builder_to_its_copy(outside, server):
    server.files["/a.yaml"] = OUTSIDE.encode()
    command = (need("kustomize"), "build", "--load-restrictor=LoadRestrictionsNone")
    for entry in (outside / "a.yaml", f"{server.url}/a.yaml"):
        output, complaint = sandbox.run(command, {"kustomization.yaml": f"resources: ['{entry}']".encode()})
        assert (output, "permission denied" in complaint) == (None, True)
    assert not server.asked
    assert (outside / "a.yaml").read_text() == OUTSIDE


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="only Linux limits memory")
@pytest.mark.parametrize(("size", "says"), [(3_000_000_000, "memory"), (17_000_000, "prints more")])
def test_memory_and_output_are_limited(render, size, says):
    found = refusal(render(chart("web", a=config_map(f'a: {{{{ repeat {size} "x" }}}}'))).manifests)
    assert (found.code, says in found.message) == ("refused-over-limit", True)


def test_a_slow_builder_is_ended_with_its_children(tmp_path, monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_SECONDS", 0.3)
    os.mkfifo(tmp_path / "held")
    held = os.open(tmp_path / "held", os.O_RDONLY | os.O_NONBLOCK)
    (tmp_path / "slow").write_text(f"#!/bin/sh\nsleep 600 >{tmp_path}/held &\nwait\n")
    (tmp_path / "slow").chmod(0o755)
    with pytest.raises(CannotRun, match="did not finish"):
        sandbox.run((str(tmp_path / "slow"),), {})
    os.set_blocking(held, True)
    # This returns only when the child, which holds the other end, is gone.
    assert os.read(held, 1) == b""
    os.close(held)


def test_kustomizes_error_is_shown_with_credentials_masked(build):
    broken = (
        "apiVersion: v1\nkind: Pod\nspec:\n  env: [{name: DB_PASSWORD, value: x7Kq42zW}]\n  from: [{kind: Secret}]\n"
    )
    message = refusal(build({"kustomization.yaml": "resources: [a.yaml]", "a.yaml": broken})).message
    assert "missing metadata.name" in message
    assert "x7Kq42zW" not in message


def test_a_builder_does_not_outlive_a_killed_command(tmp_path):
    os.mkfifo(tmp_path / "held")
    (tmp_path / "slow").write_text(f"#!/bin/sh\nexec sleep 600 >{tmp_path}/held\n")
    (tmp_path / "slow").chmod(0o755)
    script = f"import {sandbox.__name__} as sandbox; sandbox.run([{str(tmp_path / 'slow')!r}], {{}})"
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment) as command, open(tmp_path / "held") as held:
        command.kill()
        assert held.read() == ""
