"""Works from a real API server."""

import time

import pytest
import yaml

from reconciler.adapters.hub import listing, works
from reconciler.adapters.hub.connection import JSON, Response, connect
from reconciler.api.works import PARENT_BINDING
from tests.adapters.export.hub_items import files_below, first
from tests.adapters.export.test_works import RECREATED, answers, items_of, of_kind, saved
from tests.planner.members.fleets import repository
from tests.support.apiserver import RBAC, api_server  # noqa: F401
from tests.support.cli import run, run_json
from tests.support.recordings import Case, cases

PLAIN = Case("works/envelope-renamed", "recordings-members")


@pytest.fixture
def server(api_server, monkeypatch):  # noqa: F811
    monkeypatch.setattr(listing, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(listing, "PAGE_SIZE", 3)
    monkeypatch.setattr(listing, "SNAPSHOT_PAGE_SIZE", 1)
    monkeypatch.setattr(works, "BINDINGS_AT_ONCE", 1)
    return api_server


def exported(server, repo, kubeconfig=None):
    repo.mkdir(exist_ok=True)
    done = run("export", "--repo", repo, "--kubeconfig", kubeconfig or server.kubeconfig)
    assert done.exit_code == 0, done.output
    return repo / "hub"


def admits_unseen_works(repo, hub):
    return "lacks Works" in str(run_json("plan", "--repo", repo, "--base", "main", "--hub", hub)[1])


class Watching:
    """Notes whose Works are read whole. With `expires`, the hub's moment is gone by the time of the Works."""

    def __init__(self, real, expires):
        self.real, self.expires, self.address, self.read_whole = real, expires, real.address, []

    def get(self, path, accept=JSON, **query):
        response = self.real.get(path, accept, **query)
        if path.endswith("/works"):
            if self.expires and query.get("resourceVersion"):
                return Response(410, b"", response.time)
            if b'"manifests"' in response.body:
                self.read_whole.append(query["labelSelector"])
        return response


def read(server, expires=False):
    with connect(server.kubeconfig, None) as real:
        watching = Watching(real, expires)
        return listing.read_hub(watching), set(watching.read_whole)


def selector(work):
    return f"{PARENT_BINDING} in ({work['metadata']['labels'][PARENT_BINDING]})"


@pytest.mark.parametrize("case", cases("stale/", folders=["recordings-members"]), ids=lambda case: case.name)
def test_an_export_answers_as_kubectls_whole_output(server, tmp_path, case):
    server.load(items_of(case))
    repo, hub = repository(case, tmp_path / "repo", works=False), exported(server, tmp_path / "live")
    assert answers(repo, hub) == answers(repo, saved(tmp_path / "all.json", items_of(case)))
    assert not admits_unseen_works(repo, hub)


def test_a_members_new_report_changes_no_byte(server, tmp_path):
    items = items_of(RECREATED)
    server.load(items)
    before = files_below(exported(server, tmp_path))
    for work in of_kind(items, "Work"):
        work["status"]["manifestConditions"][0]["driftDetails"] = {"observationTime": "2030-01-01T00:00:00Z"}
        server.patch(work, {"status": work["status"]})
    assert files_below(exported(server, tmp_path)) == before
    assert b"workGroups" in before["placements/shop.json"]


def test_a_role_without_works_exports_the_rest_and_the_plan_says_so(server, tmp_path):
    server.load(items_of(RECREATED))
    documents = list(yaml.safe_load_all(RBAC.read_text()))
    role, grant = (first(documents, kind) for kind in ("ClusterRole", "ClusterRoleBinding"))
    role["rules"][-1]["resources"].remove("works")
    role["metadata"]["name"] = grant["metadata"]["name"] = grant["roleRef"]["name"] = "older"
    grant["subjects"] = [{"kind": "User", "name": "older"}]
    for body in (role, grant):
        server.create(body)
    older = server.write_kubeconfig(tmp_path / "config", {"token": "admin-token", "as": "older"})
    hub = exported(server, tmp_path / "live", older)
    assert admits_unseen_works(repository(RECREATED, tmp_path / "repo", works=False), hub)


def test_works_are_read_as_they_are_once_the_hubs_moment_has_expired(server):
    server.load(items_of(RECREATED))
    assert read(server, expires=True)[0].works == read(server)[0].works != {}


def test_metadata_is_enough_until_it_shows_a_doubt(server):
    items = items_of(PLAIN)
    server.load(items)
    hub, read_whole = read(server)
    assert (hub.works, hub.facts.saw_works, read_whole) == ({}, True, set())

    lagging, edited = list({selector(work): work for work in of_kind(items, "Work")}.values())[:2]
    server.patch(lagging, {"metadata": {"annotations": {"kubernetes-fleet.io/parent-resource-snapshot-name": "old"}}})
    server.admin.patch(
        "/apis/placement.kubernetes-fleet.io/v1beta1/namespaces/{namespace}/works/{name}".format(**edited["metadata"]),
        params={"fieldManager": "kubectl-edit"},
        json={"spec": {"workload": {"manifests": []}}},
        headers={"Content-Type": "application/merge-patch+json"},
    ).raise_for_status()
    hub, read_whole = read(server)
    assert read_whole == {selector(lagging), selector(edited)}
    assert {f"{PARENT_BINDING} in ({work.binding})" for family in hub.works.values() for work in family} == read_whole


def test_a_snapshot_that_came_back_under_its_name_is_not_taken_for_the_works(server):
    items = items_of(PLAIN)
    snapshot = of_kind(items, "ClusterResourceSnapshot")[-1]
    items.remove(snapshot)
    server.load(items)
    # The server's times are in seconds.
    time.sleep(1)
    first(snapshot["spec"]["selectedResources"], "Namespace")["metadata"]["labels"]["new"] = "yes"
    server.create(snapshot)
    assert sum(map(len, read(server)[0].works.values())) == len(of_kind(items, "Work"))
