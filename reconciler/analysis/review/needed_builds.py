"""Which sources a review must build. For the others, the hub's copy of their objects stands on both sides."""

from collections.abc import Collection, Iterator

from reconciler.analysis.review.sources import SourceEdits
from reconciler.api.meta import PLACEMENT_GROUP, Key
from reconciler.model.manifests import Manifests
from reconciler.model.prior_state import Inventory
from reconciler.planner.admission.departures import recorded_owner
from reconciler.planner.admission.identity import by_key

# Any placement may depend on these.
_ALWAYS = {"MemberCluster", "CustomResourceDefinition", "ClusterStagedUpdateStrategy"}
# Up to here, building all takes no time worth saving, and lists every fault of the base.
_BUILT_WHOLE = 8


def needed_builds(
    old: Manifests, new: Manifests, edited_files: Collection[str], record: Inventory, namespace: str
) -> set[Key]:
    """The sources that are not built yet and must be. Ask again once they are.

    Builds are spared only where a change edits workloads that exist, such as by a new image. Then a source is needed if
    its files name what the workloads are tied to, or if the record says that it has held any of that.
    """
    waiting = old.unbuilt | new.unbuilt
    if not record or len(waiting) <= _BUILT_WHOLE or old.unbuilt != new.unbuilt:
        return waiting
    edits = SourceEdits(edited_files, old, new)
    lacking = {key.name for source in new.sources for key, body in source.objects.items() if body is None}
    sources = {key: new.by_owner[key] for key in waiting}
    if touched := {
        key
        for key, source in sources.items()
        if edits.touch(source) or source.objects != old.by_owner[key].objects or not source.words.isdisjoint(lacking)
    }:
        return touched
    if (names := _tied_names(old, new, namespace)) is None:
        return waiting
    held = (fields for key, fields in record.items() if not names.isdisjoint((key.namespace, key.name, key.kind)))
    owners = {owner.key for owner in map(recorded_owner, held) if owner}
    return {key for key, source in sources.items() if key in owners or not source.words.isdisjoint(names)}


def _tied_names(old: Manifests, new: Manifests, namespace: str) -> set[str] | None:
    """The names of the edited workloads' namespaces and of their placements. None if the change does more."""
    before, after = (by_key(side.documents, namespace) for side in (old, new))
    if before.keys() != after.keys():
        return None
    edited = [key for key, manifest in after.items() if manifest.body != before[key].body]
    if any(key.group.endswith("kubernetes-fleet.io") or key.kind in (*_ALWAYS, "Namespace") for key in edited):
        return None
    names = {key.namespace or key.name for key in edited}
    for key, manifest in after.items() if edited else ():
        if key.group == PLACEMENT_GROUP and key.kind.endswith("Placement"):
            selected = set(_selected_names(manifest.body.get("spec")))
            names.update([key.name] if "" in selected or not names.isdisjoint(selected) else [])
    return names | _ALWAYS


def _selected_names(spec: object) -> Iterator[str]:
    """An empty name stands for a selection by labels."""
    selectors = spec.get("resourceSelectors") if isinstance(spec, dict) else None
    for selector in selectors if isinstance(selectors, list) else ():
        yield str(selector.get("name") or "") if isinstance(selector, dict) else ""
