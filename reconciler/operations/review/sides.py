"""Plans a base and a merge against the same export and the same status."""

from dataclasses import replace

from reconciler.analysis.review.reach import PLANNED_WHOLE, reach_of
from reconciler.analysis.review.unmasking import with_base_values
from reconciler.api.meta import Key
from reconciler.model.inputs import Inputs
from reconciler.model.manifests import Manifest
from reconciler.model.plan import Plan
from reconciler.model.words import count
from reconciler.planner import planning
from reconciler.planner.admission.identity import scopes_of, stored_key
from reconciler.workspace import Workspace


def plan_both(base: Workspace, merged: Workspace, exporter: Workspace) -> tuple[Plan, Plan]:
    """The plans of the base and of the merge, of no more than the change can reach."""
    # Status is the record of the base, whatever the change writes there.
    after = replace(
        exporter.current_inputs(), manifests=merged.manifests, settings=merged.config.settings, prior=base.prior
    )
    before = replace(after, manifests=base.manifests, settings=base.config.settings, findings=())
    whole = after.hub
    if whole:
        old, new = _documents(before), _documents(after)
        edits = {key: (old[key].body, new[key].body) for key in old.keys() & new if old[key].body != new[key].body}
        whole = with_base_values(whole, edits, after.settings_in_force.rules)
        before, after = replace(before, hub=whole), replace(after, hub=whole)
        comparable = before.settings == after.settings and _is_sound(before, old) and _is_sound(after, new)
        if len(whole.placements) > PLANNED_WHOLE and comparable and (reach := reach_of(whole, old, new)):
            before, after = reach.narrow(before, old), reach.narrow(after, new)
    base_plan = planning.plan(before)
    plan = planning.plan(replace(after, base=base_plan.admission))
    if whole and after.hub and (spared := len(whole.placements) - len(after.hub.placements)):
        note = (
            f"{count(spared, 'placement')} that this change cannot reach, with no unfinished run, stay as they are. "
            "`plan` without --base lists their faults."
        )
        plan = replace(plan, inputs=replace(plan.inputs, hub=whole), assumptions=(*plan.assumptions, note))
    return base_plan, plan


def _documents(side: Inputs) -> dict[Key, Manifest]:
    scopes, namespace = scopes_of(side.manifests.documents), side.settings.default_namespace
    keyed = ((stored_key(each, scopes, namespace), each) for each in side.manifests.documents)
    return {key: each for key, each in keyed if key}


def _is_sound(side: Inputs, documents: dict[Key, Manifest]) -> bool:
    """Whether every file was read, and every object has a name of its own."""
    return not side.manifests.unreadable and len(documents) == len(side.manifests.documents)
