"""A remote base that the settings do not allow, in a source that is followed."""

import pytest

from tests.adapters.appliers.argocd.apps import application
from tests.adapters.appliers.flux.repos import WEB, kustomization, review, start, web
from tests.support import gitrepos
from tests.support.cli import run
from tests.support.programs import need

LISTING = "infra/kustomization.yaml"


def base(ref):
    return {LISTING: f"resources: ['https://git.example/other/infra//base?ref={ref}']\n"}


@pytest.mark.parametrize("applier", [kustomization("infra", "./infra"), application("infra")], ids=["flux", "argo"])
def test_it_blocks_only_a_change_to_its_source(tmp_path, applier):
    need("kustomize")
    repo = start(tmp_path / "repo", {"clusters/hub/infra.yaml": applier, **base("v1")})
    validated = run("validate", "--repo", repo)
    assert (validated.exit_code, "remoteSources" in validated.output) == (0, True)
    assert review(repo, {WEB: web("2.0")}).tick
    gitrepos.commit(repo, base("v2"))
    planned = run("plan", "--repo", repo, "--base", "main")
    assert (planned.exit_code, "source-not-understood" in planned.output) == (1, True)
