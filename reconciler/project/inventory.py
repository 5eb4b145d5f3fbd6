"""What the next plan must know of today's git to tell a deletion from an object that git never had."""

from collections.abc import Collection

from reconciler.api.hub import Hub
from reconciler.api.meta import Key, key_of
from reconciler.model.earlier import Fields, Inventory
from reconciler.project.projection import Projection


def with_contents(gone: Collection[Key], hub: Hub | None, staying: Collection[Key]) -> frozenset[Key]:
    """Deleting a Namespace deletes the placements, overrides and runs in it."""
    namespaces = {key.name for key in gone if (key.group, key.kind) == ("", "Namespace")}
    if not namespaces or hub is None:
        return frozenset(gone)
    written = (*hub.placements.values(), *hub.overrides.values(), *hub.strategies.values(), *hub.runs.values())
    inside = (each.key for each in written if each.metadata.namespace in namespaces)
    return frozenset((*gone, *(key for key in inside if key not in staying)))


def next_inventory(projection: Projection) -> Inventory:
    change, admission, export = projection.change, projection.admission, projection.export
    inventory: dict[Key, Fields] = {key: {} for key in (*admission.fleet, *admission.workloads)}
    for content in projection.contents.values():
        for key in map(key_of, content.resources):
            if key in inventory and not inventory[key]:
                inventory[key] = projection.workloads.fields(key)
    # While an object cannot be read or judged, what was known of it stays.
    unsure = not admission.complete or bool(projection.gaps or projection.invalid_selections)
    for key, fields in change.earlier.items():
        is_unjudged = unsure and not inventory[key] if key in inventory else not admission.complete or projection.gaps
        if is_unjudged or key in admission.refused:
            inventory[key] = fields
    if gone := change.removed & change.earlier.keys():
        held = {key_of(each) for ref in export.placements for each in projection.newest_resources(ref)[1]}
        inventory |= {key: {} for key in gone if key in held or export.get(key)}
    return dict(sorted(inventory.items()))
