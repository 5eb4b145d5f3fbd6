"""The overrides that reach a cluster, and why others that select its resources do not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reconciler.api.meta import Json, Key, Ref
from reconciler.api.overrides import Override, OverrideSnapshot
from reconciler.model.findings import HubFault, Position
from reconciler.model.plan import Plan
from reconciler.planner.overrides import envelopes
from reconciler.planner.overrides.picking import OverridePicker, PickedOverrides, override_named_by, placement_key_of
from reconciler.planner.overrides.targets import Rule, Target, identify, rules_of, selected_by, targets_of


@dataclass(frozen=True)
class UsedOverride:
    override: Key
    snapshot: str
    # False if the override has changed or gone since the run listed it.
    is_latest: bool
    at: Position | None
    resources: tuple[Key, ...]
    # Those that match the cluster, up to the first Delete.
    rules: tuple[Rule, ...]


@dataclass(frozen=True)
class MissedOverride:
    override: Key
    at: Position | None
    reason: str
    # Nothing keeps it from the cluster today, so a new run would take it.
    late: bool = False


def overrides_for(
    plan: Plan, placement: Ref, cluster: str, resources: Sequence[Json], picked: PickedOverrides
) -> tuple[tuple[UsedOverride, ...], tuple[MissedOverride, ...]]:
    hub = plan.projected
    member = hub.clusters.get(cluster)
    labels = member.labels if member else {}
    used = tuple(_used(plan, ref, resources, labels) for ref in picked.refs())
    selecting = OverridePicker(hub, plan.admission.scopes, plan.settings.rules).selecting(resources)
    applied = {each.override for each in used}
    unused = (each for each in selecting if Override.key_for(each.override) not in applied)
    return used, tuple(_missed(plan, each, placement, labels) for each in unused)


def _missed(plan: Plan, snapshot: OverrideSnapshot, placement: Ref, labels: dict[str, str]) -> MissedOverride:
    key = Override.key_for(snapshot.override)
    if reason := _why_not(plan, snapshot, placement, labels):
        return MissedOverride(key, plan.admission.at(key), reason)
    reason = "it did not apply when the run initialized; a new run would take it"
    return MissedOverride(key, plan.admission.at(key), reason, late=True)


def _used(plan: Plan, ref: Ref, resources: Sequence[Json], labels: dict[str, str]) -> UsedOverride:
    key, snapshot = override_named_by(ref), plan.projected.override_snapshots.get(ref)
    if snapshot is None:
        return UsedOverride(key, ref.name, False, plan.admission.at(key), (), ())
    selected = set(selected_by(snapshot))
    keys = tuple(key for key, targets in _patchable(plan, resources) if selected.intersection(targets))
    return UsedOverride(key, ref.name, snapshot.is_latest, plan.admission.at(key), keys, _matching(snapshot, labels))


def _patchable(plan: Plan, resources: Sequence[Json]) -> Iterator[tuple[Key, tuple[Target, ...]]]:
    """Each object that patches act on, with the targets through which they reach it."""
    scopes, rules = plan.admission.scopes, plan.settings.rules
    for resource in resources:
        itself = identify(resource)
        if rules.overrides_reach_into_envelopes and envelopes.is_envelope(resource, itself, rules):
            entries = envelopes.readable_entries(resource)
            yield from ((each.key, targets_of(each, scopes, wrapped=True)) for each in entries)
        else:
            yield itself.key, targets_of(itself, scopes)


def _matching(snapshot: OverrideSnapshot, labels: dict[str, str]) -> tuple[Rule, ...]:
    found = []
    for rule in rules_of(snapshot):
        try:
            if not rule.matches(labels):
                continue
        except HubFault:
            break
        found.append(rule)
        if rule.deletes:
            break
    return tuple(found)


def _why_not(plan: Plan, snapshot: OverrideSnapshot, placement: Ref, labels: dict[str, str]) -> str | None:
    named, stored = placement_key_of(snapshot), plan.projected.placements.get(placement)
    # A run looks for overrides under its placement's bare name.
    if named not in (None, str(placement) if stored and not stored.is_external else placement.name):
        if named == str(placement):
            return "KubeFleet drops an override with scope Namespaced from a namespaced run"
        return f"it is for placement {named}"
    if not _matching(snapshot, labels):
        return "none of its rules matches the cluster's labels"
    return None
