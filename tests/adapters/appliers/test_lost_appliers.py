"""Changes that take away what applies some files, or what it waits for, and leave the files."""

import pytest

from tests.adapters.appliers.argocd.apps import FINALIZER, application
from tests.adapters.appliers.flux.repos import (
    FILES,
    SHOP,
    SYNC,
    WEB,
    config_map,
    kustomization,
    review,
    start,
    sync,
    web,
)
from tests.support.cli import run

APP, INFRA = "clusters/hub/web.yaml", "clusters/hub/infra.yaml"
INSIDE = {
    SYNC: None,
    "clusters/hub/flux-system/kustomization.yaml": None,
    WEB: None,
    "clusters/hub/web/web.yaml": web(),
}
ELSEWHERE = sync().replace("clusters/hub", "clusters/new")
NEW_ROOT = {"clusters/new/sync.yaml": ELSEWHERE}
WAITING = {
    SHOP: kustomization(dependsOn=[{"name": "infra"}]),
    INFRA: kustomization("infra", "infra"),
    "infra/.keep": "",
}
CASES = {
    "application-deleted-without-its-objects": ({**INSIDE, APP: application("clusters/hub/web")}, {APP: None}, []),
    "root-points-to-a-copy": ({**NEW_ROOT, "clusters/new/shop.yaml": kustomization()}, {SYNC: ELSEWHERE}, []),
    "root-points-elsewhere-and-keeps": ({**NEW_ROOT, SHOP: kustomization(prune=False)}, {SYNC: ELSEWHERE}, []),
    "file-moves-to-the-entry-folder": (
        {**INSIDE, APP: application("clusters/hub/web"), "clusters/hub/web/a.yaml": config_map("a", "other")},
        {"clusters/hub/web/web.yaml": None, "clusters/hub/deployment.yaml": web()},
        ["owner-changed"],
    ),
    "dependency-deleted": (WAITING, {INFRA: None}, ["change-not-applied"]),
    "dependency-was-never-in-git": ({**WAITING, INFRA: None}, {WEB: web("2.0")}, []),
}


@pytest.mark.parametrize("name", CASES)
def test_the_tick_goes_if_objects_are_deleted_or_stall(tmp_path, name):
    base, change, codes = CASES[name]
    result = review(start(tmp_path / "repo", base), change)
    assert (result.tick, [found.split()[0] for found in result.findings]) == (not codes, codes)


@pytest.mark.parametrize("applier", ["argo-cd", "flux"])
def test_objects_that_their_owner_deletes_empty_the_clusters(tmp_path, applier):
    shop = {path.replace("apps/", "clusters/hub/"): text for path, text in FILES.items() if path.startswith("apps/")}
    argo = {**INSIDE, **shop, "clusters/hub/web/web.yaml": None, SHOP: None}
    argo[APP] = application("clusters/hub/shop", finalizers=[FINALIZER])
    base, change = (NEW_ROOT, {SYNC: ELSEWHERE}) if applier == "flux" else (argo, {APP: None})
    repo = start(tmp_path / "repo", base)
    result = review(repo, change)
    (harm,) = (found for found in result.document["findings"] if found["severity"] == "error")
    assert (result.emptied, run("plan", "--repo", repo, "--base", "main").exit_code) == (6, 1)
    assert run("plan", "--repo", repo, "--base", "main", "--allow", f"{harm['code']}:shop").exit_code == 0
