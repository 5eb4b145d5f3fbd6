"""Flux objects of any shape give findings, never a traceback."""

import copy
import random

import yaml

from reconciler.adapters.files.tree import MemoryTree
from reconciler.adapters.manifests.loading import load_manifests
from reconciler.model.settings import Config, Paths
from tests.adapters.appliers.flux.repos import (
    FILES,
    OURS,
    SHOP,
    SYNC,
    URL,
    WEB,
    config_map,
    flux,
    kustomization,
    sync,
    web,
)

CONFIG = Config(paths=Paths(manifests="clusters/hub"), repositories=(URL,))
ODD = (None, "", "../..", "/", "${", "**/**/**/**/**/a", "a\0", 0, True, [], {}, [None], [[]], {"a": {}}, ["a"])
FROM = [{"kind": "ConfigMap", "name": "variables", "valuesKey": "TAG"}]
OBJECTS = (
    sync(ignore="*.md", sparseCheckout=["apps", "clusters"], include=[{"repository": {"name": "a"}, "toPath": "b"}])
    + kustomization(postBuild={"substitute": {"A": "b"}, "substituteFrom": FROM}, commonMetadata={"labels": {"a": "b"}})
    + kustomization(
        "copy", "shop", sourceRef={"kind": "ExternalArtifact", "name": "apps"}, decryption={"provider": "sops"}
    )
    + flux(
        "ArtifactGenerator",
        "split",
        sources=[{"alias": "repo", **OURS}],
        artifacts=[{"name": "apps", "copy": [{"from": "@repo/apps/**", "to": "@artifact/"}]}],
    )
    + flux("HelmRelease", "web", chartRef={"kind": "OCIRepository", "name": "web"}, valuesFrom=FROM)
    + flux("OCIRepository", "web", url="oci://charts.example/web", ref={"tag": "1"})
    + config_map("variables", "flux-system", TAG="1.0")
)


def load(files):
    return load_manifests(MemoryTree({path: text.encode() for path, text in {**FILES, **files}.items()}), CONFIG)


def places(value):
    for step, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, step
        if isinstance(item, dict | list):
            yield from places(item)


def test_a_source_that_is_not_read_always_says_why():
    chance, sound = random.Random(1), list(yaml.safe_load_all(OBJECTS))
    for _ in range(100):
        objects = copy.deepcopy(sound)
        holder, step = chance.choice(list(places(chance.choice(objects))))
        holder[step] = chance.choice(ODD)
        manifests = load({SYNC: yaml.safe_dump_all(objects), SHOP: "#", WEB: web("${TAG}")})
        assert all(source.findings for source in manifests.sources if source.state != "read")


def test_variables_cannot_multiply_without_end():
    files = {SHOP: kustomization(postBuild={"substitute": {"A": "a" * 100_000}}), WEB: web("${A}" * 100_000)}
    assert [finding.code for finding in load(files).findings] == ["source-failed"]
