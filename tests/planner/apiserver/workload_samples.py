"""Valid workloads, and ways to change and judge them."""

from dataclasses import replace
from pathlib import Path

import yaml

from reconciler.api import names
from reconciler.api.hub import Hub
from reconciler.api.meta import Key, Meta
from reconciler.api.snapshots import ResourceSnapshot, ResourceSnapshotSpec
from reconciler.model.inputs import Inputs
from reconciler.model.manifests import Owner
from reconciler.model.settings import Settings
from reconciler.planner.planning import validate
from tests.planner.admission.samples import manifests_of

SAMPLES = list(yaml.safe_load_all(Path(__file__).with_name("samples.yaml").read_text()))
FLUX = Owner(Key("kustomize.toolkit.fluxcd.io", "Kustomization", "flux-system", "shop"), True, True, server_side=True)


def sample(kind, name=None):
    return next(body for body in SAMPLES if body["kind"] == kind and name in (None, body["metadata"]["name"]))


def judged(*bodies, owner=None, base=None, held=None, hub=None, definition=None, **settings):
    """The admission of these objects. `base` is one as the base branch has it, and `held` as a snapshot has it."""
    if any(body["kind"] == "Cache" for body in bodies):
        bodies = (*bodies, definition or sample("CustomResourceDefinition"))
    manifests = manifests_of(*bodies)
    manifests = replace(manifests, documents=tuple(replace(each, owner=owner) for each in manifests.documents))
    labels = {names.PARENT_PLACEMENT: "shop", names.RESOURCE_INDEX: "0", names.IS_LATEST: "true"}
    if held:
        hub = Hub.of([ResourceSnapshot(Meta("shop-0-snapshot", labels=labels), ResourceSnapshotSpec((held,)))])
    return validate(Inputs(manifests, hub, Settings(**settings), base=base and judged(base, owner=owner, hub=hub)))
