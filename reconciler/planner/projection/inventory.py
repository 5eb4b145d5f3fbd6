"""What the next plan must know of today's git to tell a deletion from an object that git never had."""

from reconciler.api.meta import Key, key_of
from reconciler.model.prior_state import Fields, Inventory
from reconciler.planner.admission.departures import recorded_owner, with_owner
from reconciler.planner.projection.projection import Projection
from reconciler.planner.projection.snapshots import resources_in


def next_inventory(projection: Projection, notes: Inventory) -> Inventory:
    desired, admission, export = projection.desired, projection.admission, projection.export
    inventory: dict[Key, Fields] = {key: {} for key in (*admission.fleet, *admission.workloads)}
    for content in projection.contents.values():
        for key in map(key_of, content.resources):
            if key in inventory and not inventory[key]:
                inventory[key] = projection.workloads.fields(key)
    # While an object cannot be read or judged, what was known of it stays.
    may_lack_fields = not admission.complete or bool(projection.missing_kinds or projection.invalid_selections)
    for key, fields in desired.prior_inventory.items():
        is_unjudged = key in admission.unjudged or bool(projection.missing_kinds)
        if ((may_lack_fields and not inventory[key]) if key in inventory else is_unjudged) or key in admission.refused:
            inventory[key] = fields
    for key, fields in inventory.items():
        if manifest := admission.manifest(key):
            inventory[key] = with_owner(fields, manifest.owner)
    if gone := desired.removed & desired.prior_inventory.keys():
        masters = map(projection.exported_master, export.placements)
        held = {key_of(body) for master in masters for body in resources_in(master, export)}
        inventory |= {
            key: with_owner({}, recorded_owner(desired.prior_inventory[key]))
            for key in gone
            if key in held or export.get(key)
        }
    return {key: inventory[key] | notes.get(key, {}) for key in sorted(inventory)}
