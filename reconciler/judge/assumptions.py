"""What a plan takes for granted because its inputs do not say."""

from collections.abc import Iterator

from reconciler.api.meta import to_wire
from reconciler.api.secrets import holds_mask
from reconciler.model.words import some
from reconciler.project.projection import Projection

NEWEST_RULES = "The hub follows KubeFleet's newest rules; set hubVersion if it is older."


def assumptions(projection: Projection) -> Iterator[str]:
    export, hub = projection.export, projection.hub
    if projection.settings.hub_version is None:
        yield NEWEST_RULES
    if new := [name for name, change in projection.cluster_changes.items() if change.old is None]:
        yield f"Clusters that are new in git join, with their properties unknown: {some(new)}."
    masked = {key for content in projection.contents.values() for key in content.masked}
    masked |= {
        o.key for o in hub.overrides.values() if o.key in projection.admission.fleet and holds_mask(to_wire(o.spec))
    }
    if masked:
        yield f"Values that the export masks are unchanged: {some([str(key) for key in sorted(masked)])}."
    delayed = (
        ref
        for ref in hub.placements
        if projection.was_cut(ref) and (m := projection.newest_resources(ref)[0]) and m.change_detected
    )
    if waited := [str(ref) for ref in delayed]:
        yield f"The snapshot delay that began before the export has run out for {some(waited)}."
    if export.listed_kinds is None:
        # kubectl prints the same for a kind that was not asked for as for one without objects.
        at_stake = {
            "update runs": any(each.is_external for each in export.placements.values()) and not export.runs,
            "overrides": hub.runs.keys() - export.runs.keys() and export.placements and not export.overrides,
            "disruption budgets": projection.evicted and not export.budgets,
        }
        if absent := [kind for kind, matters in at_stake.items() if matters]:
            yield f"The hub has no {' and no '.join(absent)}, as the export has none."
