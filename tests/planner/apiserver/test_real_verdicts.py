"""Our verdicts on mutated workloads, beside those of a real API server's dry run.

WORKLOAD_MUTATIONS=2000 pytest -s runs more, and prints what differs.
"""

import json
import os
import random
from collections import Counter

import pytest

from reconciler.api.meta import dig
from tests.planner.admission.samples import GONE, ODD_VALUES, changed, paths_in
from tests.planner.apiserver.workload_samples import FLUX, SAMPLES, judged, sample
from tests.support.apiserver import api_server  # noqa: F401

MUTATIONS = int(os.environ.get("WORKLOAD_MUTATIONS", "200"))
PLAUSIBLE = {
    str: ("other", "web", "Web_1", "1Gi", "512MB", "2", "None", "UDP", "Always", "Recreate", "Exists", "/a", "x" * 64),
    int: (0, 2, 7, 8080, 70000),
    bool: (True, False),
}
PLACES = [
    (body, path)
    for body in SAMPLES
    for path in paths_in(body)
    if path[0] not in ("apiVersion", "kind", "metadata") and body["kind"] != "CustomResourceDefinition"
]


def mutation(chance):
    """A sample, a copy of it with one change, and the words for the change."""
    body, path = chance.choice(PLACES)
    value, how = dig(body, *path), chance.random()
    if how < 0.1 and isinstance(path[-1], str):
        return body, changed(changed(body, path, GONE), (*path[:-1], path[-1][:-1]), value), f"{path} misspelt"
    if how < 0.5 and isinstance(value, list):
        new = [*value, value[0]]
    elif how < 0.6:
        new = chance.choice(PLAUSIBLE.get(type(value), (GONE, None)))
    else:
        new = chance.choice((GONE, GONE, None, *ODD_VALUES))
    return body, changed(body, path, new), f"{path} {'removed' if new is GONE else json.dumps(new)[:60]}"


def collection(body):
    kind, version = body["kind"].lower(), body["apiVersion"]
    plural = kind[:-1] + "ies" if kind.endswith("y") else kind + ("es" if kind.endswith("s") else "s")
    namespace = "/namespaces/shop" * ("namespace" in body["metadata"])
    return f"{'/api' if version == 'v1' else '/apis'}/{version}{namespace}/{plural}"


def create(server, body):
    return server.admin.post(collection(body), params={"dryRun": "All", "fieldValidation": "Strict"}, json=body)


def apply(server, body, **options):
    return server.admin.patch(
        f"{collection(body)}/{body['metadata']['name']}",
        params={"fieldManager": "applier", "force": "true", **options},
        content=json.dumps(body),
        headers={"Content-Type": "application/apply-patch+yaml"},
    )


@pytest.fixture
def stored(api_server):  # noqa: F811
    """The server's copy of each sample, by the sample's identity."""
    copies = {}
    for body in SAMPLES:
        if body["kind"] == "Cache":
            api_server.wait_for(collection(body), 200)
        copies[id(body)] = apply(api_server, body).raise_for_status().json()
    # A claim can grow only once it is bound.
    claim = sample("PersistentVolumeClaim")
    status = {"phase": "Bound", "capacity": {"storage": "5Gi"}}
    api_server.patch_status(claim, status)
    yield copies
    api_server.patch(claim, {"metadata": {"finalizers": None}})
    for body in reversed(SAMPLES):
        api_server.admin.delete(f"{collection(body)}/{body['metadata']['name']}?propagationPolicy=Background")


def test_we_refuse_what_the_server_refuses(api_server, stored):  # noqa: F811
    chance, tally, differing = random.Random(1), Counter(), {"false alarm": [], "missed": []}
    for number in range(MUTATIONS):
        body, mutant, words = mutation(chance)
        way = ("create", "create", "update from base", "update from snapshot")[number % 4]
        fresh = changed(mutant, "metadata.name", "new")
        if way == "create":
            answer, ours = create(api_server, fresh), judged(fresh)
        else:
            earlier = {"base": body} if way.endswith("base") else {"held": stored[id(body)]}
            answer, ours = apply(api_server, mutant, dryRun="All"), judged(mutant, owner=FLUX, **earlier)
        if answer.is_error == bool(ours.refused):
            outcome = "both refuse" if answer.is_error else "both accept"
        elif way != "create" and ours.refused and create(api_server, fresh).is_error:
            # The server's copy keeps what the manifest has lost.
            outcome = "refused only when new"
        else:
            outcome = "missed" if answer.is_error else "false alarm"
            why = answer.json()["message"] if answer.is_error else ours.findings[0].message
            differing[outcome].append(f"{way}: {body['kind']} {words}: {why[:240]}")
        tally[way.split()[0], outcome] += 1
    print(*sorted(tally.items()), *(f"{what}: {line}" for what in differing for line in differing[what]), sep="\n")
    assert differing["false alarm"] == []
    assert len(differing["missed"]) <= MUTATIONS // 50, differing["missed"]
    assert min(tally[way, "both " + verb] for way in ("create", "update") for verb in ("refuse", "accept")) > 10
