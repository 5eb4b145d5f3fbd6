"""Without status files: the objects and fields that have left git, and that the hub still has."""

from collections.abc import Iterable, Iterator

from reconciler.analysis.recall.dating import Lacks, Timeline, families
from reconciler.api.hub import EPOCH
from reconciler.api.masked_values import objects_in, value_at
from reconciler.api.meta import Json, Key
from reconciler.api.overrides import Override
from reconciler.api.placements import Placement
from reconciler.api.snapshots import ResourceSnapshot
from reconciler.model.plan import Plan
from reconciler.model.prior_state import Doubt, Fields, Inventory
from reconciler.planner.admission.departures import with_owner
from reconciler.planner.projection.snapshots import newest_master
from reconciler.planner.selection.field_paths import absent_from, skeleton
from reconciler.planner.selection.server_defaults import with_defaults
from reconciler.planner.selection.stored_form import stored_form
from reconciler.planner.selection.workloads import fields_set_in

_HELM_RELEASE = ("metadata", "annotations", "meta.helm.sh/release-name")


def earlier_inventory(timeline: Timeline) -> Inventory:
    """What status files would have known."""
    if not timeline.changes:
        return {}
    inventory: dict[Key, Fields] = {}
    for key, changes in timeline.changes.items():
        stored = None if key in timeline.git else timeline.hub.get(key)
        # One that the hub got after git lost it is someone else's.
        if stored and changes[0][0] <= timeline.commits_after(stored.metadata.creation_timestamp or EPOCH):
            inventory[key] = {}
    for master, held in _newest_contents(timeline):
        lacks = timeline.lacks(master)
        for key in held.keys() & timeline.changes.keys():
            if key not in timeline.git:
                if timeline.versions(key, Lacks(0, lacks.at_most)):
                    inventory[key] = {}
                continue
            now, *olds = (
                fields_set_in(stored_form(key, body, timeline.rules))
                for body in timeline.versions(key, Lacks(0, lacks.at_least))
            )
            if dropped := sorted({path for old in olds for path in absent_from(now, old)}):
                fields = inventory.setdefault(key, {"fields": now, "dropped": {}})
                fields["dropped"][str(master.ref)] = list(map(list, dropped))
    owners = timeline.history.owners
    # Whether an object went with its owner depends on how that one went.
    inventory |= {owner.key: {} for owner in owners.values() if owner.key not in timeline.git}
    return {key: with_owner(fields, owners.get(key)) for key, fields in inventory.items()}


def doubts(timeline: Timeline, known: Inventory) -> Iterator[Doubt]:
    """What git may have lost, in the snapshots that are older than all of its history that was read."""
    if timeline.history.is_complete:
        return
    for master, held in _newest_contents(timeline):
        if not timeline.reaches(timeline.lacks(master)):
            for key in sorted(key for key in held if key not in timeline.git and key not in known):
                # Git's objects often lie in a Namespace that something else has made.
                if key.kind != "Namespace" and not value_at(held[key], _HELM_RELEASE):
                    yield Doubt(Placement.key_for(master.placement), master.index, True, key, may_be_deleted=True)
            placement = Placement.key_for(master.placement)
            yield Doubt(placement, master.index, True, placement, may_be_deleted=True, in_part=True)
    unowned = {Override.key_for(ref) for ref in timeline.hub.overrides} - timeline.git.keys() - known.keys()
    for key, family in families(timeline.hub).items() if unowned else ():
        if key in unowned and not timeline.reaches(timeline.lacks(family[-1])):
            yield Doubt(key, family[-1].index, True, key, may_be_deleted=True)


def by_object(doubts: Iterable[Doubt], plan: Plan) -> Iterator[Doubt]:
    """The doubts, with those about fields narrowed to the objects that have more than git and the defaults give.

    Only a release asks, so no other plan pays for the comparison.
    """
    for doubt in doubts:
        if not doubt.in_part:
            yield doubt
            continue
        family = plan.export.resource_snapshots[doubt.owner.ref] if plan.export else ()
        parts = (part for part in family if part.index == doubt.snapshot_index)
        for key, held in (entry for part in parts for entry in objects_in(part).items()):
            if key.kind != "Namespace" and (manifest := plan.admission.manifest(key)):
                written = with_defaults(key, stored_form(key, manifest.body, plan.settings.rules))
                # Appliers and controllers add labels and annotations of their own.
                if any(path[0] != "metadata" for path in absent_from(skeleton(written), skeleton(held))):
                    yield doubt._replace(object=key)


def _newest_contents(timeline: Timeline) -> Iterator[tuple[ResourceSnapshot, dict[Key, Json]]]:
    for family in timeline.hub.resource_snapshots.values():
        if master := newest_master(family):
            group = (snapshot for snapshot in family if snapshot.index == master.index)
            yield master, {key: body for part in group for key, body in objects_in(part).items()}
