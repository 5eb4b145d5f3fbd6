"""Each placement after the change, and what is wrong with placements and evictions as such."""

from collections.abc import Iterator
from functools import partial

from reconciler.api.export_command import kubectl_get
from reconciler.api.meta import Key
from reconciler.api.placements import Placement, PlacementStatus
from reconciler.api.policy import PICK_ALL
from reconciler.judge.blame import Blame, finding
from reconciler.judge.footing import no_bindings, not_fully_scheduled
from reconciler.judge.placement_status import placement_status, with_invalid_selectors
from reconciler.model.findings import Finding, HubFault, Severity
from reconciler.model.plan import PlacementPlan
from reconciler.model.words import count, some
from reconciler.project.content.skipping import ROLLOUT_KINDS
from reconciler.project.projection import Projection


def plan_placement(placement: Placement, projection: Projection) -> PlacementPlan:
    ref = placement.ref
    policy = projection.policy_snapshot(ref)
    return PlacementPlan(
        placement,
        in_git=projection.admission.manifest(placement.key) is not None,
        on_hub=ref in projection.export.placements,
        policy_snapshot_index=policy.index if policy else None,
        fully_scheduled=policy is not None and policy.is_fully_scheduled,
        clusters=projection.clusters_of(ref),
        content=projection.contents[ref],
        compute_status=partial(_status, placement, projection),
    )


def _status(placement: Placement, projection: Projection) -> PlacementStatus:
    ref, rules = placement.ref, projection.rules
    resources = projection.contents[ref].resources
    fault = projection.invalid_selections.get(ref)
    if fault is None:
        return placement_status(placement, projection.hub, resources, rules)
    previous = projection.export.placements.get(ref)
    status = placement_status(previous, projection.export, resources, rules) if previous else PlacementStatus()
    return with_invalid_selectors(placement, status, fault.message)


def placement_findings(projection: Projection, explained: set[tuple[str, Key]]) -> Iterator[Finding]:
    """`explained` has the codes that a run already reports for each placement."""
    blame = Blame(projection)

    def of(fault: HubFault, key: Key, severity: Severity | None = None) -> Finding:
        return finding(fault.code, fault.message, fault.hint, blame.at(fault, key), key, severity)

    for placement in projection.hub.placements.values():
        for fault, severity in _faults(placement, projection):
            if (fault.code, placement.key) not in explained:
                yield of(fault, placement.key, severity)
    for key, fault in projection.eviction_faults.items():
        yield of(fault, key)
    yield from _deletions(projection)
    yield from _placed_rollout_objects(projection)
    yield from _gaps(projection)


def _faults(placement: Placement, projection: Projection) -> Iterator[tuple[HubFault, Severity]]:
    ref, key = placement.ref, placement.key
    scheduling, policy = projection.schedulings.get(ref), projection.policy_snapshot(ref)
    in_git = projection.admission.manifest(key) is not None
    if fault := projection.invalid_selections.get(ref) or (scheduling.fault if scheduling else None):
        # A placement that is only on the hub is nothing that a change here can mend.
        yield fault, Severity.ERROR if in_git else Severity.WARNING
    elif policy is None or projection.gaps_of(ref):
        return
    elif not policy.is_fully_scheduled:
        yield not_fully_scheduled(placement, policy), Severity.WARNING
    elif in_git and policy.policy.type == PICK_ALL and not projection.hub.bindings.get(ref):
        yield no_bindings(placement), Severity.WARNING
    if (content := projection.contents[ref]).changed and not content.resources:
        message = f"{key} selects nothing that git or the export has: a rollout removes all that it has placed"
        hint = "check the names in its selectors, and that the objects are in git"
        yield HubFault("selects-nothing", message, hint, key, ("spec", "resourceSelectors")), Severity.WARNING
    if clusters := projection.uncertain.get(ref):
        message = f"{key} may pick otherwise: it reads properties, which are not known for {some(clusters)}"
        hint = "plan again once the clusters have joined"
        yield HubFault("properties-unknown", message, hint, key, ("spec", "policy")), Severity.WARNING


def _deletions(projection: Projection) -> Iterator[Finding]:
    for key in projection.change.removed:
        placement = projection.export.get(key)
        if isinstance(placement, Placement) and not placement.deleting:
            bindings = (each for each in projection.export.bindings.get(key.ref, ()) if not each.deleting)
            clusters = sorted({each.spec.target_cluster for each in bindings if each.spec.resource_snapshot_name})
            strategy = placement.spec.strategy.delete_strategy if placement.spec.strategy else None
            if clusters and (strategy or {}).get("propagationPolicy") != "Abandon":
                message = f"deleting {key} empties {count(len(clusters), 'cluster')} at once: {some(clusters)}"
                hint = "to leave them in place, first set spec.strategy.deleteStrategy.propagationPolicy to Abandon"
                yield finding("placement-deleted", message, hint, None, key)


def _placed_rollout_objects(projection: Projection) -> Iterator[Finding]:
    hub, rules = projection.hub, projection.rules
    if rules.rollout_objects_are_skipped or not rules.namespaced_kinds:
        return
    namespaces = {ref.namespace for ref in (*hub.runs, *hub.strategies) if ref.namespace}
    for ref, placement in hub.placements.items():
        selectors = placement.spec.resource_selectors
        expands = any(
            s.kind == "Namespace" and s.selection_scope in (None, "NamespaceWithResources") for s in selectors
        )
        placed = {
            each["metadata"].get("name") for each in projection.contents[ref].resources if each["kind"] == "Namespace"
        }
        if expands and (both := sorted(placed & namespaces)):
            message = (
                f"on hub {rules.tag}, {placement.key} also ships the {', '.join(ROLLOUT_KINDS)} objects in {some(both)}"
            )
            hint = "select the namespace with `selectionScope: NamespaceOnly`, or upgrade the hub"
            at = projection.admission.at(placement.key, "spec", "resourceSelectors")
            yield finding("rollout-objects-placed", message, hint, at, placement.key)


def _gaps(projection: Projection) -> Iterator[Finding]:
    missing: dict[str, str] = {}
    for _, kinds in sorted(projection.gaps.items()):
        missing = kinds | missing
    for kind, evidence in missing.items():
        message = f"the export is incomplete: it has no {kind}, though {evidence}"
        yield finding(
            "export-incomplete", message, f"run `reconciler export`, or: {kubectl_get(projection.rules)}", None, None
        )
