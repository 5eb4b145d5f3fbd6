"""What holds for any input."""

import json
import random

import pytest
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from reconciler.api.versions import TAGS, rules_for
from reconciler.model.findings import Position
from reconciler.model.manifests import Manifest, Manifests, Spot
from reconciler.model.settings import Settings
from reconciler.model.shipped_files import SCHEMAS
from reconciler.planner.admission import admit, identities
from reconciler.planner.admission.crd_schema import crd_for
from reconciler.planner.admission.kinds import SCHEMA_NAMES, served_versions
from tests.planner.admission.samples import FULL, ODD_VALUES, admitted, changed, hub_with, paths_in, strategy

VALUES = [
    *ODD_VALUES,
    10**30,
    1e300,
    "\x00é" * 200,
    "(masked)",
    "Namespace",
    "PickFixed",
    "External",
    [[1]],
    {"": {"": []}},
]


def mangled(body, chance):
    for _ in range(chance.randint(1, 3)):
        paths = [path for path in paths_in(body) if path[0] not in ("apiVersion", "kind")]
        body = changed(body, chance.choice(paths), chance.choice(VALUES)) if paths else body
    if chance.random() < 0.3 and "/" in body["apiVersion"]:
        body["apiVersion"] = body["apiVersion"].replace("v1beta1", chance.choice(["v1", "v1alpha1", "v9"]))
    return body


def as_manifests(bodies):
    return Manifests(tuple(Manifest(body, "m.yaml", lambda _: Spot(Position("m.yaml", 1, 1))) for body in bodies))


def reversed_keys(value):
    if isinstance(value, dict):
        return {name: reversed_keys(each) for name, each in reversed(value.items())}
    return [reversed_keys(each) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize("seed", range(4))
def test_any_object_is_sorted_or_explained_whatever_the_order(seed):
    chance = random.Random(seed)
    hubs = [None, hub_with(*FULL), hub_with(*FULL, annotated=False)]
    for _ in range(100):
        bodies = [mangled(body, chance) for body in chance.sample(FULL, 4)]
        hub, settings = chance.choice(hubs), Settings(hub_version=chance.choice([None, chance.choice(TAGS)]))
        before = chance.choice([None, admit(as_manifests(mangled(body, chance) for body in bodies), None, settings)])

        admission = admit(as_manifests(bodies), hub, settings, (), before)

        assert {*admission.fleet, *admission.workloads, *admission.refused} == identities(
            as_manifests(bodies), settings
        )
        assert {each.object for each in admission.findings if each.code.startswith("refused-")} - {None} == {
            *admission.refused
        }
        assert all(each.hint and each.at for each in admission.findings)
        assert (
            admission.findings == admit(as_manifests(reversed_keys(bodies[::-1])), hub, settings, (), before).findings
        )


def test_a_remembered_shape_never_hides_a_fault():
    body = FULL[2]
    crd = crd_for(body["kind"], "v1beta1", "latest")
    plain = Draft202012Validator(crd.schema)
    for path in paths_in(body["spec"]):
        for value in ODD_VALUES:
            spec = changed(body["spec"], path, value)
            assert (not crd.violations(spec)) == plain.is_valid(spec), (path, value)
    assert not admitted(strategy(name="a" * 63)).refused
    assert admitted(strategy(name="a" * 64)).refused


@pytest.mark.parametrize("tag", TAGS)
def test_every_served_version_has_a_valid_schema(tag):
    forms = [crd_for(kind, version, tag) for kind in SCHEMA_NAMES for version in served_versions(kind, rules_for(tag))]
    assert len(forms) >= 16
    assert all(crd.violations([]) for crd in forms)


def test_an_editor_can_use_the_schemas():
    schemas = {path.name: json.loads(path.read_bytes()) for path in SCHEMAS.glob("kubefleet*.schema.json")}
    for schema in schemas.values():
        Draft202012Validator.check_schema(schema)
    registry = Registry().with_resources((name, Resource.from_contents(schema)) for name, schema in schemas.items())
    editor = Draft202012Validator(schemas["kubefleet.schema.json"], registry=registry)
    for body in FULL:
        editor.validate(body)
        assert editor.is_valid(body | {"spek": {}}) == (body["kind"] not in SCHEMA_NAMES)
