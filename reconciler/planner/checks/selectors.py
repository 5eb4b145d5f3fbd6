"""Selections that rest on a guess: a name that looks mistyped, or a kind whose scope nothing tells."""

import re
from collections.abc import Iterator

from reconciler.api.meta import Key, key_of
from reconciler.model.codes import finding
from reconciler.model.findings import Finding
from reconciler.model.manifests import Manifest
from reconciler.model.words import nearest
from reconciler.planner.projection.projection import Projection

_SOUNDS_CLUSTER_SCOPED = re.compile(r"Cluster[A-Z]")


def selector_findings(projection: Projection) -> Iterator[Finding]:
    placed = {key_of(body) for content in projection.contents.values() for body in content.resources}
    yield from _near_misses(projection, placed)
    yield from _unknown_scopes(projection, placed)


def _near_misses(projection: Projection, placed: set[Key]) -> Iterator[Finding]:
    """A selector may name what others make, so it is doubted only beside a like name that nothing places."""
    admission = projection.admission
    unplaced = [key for key in admission.workloads if key not in placed]
    for ref, placement in projection.hub.placements.items() if unplaced else ():
        if placement.key not in admission.fleet or ref in projection.invalid_selections:
            continue
        for index, selector in enumerate(placement.spec.resource_selectors):
            wanted = Key(selector.group, selector.kind, ref.namespace, selector.name or "")
            if (
                not wanted.name
                or wanted in placed
                or admission.manifest(wanted)
                or wanted in projection.desired.removed
            ):
                continue
            if near := nearest(wanted.name, (key.name for key in unplaced if key[:3] == wanted[:3]), cutoff=0.8):
                message = f"{placement.key} selects {wanted}, which neither git nor the export has"
                at = admission.at(placement.key, "spec", "resourceSelectors", index, "name")
                yield finding("selector-matches-nothing", message, f"did you mean {near}?", at, placement.key)


def _unknown_scopes(projection: Projection, placed: set[Key]) -> Iterator[Finding]:
    """One finding for each object of an unknown kind that a placement ships, or leaves out, on a guess."""
    admission = projection.admission
    unknown = [key for key in admission.workloads if admission.scopes.is_namespaced(key.group, key.kind) is None]
    if not unknown:
        return
    snapshots = (snapshot for family in projection.export.resource_snapshots.values() for snapshot in family)
    held = (key_of(body) for snapshot in snapshots for body in snapshot.spec.selected_resources)
    proven = {(key.group, key.kind, bool(key.namespace)) for key in held}
    default_is_placed = Key("", "Namespace", "", projection.settings.default_namespace) in placed
    for key in unknown:
        manifest = admission.workloads[key]
        if (key.group, key.kind, bool(key.namespace)) in proven:
            continue
        if key.namespace and key in placed and (_SOUNDS_CLUSTER_SCOPED.match(key.kind) or _is_stamped(manifest)):
            guess = f"if it is cluster-scoped, it does not ship with namespace {key.namespace}"
        elif not key.namespace and default_is_placed:
            guess = f"if it is namespaced, it ships with namespace {projection.settings.default_namespace}"
        else:
            continue
        hint = "keep its CustomResourceDefinition in git; for a namespaced kind, write the namespace in its own file"
        message = f"cannot tell the scope of {key}: {guess}"
        yield finding("scope-unknown", message, hint, manifest.at("kind"), key)


def _is_stamped(manifest: Manifest) -> bool:
    """Whether a build gave the object its namespace, as kustomize does to every kind that it does not know."""
    at, text = manifest.locate(("metadata", "namespace"))
    return text is None or at.file != manifest.at("kind").file
