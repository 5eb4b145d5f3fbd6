"""What is wrong with placements, evictions and the export as such, whatever runs there are."""

from collections.abc import Iterator

from reconciler.api.export_command import kubectl_get
from reconciler.api.meta import Key
from reconciler.api.placements import WITH_RESOURCES, Placement, ResourceSelector
from reconciler.api.policy import PICK_ALL
from reconciler.model.codes import finding
from reconciler.model.findings import Finding, HubFault, Severity
from reconciler.model.words import join_truncated
from reconciler.planner.projection.projection import Projection
from reconciler.planner.selection.skipping import ROLLOUT_KINDS
from reconciler.planner.updaterun.fault_locator import FaultLocator
from reconciler.planner.updaterun.scheduled_placement import no_bindings, not_fully_scheduled


def placement_findings(projection: Projection, explained: set[tuple[str, Key]]) -> Iterator[Finding]:
    """The findings on placements, but for the codes in `explained`, which a run reports already."""
    locator = FaultLocator(projection)

    def of(fault: HubFault, key: Key, severity: Severity | None = None) -> Finding:
        return finding(fault.code, fault.message, fault.hint, locator.at(fault, key), key, severity)

    for placement in projection.hub.placements.values():
        for fault, severity in _faults(placement, projection):
            if (fault.code, placement.key) not in explained:
                yield of(fault, placement.key, severity)
    for key, fault in projection.eviction_faults.items():
        yield of(fault, key)
    yield from _placed_rollout_objects(projection)
    yield from _missing_kinds(projection)


def _faults(placement: Placement, projection: Projection) -> Iterator[tuple[HubFault, Severity]]:
    ref, key = placement.ref, placement.key
    scheduling, policy = projection.schedulings.get(ref), projection.policy_snapshot(ref)
    in_git = projection.admission.manifest(key) is not None
    fault = projection.invalid_selections.get(ref) or (scheduling.fault if scheduling else None)
    if fault:
        # A placement that is only on the hub is nothing that a change here can mend.
        yield fault, Severity.ERROR if in_git else Severity.WARNING
    elif policy is None or projection.missing_kinds.affect(ref):
        return
    elif not policy.is_fully_scheduled:
        yield not_fully_scheduled(placement, policy), Severity.WARNING
    elif in_git and policy.policy.type == PICK_ALL and not projection.hub.bindings.get(ref):
        yield no_bindings(placement), Severity.WARNING
    if clusters := projection.uncertain.get(ref):
        message = f"{key} may pick otherwise: it reads properties, which are not known for {join_truncated(clusters)}"
        hint = "plan again once the clusters have joined"
        yield HubFault("properties-unknown", message, hint, key, ("spec", "policy")), Severity.WARNING


def _placed_rollout_objects(projection: Projection) -> Iterator[Finding]:
    hub, rules = projection.hub, projection.rules
    if rules.rollout_objects_are_skipped or not rules.namespaced_kinds:
        return
    namespaces = {ref.namespace for ref in (*hub.runs, *hub.strategies) if ref.namespace}
    for ref, placement in hub.placements.items():
        expands = any(map(_takes_whole_namespace, placement.spec.resource_selectors))
        placed = {
            body["metadata"].get("name") for body in projection.contents[ref].resources if body["kind"] == "Namespace"
        }
        if expands and (both := sorted(placed & namespaces)):
            kinds = ", ".join(ROLLOUT_KINDS)
            message = f"on hub {rules.tag}, {placement.key} also ships the {kinds} objects in {join_truncated(both)}"
            hint = "upgrade the hub; `selectionScope: NamespaceOnly` ends it too, but takes the workloads off members"
            at = projection.admission.at(placement.key, "spec", "resourceSelectors")
            yield finding("rollout-objects-placed", message, hint, at, placement.key)


def _takes_whole_namespace(selector: ResourceSelector) -> bool:
    return selector.kind == "Namespace" and selector.selection_scope in (None, WITH_RESOURCES)


def _missing_kinds(projection: Projection) -> Iterator[Finding]:
    missing: dict[str, str] = {}
    for _, kinds in sorted(projection.missing_kinds.items()):
        missing = kinds | missing
    for kind, evidence in missing.items():
        message = f"the export is incomplete: it has no {kind}, though {evidence}"
        yield finding(
            "export-incomplete", message, f"run `reconciler export`, or: {kubectl_get(projection.rules)}", None, None
        )
