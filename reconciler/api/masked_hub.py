"""A hub's objects without credentials: in content, in hashes over it, and in what messages and reports quote of it."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from reconciler.api import names
from reconciler.api.hub import Hub
from reconciler.api.masked_values import masks_in, value_at, with_revisions, with_values
from reconciler.api.masked_works import mask_works
from reconciler.api.meta import TRUE, Condition, FleetObject, Json, Key, Ref, key_of, to_wire
from reconciler.api.overrides import Override, OverrideSnapshot
from reconciler.api.secrets.marks import MASK, holds_mask
from reconciler.api.secrets.objects import mask_object
from reconciler.api.secrets.reports import ReportMasker, mask_message
from reconciler.api.secrets.substitutions import mask_substituted
from reconciler.api.snapshots import Binding, PlacementChild, ResourceSnapshot

Object = TypeVar("Object", bound=FleetObject)
Content = ResourceSnapshot | Override | OverrideSnapshot
# The bodies in git that have a credential's variable.
Templates = Mapping[Key, Json]

_REPORTS = ("failed_placements", "drifted_placements", "diffed_placements")
# The fields of a status that lead to conditions.
_NESTED = ("agent_status", "placement_statuses", "stages_status", "deletion_stage_status", "clusters")
_PLAIN_TABLES = ("clusters", "placements", "strategies", "runs", "approvals", "evictions", "budgets")


class SnapshotContents:
    """What a hub's snapshots hold. It tells what a patch or a drift at `/env/0/value` is the value of."""

    def __init__(self, hub: Hub):
        self._families = hub.resource_snapshots
        self.reports = ReportMasker(self)

    @cached_property
    def _index(self) -> dict[tuple[str, str], list[Json]]:
        index: dict[tuple[str, str], list[Json]] = {}
        for family in self._families.values():
            for resource in (body for snapshot in family for body in snapshot.spec.selected_resources):
                data = resource.get("data") if resource.get("kind") in names.ENVELOPE_KINDS else None
                for body in (resource, *(data.values() if isinstance(data, dict) else ())):
                    if isinstance(body, dict) and isinstance(metadata := body.get("metadata"), dict):
                        index.setdefault((str(body.get("kind")), str(metadata.get("name"))), []).append(body)
                        index.setdefault(("Namespace", str(metadata.get("namespace"))), []).append(body)
        return index

    def __call__(self, kind: str, name: str) -> Sequence[Json]:
        return self._index.get((kind, name), ())


_NOTHING = SnapshotContents(Hub())


def mask_hub(hub: Hub) -> Hub:
    """The hub as it may be stored or shown."""
    workloads = SnapshotContents(hub)
    masked = _with_content(mask_statuses(hub), lambda found: mask_content(found, workloads, True))
    masked.works = mask_works(masked)
    return masked


def mask_statuses(hub: Hub) -> Hub:
    """The hub with its messages and its members' reports masked. No answer depends on those, so no reader gets them."""
    masked, workloads = hub.copy(), SnapshotContents(hub)
    for table in _PLAIN_TABLES:
        setattr(
            masked, table, {ref: mask_reports(found, workloads, True) for ref, found in getattr(hub, table).items()}
        )
    masked.bindings = {
        ref: tuple([mask_reports(binding, workloads, True) for binding in family])
        for ref, family in hub.bindings.items()
    }
    return masked


def mask_variables(hub: Hub, templates: Templates, earlier: Hub | None = None) -> Hub:
    """The hub with a mask wherever git has a variable such as `${DB_PASSWORD}`.

    The masks of an `earlier` export stay, since the hub keeps the value after git has dropped its variable.
    """
    before = {_version(found): found for found in _contents(earlier)} if earlier else {}
    is_as_before = (before.get(_version(found), found).spec == found.spec for found in _contents(hub))
    if not (templates or (earlier and hub.works)) and all(is_as_before):
        return hub
    masked = _with_content(hub, lambda found: _with_masks_of(before, _mask_variables(found, templates)))
    masked.works = mask_works(masked, templates.values(), earlier)
    # The snapshots now tell which of a report's values to mask.
    return mask_statuses(masked)


def _contents(hub: Hub) -> Iterator[Content]:
    yield from (snapshot for family in hub.resource_snapshots.values() for snapshot in family)
    yield from hub.overrides.values()
    yield from hub.override_snapshots.values()


def _version(found: FleetObject) -> Hashable:
    return found.key, found.metadata.uid, found.metadata.generation


def _with_masks_of(earlier: Mapping[Hashable, Content], found: Object) -> Object:
    old = earlier.get(_version(found))
    if old is None or old == found:
        return found
    body = to_wire(found)
    masks = {
        path: mask for path, mask in masks_in(to_wire(old)) if mask.count(MASK) > str(value_at(body, path)).count(MASK)
    }
    return msgspec.convert(with_values(body, masks), type(found)) if masks else found


def _mask_variables(found: Object, templates: Templates) -> Object:
    if not isinstance(found, Content):
        return found
    body = to_wire(found)
    if isinstance(found, ResourceSnapshot):
        resources = [mask_substituted(each, _template_of(each, templates)) for each in found.spec.selected_resources]
        masked = {**body, "spec": {"selectedResources": resources}} if resources else body
    elif isinstance(found, OverrideSnapshot):
        written = templates.get(Override.key_for(found.override), {})
        masked = mask_substituted(body, {"spec": {"overrideSpec": written.get("spec")}})
    else:
        masked = mask_substituted(body, templates.get(found.key))
    if masked == body:
        return found
    # Masking a snapshot again takes the hashes over the new masks.
    return msgspec.convert(mask_object(masked) if isinstance(found, ResourceSnapshot) else masked, type(found))


def _template_of(resource: Json, templates: Templates) -> Json | None:
    """An applier may give the namespace that the manifest lacks."""
    if not isinstance(resource.get("metadata"), dict):
        return None
    key = key_of(resource)
    return templates.get(key) or templates.get(key._replace(namespace=""))


def _with_content(hub: Hub, mask: Callable[[Any], Any]) -> Hub:
    masked = hub.copy()
    for table in (*_PLAIN_TABLES, "overrides"):
        setattr(masked, table, {ref: mask(found) for ref, found in getattr(hub, table).items()})
    families: dict[Ref, list[OverrideSnapshot]] = {}
    for snapshot in hub.override_snapshots.values():
        families.setdefault(snapshot.override, []).append(snapshot)
    for clear in families.values():
        masked.override_snapshots.update({new.ref: new for new in with_revisions(clear, list(map(mask, clear)))})
    masked.resource_snapshots = {
        ref: tuple(with_revisions(family, _without_group_hashes(list(map(mask, family)))))
        for ref, family in hub.resource_snapshots.items()
    }
    return masked


def mask_content(found: Object, workloads: SnapshotContents = _NOTHING, in_doubt: bool = False) -> Object:
    """The object itself if it holds nothing to mask. `in_doubt` includes a patch's value whose target is unknown."""
    if isinstance(found, Content):
        body = to_wire(found)
        masked = mask_object(body, workloads, in_doubt)
        return found if masked == body else msgspec.convert(masked, type(found))
    annotations = found.metadata.annotations
    if not annotations or isinstance(found, PlacementChild) or (masked := mask_object(annotations)) == annotations:
        return found
    return replace(found, metadata=replace(found.metadata, annotations=masked))


def _without_group_hashes(family: list[ResourceSnapshot]) -> list[ResourceSnapshot]:
    """A master's hash also covers the credentials in the other parts of its group."""
    indexes = {part.index for part in family if not part.is_master and holds_mask(part.spec.selected_resources)}
    return [_without_hash(part) if part.is_master and part.index in indexes else part for part in family]


def _without_hash(master: ResourceSnapshot) -> ResourceSnapshot:
    annotations = {**master.metadata.annotations, names.RESOURCE_HASH: MASK}
    return replace(master, metadata=replace(master.metadata, annotations=annotations))


def mask_reports(found: Object, workloads: SnapshotContents = _NOTHING, in_doubt: bool = False) -> Object:
    """The object itself if its status holds nothing to mask."""
    if isinstance(found, Binding):
        # A fleet has a hundred thousand, and nearly all have nothing to report.
        reported = found.status
        if not (reported.failed_placements or reported.drifted_placements or reported.diffed_placements):
            for condition in reported.conditions:
                if condition.status != TRUE:
                    break
            else:
                return found
    status = getattr(found, "status", None)
    masked = status and _mask_part(status, workloads, in_doubt)
    return found if masked is status else replace(found, status=masked)


def _mask_part(part: Any, workloads: SnapshotContents, in_doubt: bool) -> Any:
    changes = {}
    for field in _fields(part.__struct_fields__):
        if not (value := getattr(part, field)):
            continue
        if field == "conditions":
            masked: Any = tuple(map(_mask_condition, value))
        elif field in _REPORTS:
            masked = tuple(workloads.reports.mask(report, in_doubt) for report in value)
        elif isinstance(value, tuple):
            masked = tuple([_mask_part(each, workloads, in_doubt) for each in value])
        else:
            masked = _mask_part(value, workloads, in_doubt)
        if masked != value:
            changes[field] = masked
    return replace(part, **changes) if changes else part


@cache
def _fields(of_struct: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in of_struct if name in ("conditions", *_REPORTS, *_NESTED))


def _mask_condition(condition: Condition) -> Condition:
    message = mask_message(condition.message)
    return condition if message == condition.message else replace(condition, message=message)
