"""`release` beside sources that were not read."""

import pytest

from tests.adapters.appliers.argocd.apps import HUB, URL, application
from tests.adapters.appliers.flux.repos import flux, kustomization
from tests.operations.test_release import hub_initializes, release
from tests.support import gitrepos
from tests.support.scenario import Scenario

OTHER = {"kind": "GitRepository", "name": "other"}
REPOSITORY = flux("GitRepository", "other", url="https://git.example/other.git")
TOOLS = {"destination": {**HUB, "namespace": "tools"}}
REMOTE = {"repoURL": "https://charts.example", "chart": "web", "targetRevision": "1.0.0"}
ELSEWHERE = REPOSITORY + kustomization("other", sourceRef=OTHER)


def step_beside(applier, shop, repo):
    shop.write(repo)
    gitrepos.write(repo, {"manifests/applier.yaml": applier, "apps/web/a.txt": ""})
    # With a history, what git lacks is known never to have been git's.
    gitrepos.init(repo, {"reconciler.yaml": f"repositories: ['{URL}']\nstaleAfter: 0s\n"})
    return release(repo)


@pytest.mark.parametrize(
    ("applier", "is_all_in_git", "expected"),
    [
        pytest.param(application(plugin={"name": "cdk8s"}), True, "notice", id="plugin-for-the-namespace"),
        pytest.param(application(plugin={"name": "cdk8s"}, fields=TOOLS), True, "nothing", id="plugin-for-another"),
        pytest.param(ELSEWHERE, False, "notice", id="repository-that-may-have-the-rest"),
        pytest.param(ELSEWHERE, True, "nothing", id="repository-with-nothing-left-to-have"),
        pytest.param(application(fields={"source": REMOTE}), False, "notice", id="chart-for-the-namespace"),
        pytest.param(application(fields={"source": REMOTE, **TOOLS}), False, "nothing", id="chart-for-another"),
    ],
)
def test_the_hub_is_asked_if_an_unread_source_may_hold_placed_objects(tmp_path, applier, is_all_in_git, expected):
    shop = Scenario("lifecycle/07-succeeded")
    if not is_all_in_git:
        shop.drop_from_git("Deployment")
    step = step_beside(applier, shop, tmp_path)
    assert (step["step"], "was not read" in step["summary"]) == (expected, expected == "notice")


@pytest.mark.parametrize(("maker", "names"), [("other", True), ("own", False)])
def test_fluxs_labels_tell_whose_an_object_is(tmp_path, maker, names):
    shop = Scenario("lifecycle/07-succeeded")
    shop.drop_from_git("Deployment")
    (web,) = (
        each for each in shop.hub("ResourceSnapshot")["spec"]["selectedResources"] if each["kind"] == "Deployment"
    )
    marks = {"kustomize.toolkit.fluxcd.io/name": maker, "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}
    web["metadata"].setdefault("labels", {}).update(marks)
    own = flux("GitRepository", "flux-system", url=URL, ref={"branch": "main"}) + kustomization("own", "./apps/web")
    assert ("was not read" in step_beside(ELSEWHERE + own, shop, tmp_path)["summary"]) == names


@pytest.mark.parametrize(("has_changed", "expected"), [(True, "run"), (False, "wait")])
def test_after_the_notice_the_content_is_still_not_taken_for_known(tmp_path, has_changed, expected):
    shop, applier = Scenario("lifecycle/07-succeeded"), application(plugin={"name": "cdk8s"})
    (notice,) = step_beside(applier, shop, tmp_path)["manifests"]
    hub_initializes(shop, notice, stamp=has_changed)
    shop.write_export(tmp_path)
    step = release(tmp_path)
    assert (step["step"], "was not read" in step["summary"]) == (expected, True)
