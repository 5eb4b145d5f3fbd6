"""Objects that their applier deletes though their files stay in the entry folder, which is read without it."""

from dataclasses import replace

from reconciler.analysis.review.edits import manifests_by_key
from reconciler.api.meta import Key
from reconciler.model.inputs import Inputs
from reconciler.model.manifests import Manifest, Manifests
from reconciler.planner.admission.departures import Departures, Fate
from reconciler.planner.admission.identity import scopes_of, stored_key


def without_orphans(inputs: Inputs) -> Inputs:
    """A change's inputs without what the base's owners now delete, or what a deleted applier object applied."""
    manifests = inputs.manifests
    if inputs.base is None or not (owned := {each.file for each in inputs.base.documents if each.owner}):
        return inputs
    loose = [each for each in manifests.documents if each.owner is None and each.file in owned]
    if not loose:
        return inputs
    old, scopes = manifests_by_key(inputs.base), scopes_of(manifests.documents)
    orphans: dict[Key, Manifest] = {}
    for manifest in loose:
        key = stored_key(manifest, scopes, inputs.settings.default_namespace)
        if key and key in old and old[key].owner:
            orphans[key] = manifest
    deleted = frozenset[Key]()
    # A deleted applier object takes its source along, which may hold further ones.
    while True:
        trial = _without(manifests, list(orphans.values()), deleted)
        departures = Departures(replace(inputs, manifests=trial))
        if not (more := departures.of(Fate.DELETED, manifests.incomplete) - deleted):
            break
        deleted |= more
    # Where a source has a copy, that is the one which is applied.
    gone = [manifest for key, manifest in orphans.items() if key in deleted or key in departures.present]
    return replace(inputs, manifests=_without(manifests, gone, deleted))


def _without(manifests: Manifests, documents: list[Manifest], owners: frozenset[Key]) -> Manifests:
    left_out = set(map(id, documents))
    return replace(
        manifests,
        documents=tuple(m for m in manifests.documents if id(m) not in left_out and m.owner_key not in owners),
        sources=tuple(source for source in manifests.sources if not (source.owner and source.owner.key in owners)),
    )
