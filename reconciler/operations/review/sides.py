"""Plans a base and a merge against the same export and the same status."""

from dataclasses import replace

from reconciler.analysis.review.reach import reach_of
from reconciler.analysis.review.unmasking import with_base_values
from reconciler.api.meta import Key
from reconciler.model.manifests import Manifest
from reconciler.model.plan import Plan
from reconciler.model.words import count
from reconciler.planner import planning
from reconciler.planner.admission.identity import scopes_of, stored_key
from reconciler.workspace import Workspace

# Up to here, planning everything takes no time worth saving, and lists every fault of the base.
PLANNED_WHOLE = 100


def plan_both(base: Workspace, merged: Workspace) -> tuple[Plan, Plan]:
    """Narrows the inputs that the workspaces hold, so it can be called only once for them."""
    # Status is the record of the base, whatever the change writes there.
    merged.earlier = base.earlier
    whole = hub = merged.export.hub
    if hub:
        old, new = _documents(base), _documents(merged)
        edits = {key: (old[key].body, new[key].body) for key in old.keys() & new if old[key].body != new[key].body}
        whole = hub = with_base_values(hub, edits, merged.config.rules)
        comparable = base.config.settings == merged.config.settings and _is_sound(base, old) and _is_sound(merged, new)
        if len(hub.placements) > PLANNED_WHOLE and comparable and (reach := reach_of(hub, old, new)):
            hub, merged.earlier = reach.hub, reach.of_earlier(merged.earlier)
            base.manifests = reach.of_manifests(base.manifests, old)
            merged.manifests = reach.of_manifests(merged.manifests, new)
        merged.export = replace(merged.export, hub=hub)
    before = planning.plan(base.manifests, (), hub, merged.earlier, base.config.settings)
    after = merged.plan(before.admission)
    if whole and hub and (spared := len(whole.placements) - len(hub.placements)):
        note = (
            f"{count(spared, 'placement')} that this change cannot reach, with no unfinished run, stay as they are. "
            "`plan` without --base lists their faults."
        )
        after = replace(after, export=whole, assumptions=(*after.assumptions, note))
    return before, after


def _documents(side: Workspace) -> dict[Key, Manifest]:
    scopes, namespace = scopes_of(side.manifests.documents), side.config.default_namespace
    keyed = ((stored_key(each, scopes, namespace), each) for each in side.manifests.documents)
    return {key: each for key, each in keyed if key}


def _is_sound(side: Workspace, documents: dict[Key, Manifest]) -> bool:
    """Every file was read, and every object has a name of its own."""
    return not side.manifests.unreadable and len(documents) == len(side.manifests.documents)
