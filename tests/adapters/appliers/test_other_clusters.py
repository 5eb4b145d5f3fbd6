"""Appliers that serve another cluster, which may be the hub as a management cluster sees it."""

import pytest

from tests.adapters.appliers.argocd.apps import HUB, application, dump
from tests.adapters.appliers.flux.repos import (
    CONFIG,
    PLACEMENT,
    SHOP,
    SYNC,
    WEB,
    config_map,
    kustomization,
    review,
    start,
    web,
)

ACCESS = {"secretRef": {"name": "hub-access"}}
ONLY_ARGO = {SYNC: None, "clusters/hub/flux-system/kustomization.yaml": None}


def app(name, path, /, **destination):
    return "---\n" + application(path, name=name, fields={"destination": {"namespace": "shop", **destination}})


def cluster_secret(name, server, token):
    head = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "cluster", "namespace": "argocd"}}
    return {"clusters/hub/secret.yaml": dump({**head, "stringData": {"name": name, "server": server, "config": token}})}


# The files, the setting that names the hub, and where the Deployment lies.
REMOTE_HUBS = {
    "flux": ({SHOP: kustomization(kubeConfig=ACCESS)}, "flux-system/hub-access", WEB),
    "argo-by-server": ({**ONLY_ARGO, SHOP: app("shop", "apps/shop", server="https://hub/")}, "https://hub", WEB),
    "argo-with-workloads-apart": (
        {
            **ONLY_ARGO,
            SHOP: app("shop", "apps/shop", name="hub") + app("web", "apps/web", name="hub"),
            WEB: None,
            "apps/web/web.yaml": web(),
        },
        "hub",
        "apps/web/web.yaml",
    ),
    "placements-not-in-git": ({SHOP: kustomization(kubeConfig=ACCESS), PLACEMENT: None}, "hub-access", WEB),
}


@pytest.mark.parametrize("name", REMOTE_HUBS)
def test_a_cluster_that_may_be_the_hub_costs_the_tick_until_it_is_named(tmp_path, name):
    files, destination, edited = REMOTE_HUBS[name]
    unnamed = review(start(tmp_path / "repo", files), {edited: web("2.0")})
    assert (unnamed.tick, [found.split()[0] for found in unnamed.findings]) == (False, ["source-not-read"])
    (tmp_path / "named").mkdir()
    settings = {"reconciler.yaml": f"{CONFIG}hubDestinations: ['{destination}']"}
    named = review(start(tmp_path / "named/repo", files | settings), {edited: web("2.0")})
    assert (named.findings, "web:2.0" in named.diff) == ([], True)


QUIET = {
    "beside-a-cluster-in-doubt": (REMOTE_HUBS["flux"][0], {"src/values.yaml": "a: 1"}),
    "another-hub": (
        {SHOP: kustomization(kubeConfig=ACCESS), "reconciler.yaml": CONFIG + "hubDestinations: [in-cluster]"},
        {WEB: web("2.0")},
    ),
    "its-source-inside-the-entry-folder": (
        {**ONLY_ARGO, SHOP: app("shop", "apps/shop", **HUB) + app("edge", "clusters/hub/edge", name="edge")},
        {"clusters/hub/edge/settings.yaml": config_map("edge")},
    ),
    "new-credentials-of-a-cluster": (
        {**ONLY_ARGO, SHOP: app("shop", "apps/shop", name="hub"), **cluster_secret("hub", HUB["server"], "one")},
        cluster_secret("hub", HUB["server"], "two"),
    ),
}


@pytest.mark.parametrize("name", QUIET)
def test_what_concerns_only_another_cluster_gets_a_tick(tmp_path, name):
    base, change = QUIET[name]
    result = review(start(tmp_path / "repo", base), change)
    assert (result.findings, result.diff, result.tick) == ([], "", True)
