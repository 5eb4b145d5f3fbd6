"""What a change does to each manifest, in words."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from reconciler.api import names
from reconciler.api.clusters import MemberCluster
from reconciler.api.meta import FleetObject, Json, Key, to_wire
from reconciler.api.overrides import Override
from reconciler.api.runs import APPROVAL, Stage, Strategy, Task
from reconciler.api.scalars import format_duration, parse_duration
from reconciler.model.manifests import Admission, Manifest
from reconciler.model.outline import StageOutline, cluster_changes
from reconciler.model.plan import Plan
from reconciler.model.words import some
from reconciler.review.report import ObjectChange
from reconciler.review.secret_keys import changed_secret_keys


def manifests_by_key(admission: Admission) -> dict[Key, Manifest]:
    fleet = {key: admitted.manifest for key, admitted in admission.fleet.items()}
    return {**admission.refused, **admission.workloads, **fleet}


def object_changes(before: Plan, after: Plan) -> Iterator[ObjectChange]:
    old, new = manifests_by_key(before.admission), manifests_by_key(after.admission)
    for key in sorted(old.keys() | new.keys()):
        if key not in old:
            # Git may take over an object that the hub has already, and edit it in the same step.
            admitted = after.admission.fleet.get(key)
            edit = _stored_edit(admitted.previous, admitted.stored, after) if admitted and admitted.previous else None
            yield replace(edit, what="added") if edit else ObjectChange("added", key)
        elif key not in new:
            if after.admission.complete:
                yield ObjectChange("deleted" if after.settings.prune else "abandoned", key)
        elif old[key].body != new[key].body and (change := _edit(key, before, after, old[key].body, new[key].body)):
            yield change


def _edit(key: Key, before: Plan, after: Plan, old_body: Json, new_body: Json) -> ObjectChange | None:
    old, new = (each.admission.fleet.get(key) for each in (before, after))
    if old is None or new is None:
        return ObjectChange("changed", key, changed_secret_keys(old_body, new_body))
    return _stored_edit(old.stored, new.stored, after)


def _stored_edit(was: FleetObject, now: FleetObject, after: Plan) -> ObjectChange | None:
    if _fields(was) == _fields(now):
        return None
    if isinstance(was, Strategy) and isinstance(now, Strategy):
        return _strategy_edit(was, now, after.projected.clusters)
    # A patch may hold a Secret's value.
    details = tuple(field_changes(_fields(was), _fields(now), show_values=not isinstance(now, Override)))
    if isinstance(was, MemberCluster) and isinstance(now, MemberCluster):
        details += tuple(_stage_moves(was, now, after))
    return ObjectChange("changed", now.key, details)


def _fields(stored: FleetObject) -> Json:
    annotations = {name: text for name, text in stored.metadata.annotations.items() if name != names.LAST_APPLIED}
    return {"labels": stored.metadata.labels, "annotations": annotations, **to_wire(stored).get("spec", {})}


def field_changes(old: Any, new: Any, path: str = "", *, show_values: bool = True) -> Iterator[str]:
    """A sentence for each field that differs. None stands for an absent one."""
    if old == new:
        return
    if isinstance(old or {}, dict) and isinstance(new or {}, dict) and (old or new):
        old, new = old or {}, new or {}
        for name in sorted(old.keys() | new.keys()):
            yield from field_changes(
                old.get(name), new.get(name), f"{path}.{name}".lstrip("."), show_values=show_values
            )
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from field_changes(*pair, f"{path}[{index}]", show_values=show_values)
    elif show_values and (shown := _value(old)) and (now := _value(new)):
        yield f"{path}: {shown} \u2192 {now}"
    else:
        yield f"{path} {'added' if old is None else 'removed' if new is None else 'changed'}"


def _value(value: Any) -> str | None:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return f"[{some(value)}]"
    if isinstance(value, dict | list):
        return None
    return "unset" if value is None else str(value).lower() if isinstance(value, bool) else str(value) or '""'


def _strategy_edit(old: Strategy, new: Strategy, clusters: Mapping[str, MemberCluster]) -> ObjectChange:
    was, now = ({stage.name: stage for stage in side.spec.stages} for side in (old, new))
    removed = tuple(gate for gate in _gates(old) if gate not in _gates(new))
    details = [f"{gate} removed" for gate in removed]
    details += (f"{gate} added" for gate in _gates(new) if gate not in _gates(old))
    if list(was) != list(now):
        details.append(f"stages are {', '.join(now) or 'none'} instead of {', '.join(was) or 'none'}")
    for name in (name for name in now if name in was):
        details += (f"stage {name}: {each}" for each in field_changes(_ungated(was[name]), _ungated(now[name])))
    details += (sentence for _, sentence in cluster_changes(_members(old, clusters), _members(new, clusters)))
    return ObjectChange("changed", new.key, tuple(details), removed)


def _ungated(stage: Stage) -> Json:
    return {name: value for name, value in to_wire(stage).items() if not name.endswith("StageTasks")}


def _gates(strategy: Strategy) -> list[str]:
    return [
        f"{_gate(task)} {when} stage {stage.name}"
        for stage in strategy.spec.stages
        for when, tasks in (("before", stage.before_stage_tasks), ("after", stage.after_stage_tasks))
        for task in tasks or ()
    ]


def _gate(task: Task) -> str:
    return "approval" if task.type == APPROVAL else f"wait {format_duration(parse_duration(task.wait_time or '') or 0)}"


def _members(strategy: Strategy, clusters: Mapping[str, MemberCluster]) -> tuple[StageOutline, ...]:
    """The clusters that each stage selects, whichever placement uses it."""
    return tuple(
        StageOutline(stage.name, tuple(name for name in sorted(clusters) if _selects(stage, clusters[name])))
        for stage in strategy.spec.stages
    )


def _selects(stage: Stage, cluster: MemberCluster) -> bool:
    return stage.label_selector is not None and stage.label_selector.matches(cluster.labels)


def _stage_moves(old: MemberCluster, new: MemberCluster, after: Plan) -> Iterator[str]:
    """What a relabel means for future runs, which no run of today may show."""
    moves: dict[str, list[str]] = {}
    for ref, strategy in sorted(after.projected.strategies.items()):
        for _, sentence in cluster_changes(*(_members(strategy, {new.name: side}) for side in (old, new))):
            moves.setdefault(sentence, []).append(str(ref))
    return (f"{sentence} in strategy {some(strategies, 3)}" for sentence, strategies in moves.items())
