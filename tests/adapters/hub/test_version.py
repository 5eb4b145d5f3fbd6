"""The version that a real API server shows to the read-only account."""

import time

import pytest

from reconciler.adapters.hub.connection import connect
from reconciler.adapters.hub.version import served_versions
from reconciler.api.export_command import RESOURCES
from tests.support.apiserver import api_server  # noqa: F401

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
RUNS, PLACEMENTS = "clusterstagedupdateruns", "clusterresourceplacements"
SCOPES = ["NamespaceOnly", "NamespaceWithResources"]


def fields(**properties):
    return {"type": "object", "properties": properties}


def choice(values):
    return {"type": "string", **({"enum": values} if values else {})}


def define(server, plural, spec, versions):
    path = f"{CRDS}/{plural}.placement.kubernetes-fleet.io"
    crd = server.admin.get(path).json()
    schema = {"openAPIV3Schema": fields(spec=spec)}
    crd["spec"]["versions"] = [
        {"name": name, "served": True, "storage": name == "v1beta1", "schema": schema} for name in versions
    ]
    server.admin.put(path, json=crd).raise_for_status()


@pytest.fixture
def server(api_server):  # noqa: F811
    api_server.load([])
    yield api_server
    api_server.load([], [resource for resource in RESOURCES if resource.plural not in (RUNS, PLACEMENTS)])


def test_the_crds_tell_the_version(server):
    new_states, new_scopes = ["Initialize", "Run", "Stop"], [*SCOPES, "NamespaceWithResourceSelectors"]
    for states, in_v1, scopes, spread, expected in (
        (["NotStarted", "Started"], False, SCOPES, [], ("v0.1",)),
        (["Initialize", "Execute"], False, SCOPES, [], ("v0.1.1", "v0.1.2")),
        (new_states, False, SCOPES, [], ("v0.2",)),
        (new_states, True, SCOPES, [], ("v0.2.1-alpha", "v0.2.2")),
        (new_states, True, new_scopes, [], ("v0.3.0", "v0.3.1")),
        (new_states, True, new_scopes, ["DoNotSchedule"], ("latest",)),
    ):
        selectors = {"type": "array", "items": fields(selectionScope=choice(scopes))}
        policy = fields(topologySpreadConstraints={"type": "array", "items": fields(whenUnsatisfiable=choice(spread))})
        define(server, RUNS, fields(state=choice(states)), ["v1beta1", *["v1"] * in_v1])
        define(server, PLACEMENTS, fields(resourceSelectors=selectors, policy=policy), ["v1beta1", "v1"])
        with connect(server.kubeconfig, None) as hub:
            # The server publishes a schema a moment after it takes it.
            for _ in range(100):
                if (told := served_versions(hub)) == expected:
                    break
                time.sleep(0.1)
        assert told == expected
