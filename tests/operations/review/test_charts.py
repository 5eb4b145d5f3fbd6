"""Charts through the command line: in a review, in the record and in a replay."""

import json
import shutil

import pytest
import yaml
from platformdirs import user_cache_path

from reconciler.adapters.status.layout import PROVENANCE
from tests.operations.review.branches import CONFIG, codes
from tests.support.charts import Server, chart, config_map
from tests.support.cli import run
from tests.support.programs import need

LISTING, CHART = "manifests/app/kustomization.yaml", "manifests/app/charts/web"
TEMPLATE = f"{CHART}/templates/a.yaml"
STAMPED = config_map("conf: |\n    at {{ now.UnixNano }}\n    level: 1\n    size: 1\n  id: {{ uuidv4 }}")


@pytest.fixture(autouse=True)
def _programs():
    need("helm")
    need("kustomize")


@pytest.fixture
def server():
    with Server() as server:
        server.publish("1.0.0")
        yield server


def remote(server):
    listing = (
        f"helmCharts: [{{name: web, releaseName: app, namespace: shop, version: 1.x, repo: '{server.url}/charts'}}]"
    )
    return {LISTING: listing}, {"reconciler.yaml": f"{CONFIG}remoteSources: ['{server.url}/charts']\n"}


def reconcile(branch):
    """Whether it made a commit."""
    before = branch.git("rev-parse", "HEAD")
    result = run("reconcile", "--repo", branch.repo)
    assert result.exit_code == 0, result.output
    return branch.git("rev-parse", "HEAD") != before


def test_a_change_does_not_allow_its_own_remote(settled, server):
    listing, settings = remote(server)
    settled.commit(listing | settings)
    exit_code, plan = settled.json()
    assert (exit_code, "kustomize-failed" in codes(plan["findings"]), server.asked) == (1, True, [])
    settled.on_main(settings)
    assert settled.json()[0] == 0
    assert "web:1.0.0" in settled.plan("-o", "markdown").stdout


def test_both_sides_share_one_resolution(settled, server):
    listing, settings = remote(server)
    settled.on_main(listing | settings)
    settled.edit(LISTING, "1.x,", "1.x, valuesInline: {replicas: 3},")
    assert settled.json()[0] == 0
    assert server.asked == ["/charts/index.yaml", "/charts/web-1.0.0.tgz"]


def test_verify_replays_with_the_recorded_versions(settled, server):
    listing, settings = remote(server)
    settled.commit(listing | settings)
    for version in ("1.0.0", "1.1.0"):
        digest = server.publish(version)
        assert reconcile(settled)
        (recorded,) = yaml.safe_load(settled.read(f"status/{PROVENANCE}"))["remotes"]
        assert (recorded["wanted"], recorded["version"]) == ("1.x", version)
    assert recorded["digest"] == digest
    server.publish("1.2.0")
    shutil.rmtree(user_cache_path("kubefleet-reconciler"))
    result = run("verify", "--repo", settled.repo)
    assert result.exit_code == 0, result.output


def test_a_chart_that_varies_is_no_change_but_an_edit_in_it_is(settled):
    settled.on_main({LISTING: "helmCharts: [{name: web}]", **chart(CHART, a=STAMPED)})
    # This makes another build of it, with the same objects.
    settled.edit(TEMPLATE, "kind:", "# A comment.\nkind:")
    plan = settled.json()[1]
    assert (plan["changes"]["objects"], plan["findings"]) == ([], [])
    settled.edit(TEMPLATE, "size: 1", "size: 2")
    assert "size: 2" in settled.plan("-o", "markdown").stdout


def test_a_line_that_goes_from_beside_what_varies_gets_no_tick(settled):
    settled.on_main({LISTING: "helmCharts: [{name: web}]", **chart(CHART, a=STAMPED)})
    settled.edit(TEMPLATE, "    level: 1\n", "")
    assert "value-unknown" in codes(settled.json()[1]["findings"])


def test_a_chart_that_varies_makes_no_commit_and_is_replayed(settled):
    settled.commit({LISTING: "helmCharts: [{name: web}]", **chart(CHART, a=STAMPED)})
    assert reconcile(settled)
    settled.edit(TEMPLATE, "kind:", "# A comment.\nkind:")
    assert not reconcile(settled)
    assert run("verify", "--repo", settled.repo).exit_code == 0


def test_the_hubs_value_stands_for_what_varies(settled):
    (settled.repo / "manifests/workloads.yaml").rename(settled.repo / "workloads.txt")
    template = settled.read("workloads.txt")
    assert "example.com/web:" in template
    settled.commit({LISTING: "helmCharts: [{name: web}]", **chart(CHART, a=template)})
    plain = json.loads(run("plan", "--repo", settled.repo, "-o", "json").stdout)
    settled.edit(TEMPLATE, "example.com/web:", "{{ randAlpha 9 }}:")
    varying = json.loads(run("plan", "--repo", settled.repo, "-o", "json").stdout)
    assert "chart-not-repeatable" in codes(varying["findings"])
    assert varying["placements"] == plain["placements"]
