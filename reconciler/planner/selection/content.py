"""A placement's content after the change, compared with its newest snapshot."""

from reconciler.api.masked_values import masks_in, value_at
from reconciler.api.meta import Json
from reconciler.api.placements import Placement
from reconciler.api.scopes import Scopes
from reconciler.api.secrets import holds_mask
from reconciler.api.snapshots import ResourceSnapshot
from reconciler.model.plan import Content, ContentState
from reconciler.planner.selection.ordering import in_hub_order
from reconciler.planner.selection.selection import select
from reconciler.planner.selection.workloads import Objects, Workloads


def content_of(
    placement: Placement, newest: ResourceSnapshot | None, held: tuple[Json, ...], git: Workloads, scopes: Scopes
) -> Content:
    """`held` is what the newest snapshot and its parts hold. Raises HubFault for invalid selectors."""
    objects = Objects(git, held, str(newest.ref) if newest else "")
    selected = select(placement, objects, scopes)
    from_git = [key for key in selected if key in git.bodies]
    changed = sorted(key for key in selected.keys() | objects.held if selected.get(key) is not objects.held.get(key))
    if newest is None:
        state = ContentState.FIRST if from_git else ContentState.UNKNOWN
    elif changed:
        state = ContentState.CHANGED
    else:
        # A Namespace in git says nothing of what is in it.
        known = any(key.kind != "Namespace" for key in from_git) or (from_git and len(from_git) == len(selected))
        state = ContentState.UNCHANGED if known else ContentState.UNKNOWN
    masked = sorted(key for key in from_git if _sets_masked_value(git.stored(key), selected[key]))
    resources = in_hub_order(selected.values(), git.settings.rules) if changed else held
    return Content(state, resources, tuple(changed), tuple(masked))


def _sets_masked_value(wanted: Json, held: Json) -> bool:
    return holds_mask(held) and any(value_at(wanted, path) is not None for path, _ in masks_in(held))
