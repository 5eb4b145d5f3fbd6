"""Inputs that broke other tools, and files as people save them, through the command line on the example repository."""

import json
import shutil

import pytest

from reconciler.api.yaml.limits import MAX_FILE_BYTES
from reconciler.model.shipped_files import EXAMPLES
from tests.support import gitrepos
from tests.support.cli import run, run_json

CLUSTERS, STRATEGY, EXPORT = "manifests/clusters.yaml", "manifests/strategy.yaml", "hub/export.yaml"
RUN, PLACEMENT, WORKLOADS = (f"manifests/shop/{name}.yaml" for name in ("run", "placement", "workloads"))


@pytest.fixture
def repo(tmp_path):
    return shutil.copytree(EXAMPLES / "repo", tmp_path / "dépôt 1")


def edit(repo, file, old, new):
    text = (repo / file).read_text()
    assert old in text
    (repo / file).write_text(text.replace(old, new, 1))


def plan_of(repo):
    """Without positions, which move with the layout."""
    code, plan = run_json("plan", "--repo", repo)
    return code, plan["runs"], plan["placements"], [each["message"] for each in plan["findings"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_repository_saved_on_windows_gives_the_same_plan(repo, encoding):
    clean = plan_of(repo)
    for file in list(repo.rglob("*.yaml")):
        data = file.read_text().replace("\n", "\r\n").encode(encoding)
        file.unlink()
        (file if file.name == "reconciler.yaml" else file.with_name(f"mes {file.stem} é.YML")).write_bytes(data)
    assert plan_of(repo) == clean


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        pytest.param(STRATEGY, "  - name: prod\n", "  - <<: {name: canary}\n    name: prod\n", id="merge-key"),
        pytest.param(
            STRATEGY, "  name: rings\n", "  name: rings\n  annotations: {a: 2026-01-02, b: 12:30}\n", id="dates"
        ),
        pytest.param(STRATEGY, "  name: rings\n", "  name: rings\n  annotations:\n    a: =\n", id="equals"),
        pytest.param(EXPORT, "    labels:\n", "    labels:\n      unused: =\n", id="equals-in-the-export"),
        pytest.param(RUN, "apiVersion", "---\n# note\n---\n---\napiVersion", id="empty-documents"),
        pytest.param(RUN, "apiVersion", "apiVersion: v1\nkind: List\nitems: null\n---\napiVersion", id="empty-list"),
    ],
)
def test_what_kubectl_accepts_changes_no_verdict(repo, file, old, new):
    clean = plan_of(repo)
    edit(repo, file, old, new)
    assert plan_of(repo)[:3] == clean[:3]


def test_other_yaml_beside_the_manifests_changes_nothing(repo):
    clean = plan_of(repo)
    files = {"chart/Chart.yaml": "name: a", "chart/templates/p.yaml": "v: {{ .Values.v }}", ".gitlab-ci.yml": "a: {}"}
    gitrepos.write(repo / "manifests", files)
    assert plan_of(repo) == clean


@pytest.mark.parametrize(
    ("file", "old", "new", "code", "words"),
    [
        (STRATEGY, "  stages:\n", "  stages: []\n  stages:\n", "duplicate-key", "lines 7 and 8"),
        (CLUSTERS, "region: eu", "region: no", "refused-type", '"no"'),
        (CLUSTERS, "region: eu", "region: y", "refused-type", '"y"'),
        (WORKLOADS, "release: '1.0'", "release: 1.10", "refused-type", '"1.10"'),
        (STRATEGY, "env: staging", "wave: 1", "refused-type", '"1"'),
        (RUN, "state: Initialize", "resourceSnapshotIndex: 0", "refused-type", '"0"'),
        (RUN, "name: shop-1-0", "name: {{ .Values.v }}", "refused-syntax", "template"),
        (RUN, "state: Initialize", "state: Stop", "refused-update", "Initialize to Stop"),
        (RUN, "placementName: shop", "placementName: other", "refused-update", "cannot change"),
        (PLACEMENT, "type: External", "type: RollingUpdate", "refused-update", "External"),
    ],
)
def test_a_fault_has_its_line_and_fix(repo, file, old, new, code, words):
    edit(repo, file, old, new)
    exit_code, plan = run_json("plan", "--repo", repo)
    (finding,) = (each for each in plan["findings"] if each["code"] == code)
    assert (exit_code, finding["file"]) == (1, file)
    assert (repo / file).read_text().splitlines()[finding["line"] - 1].strip() in new
    assert words in finding["message"] + finding["hint"]


def test_a_cluster_that_joins_a_stage_aborts_the_run(repo):
    last = (repo / CLUSTERS).read_text().rpartition("---\n")[2]
    (repo / "manifests/new.yaml").write_text(last.replace("prod-ap", "prod-af"))
    code, plan = run_json("plan", "--repo", repo)
    assert (code, [each["verdict"] for each in plan["runs"]]) == (1, ["aborts"])
    assert "prod-af" in json.dumps(plan["findings"])


@pytest.mark.parametrize("command", ["validate", "plan"])
def test_a_pipe_past_the_limit_is_refused(repo, command):
    result = run(command, "--repo", repo, "--manifests", "-", stdin=b"#" * (MAX_FILE_BYTES + 2))
    assert (result.exit_code, "refused-over-limit" in result.stdout) == (1, True)
