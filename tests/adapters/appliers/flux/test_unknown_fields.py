"""Flux objects that the hub would refuse, or that say more than is understood."""

import pytest

from tests.adapters.appliers.flux.repos import OURS, SHOP, WEB, flux, kustomization, review, start, web

RELEASE = flux("HelmRelease", "web", chart={"spec": {"chart": "charts/web", "sourceRef": OURS}}, value={"tag": "2"})
SLIPS = {
    "field": ({}, {SHOP: kustomization(targetNamspace="shop")}),
    "field-of-post-build": ({}, {SHOP: kustomization(postBuild={"substitue": {"TAG": "2"}})}),
    "version": ({}, {SHOP: kustomization().replace("/v1", "/v2")}),
    "field-of-a-release": ({}, {"clusters/hub/web.yaml": RELEASE}),
    "later-edit-of-its-folder": ({SHOP: kustomization(newInFlux=True)}, {WEB: web("2.0")}),
    "later-edit-of-its-chart": ({"clusters/hub/web.yaml": RELEASE}, {"charts/web/values.yaml": "tag: a"}),
}


@pytest.mark.parametrize("name", SLIPS)
def test_it_gets_no_tick(tmp_path, name):
    base, change = SLIPS[name]
    result = review(start(tmp_path / "repo", base), change)
    assert (result.tick, [found.split()[0] for found in result.findings]) == (False, ["source-not-understood"])
