"""A sample of clusters shows all that overrides do to the whole fleet."""

import json
import random

import pytest

from reconciler.api.hub import Hub
from reconciler.planner.overrides.rendering import Sampler
from tests.planner.overrides.builders import NAMESPACE, ROLE, SETTINGS, override, rule, written
from tests.planner.scheduler.builders import cluster

RESOURCES = [NAMESPACE, SETTINGS, ROLE]
KEYS, VALUES = ("env", "region", "tier"), ("a", "b", "")
PATCHES = [
    *(("add", "/metadata/labels/team", value) for value in ("shop", "web")),
    ("add", "/metadata/labels/team", "${MEMBER-CLUSTER-NAME}"),
    ("add", "/metadata/labels/team", "${MEMBER-CLUSTER-LABEL-KEY-tier}"),
    ("remove", "/metadata/labels/team"),
    ("replace", "/data/mode", "changed"),
]


def random_labels(rng, most):
    return {key: rng.choice(VALUES) for key in rng.sample(KEYS, rng.randint(0, most))}


def random_selector(rng):
    operator = rng.choice(["In", "NotIn", "Exists", "DoesNotExist"])
    values = {"values": [rng.choice(VALUES)]} if operator.endswith("In") else {}
    expression = {"key": rng.choice(KEYS), "operator": operator, **values}
    return {"matchLabels": random_labels(rng, 1), "matchExpressions": rng.choice([[], [expression]])}


def random_rule(rng):
    terms = [{"labelSelector": random_selector(rng)} for _ in range(rng.randint(0, 2))]
    action = {"overrideType": "Delete"} if rng.random() < 0.2 else rule(rng.choice(PATCHES))
    return action | {"clusterSelector": {"clusterSelectorTerms": terms}}


def outcomes(hub, *renderings):
    """What the clusters get when each list of them is rendered by itself."""
    return {
        json.dumps([rendered.resources, rendered.fault and rendered.fault.message])
        for names in renderings
        for rendered in written(hub, RESOURCES, names).values()
    }


@pytest.mark.parametrize("seed", range(40))
def test_a_sample_has_every_outcome_of_the_clusters_it_stands_for(seed):
    rng = random.Random(seed)
    clusters = {f"c{number}": cluster(f"c{number}", random_labels(rng, 3)) for number in range(20)}
    sampler = Sampler(clusters)
    # Placements share a sampler, and a binding can outlive its cluster.
    placements = [("gone", *rng.sample(sorted(clusters), size)) for size in (3, 15)]
    for _ in range(3):
        overrides = [
            override(f"o{number}", target, *(random_rule(rng) for _ in range(rng.randint(1, 2))))
            for number, target in enumerate(rng.sample(RESOURCES, rng.randint(0, 2)))
        ]
        hub = Hub.of([*clusters.values(), *overrides])
        for names in placements:
            assert outcomes(hub, sampler.among(names, overrides)) == outcomes(hub, *([name] for name in names))


def test_clusters_that_differ_only_in_unread_labels_share_a_sample():
    clusters = {name: cluster(name, {"env": name[:-1], "id": name}) for name in ("prod1", "prod2", "dev1")}
    only_prod = override("o", SETTINGS, rule(PATCHES[0], env="prod"))
    assert len(Sampler(clusters).among(tuple(clusters), [only_prod])) == 2


def test_of_many_names_in_a_variable_one_of_each_shape_is_tried():
    names = (*(f"eu-{number:02}" for number in range(60)), "eu-100", "eu.1")
    named = override("o", SETTINGS, rule(("add", "/data/at", "${MEMBER-CLUSTER-NAME}")))
    sampler = Sampler({name: cluster(name) for name in names})
    assert sampler.among(names, [named]) == ("eu-59", "eu-100", "eu.1")
    assert sampler.among(names[:9], [named]) == names[:9]
