"""Changes that take away what applies some files, or what it waits for, and leave the files."""

import pytest

from tests.adapters.appliers.argocd.apps import FINALIZER, application
from tests.adapters.appliers.flux.repos import SHOP, SYNC, WEB, kustomization, review, start, sync, web

APP, INFRA = "clusters/hub/web.yaml", "clusters/hub/infra.yaml"
INSIDE = {
    SYNC: None,
    "clusters/hub/flux-system/kustomization.yaml": None,
    WEB: None,
    "clusters/hub/web/web.yaml": web(),
}
ELSEWHERE = sync().replace("clusters/hub", "clusters/new")
WAITING = {
    SHOP: kustomization(dependsOn=[{"name": "infra"}]),
    INFRA: kustomization("infra", "infra"),
    "infra/.keep": "",
}
CASES = {
    "application-deleted": (
        {**INSIDE, APP: application("clusters/hub/web", finalizers=[FINALIZER])},
        {APP: None},
        ["owner-changed"],
    ),
    "application-deleted-without-its-objects": ({**INSIDE, APP: application("clusters/hub/web")}, {APP: None}, []),
    "root-points-elsewhere": ({"clusters/new/sync.yaml": ELSEWHERE}, {SYNC: ELSEWHERE}, ["owner-changed"]),
    "dependency-deleted": (WAITING, {INFRA: None}, ["change-not-applied"]),
    "dependency-was-never-in-git": ({**WAITING, INFRA: None}, {WEB: web("2.0")}, []),
}


@pytest.mark.parametrize("name", CASES)
def test_the_tick_goes_if_objects_are_deleted_or_stall(tmp_path, name):
    base, change, codes = CASES[name]
    result = review(start(tmp_path / "repo", base), change)
    assert (result.tick, [found.split()[0] for found in result.findings]) == (not codes, codes)
