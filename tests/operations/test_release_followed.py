"""Where `release` writes for a placement that Flux or Argo CD applies."""

import pytest

from tests.adapters.appliers.argocd.apps import URL, application
from tests.adapters.appliers.flux.repos import OURS, flux, kustomization, sync
from tests.support import gitrepos
from tests.support.cli import run, run_json
from tests.support.programs import need
from tests.support.scenario import Scenario

SYNC = "clusters/hub/sync.yaml"
CHART = {"chart/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}"}
FROM_GIT = {"spec": {"chart": "chart", "sourceRef": OURS}}


@pytest.fixture
def applied_from(tmp_path):
    def applied_from(folder, files, settings=""):
        shop = Scenario("lifecycle/07-succeeded")
        shop.set_image("example.com/web:2")
        repo = shop.write(tmp_path)
        (repo / folder).parent.mkdir(exist_ok=True)
        (repo / "manifests").rename(repo / folder)
        config = f"staleAfter: 0s\npaths: {{manifests: clusters/hub}}\nrepositories: ['{URL}']\n{settings}"
        gitrepos.write(repo, {"reconciler.yaml": config, **files})
        return repo

    return applied_from


def test_a_kustomization_of_another_source_is_left_alone(applied_from):
    repo = applied_from("apps/shop", {SYNC: sync() + kustomization(), "apps/kustomization.yaml": "resources:\n- a\n"})
    assert run_json("release", "shop", "--repo", repo)[1]["files"] == ["apps/shop/shop-1.yaml"]


def test_an_application_that_is_not_automated_needs_a_sync(applied_from):
    repo = applied_from("apps/shop", {SYNC: application("apps/shop", fields={"syncPolicy": None})})
    assert "After the merge, sync Application/argocd/web." in run_json("release", "shop", "--repo", repo)[1]["next"]


def test_the_run_of_a_chart_goes_beside_its_release(applied_from):
    need("helm")
    repo = applied_from("chart/templates", {SYNC: sync() + flux("HelmRelease", "shop", chart=FROM_GIT), **CHART})
    assert run_json("release", "shop", "--repo", repo)[1]["files"] == ["clusters/hub/shop-1.yaml"]


def test_no_run_goes_to_a_management_cluster(applied_from):
    need("helm")
    release = flux("HelmRelease", "shop", chart=FROM_GIT, kubeConfig={"secretRef": {"name": "hub"}})
    repo = applied_from("chart/templates", {SYNC: sync() + release, **CHART}, "hubDestinations: [hub]")
    result = run("release", "shop", "--repo", repo)
    assert (result.exit_code, "comes from the chart of" in result.output) == (3, True)
