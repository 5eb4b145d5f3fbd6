"""One run from one cluster's point of view: why it is picked, when its turn comes, and which overrides reach it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from reconciler.analysis.explain.overrides import MissedOverride, UsedOverride, overrides_for
from reconciler.analysis.explain.scheduling import (
    SchedulingDecision,
    StagePosition,
    scheduling_decision,
    stage_position,
    stages_matching,
)
from reconciler.api.meta import Key
from reconciler.api.placements import Placement
from reconciler.api.runs import ClusterUpdatingStatus
from reconciler.model.codes import finding
from reconciler.model.findings import Finding, HubFault, Severity
from reconciler.model.members import Delivery, Members
from reconciler.model.plan import ContentState, Plan, RunPlan
from reconciler.model.words import join_truncated
from reconciler.planner.members.works import differing
from reconciler.planner.overrides.picking import PickedOverrides
from reconciler.planner.overrides.works import shipped_by


@dataclass(frozen=True)
class Explanation:
    run: RunPlan
    cluster: str
    scheduling: SchedulingDecision
    # None if the run does not update the cluster.
    turn: StagePosition | None
    emptied: bool
    # The stages whose selectors match its labels after this change. A picked cluster needs exactly one.
    matching_stages: tuple[str, ...]
    used: tuple[UsedOverride, ...]
    missed: tuple[MissedOverride, ...]
    # None if the run does not update the cluster, the cluster has left the fleet, or the snapshot is unknown.
    delivery: Delivery | None
    # The run's errors, and the reason why it cannot be rendered for this cluster.
    findings: tuple[Finding, ...]
    # Where what the run ships is not what a reader of git would expect.
    caveats: tuple[str, ...]
    # The run will take a new snapshot of workloads that git does not have.
    ships_unknown_content: bool

    @property
    def placement(self) -> Key:
        return Placement.key_for(self.run.run.placement)

    @property
    def why_no_turn(self) -> str | None:
        if self.turn:
            return None
        if self.run.outline is None:
            return f"the run has no stages, as its verdict is {self.run.verdict}"
        if self.emptied:
            return "the run's delete stage removes the placement's resources from it"
        return (
            "it was picked after the run initialized" if self.scheduling.picked else "the placement has not picked it"
        )


def explain(plan: Plan, members: Members, run: RunPlan, cluster: str) -> Explanation:
    turn = stage_position(run, cluster)
    used, missed = _overrides(plan, run, turn.progress) if turn else ((), ())
    delivery, stale = _delivery(members, run, cluster) if turn else (None, ())
    findings = [
        found
        for found in plan.findings
        if found.object == run.key and (found.severity == Severity.ERROR or found.code == run.cause)
    ]
    if delivery and (fault := delivery.fault):
        at = plan.admission.at(fault.culprit, *fault.path) if fault.culprit else None
        own = finding(fault.code, f"for cluster {cluster}, {fault.message}", fault.hint, at, run.key)
        findings = [*(found for found in findings if fault.message not in found.message), own]
    return Explanation(
        run,
        cluster,
        scheduling_decision(plan, run.run.placement, cluster),
        turn,
        run.outline is not None and cluster in run.outline.emptied,
        stages_matching(plan, run, cluster),
        used,
        missed,
        delivery,
        tuple(findings),
        (*stale, *_about_content(plan, run), *_about_overrides(used, missed)) if turn else (),
        _ships_unknown_content(plan, run),
    )


def _delivery(members: Members, run: RunPlan, cluster: str) -> tuple[Delivery | None, tuple[str, ...]]:
    """What the run leaves in the cluster's Works, with a caveat if that is not what its overrides give."""
    fresh, held = members.sent_by(run.run.ref).get(cluster), members.today(run.run.placement).get(cluster)
    if (
        fresh
        and held
        and fresh.stamp == held.stamp
        and not (fresh.fault or held.fault)
        and (kept := differing(held, fresh))
    ):
        why = "overrides now give another result, but the hub rewrites a Work only when a snapshot's name changes"
        return held, (f"{cluster} keeps {join_truncated(kept)} as it is: {why}",)
    return fresh, ()


def _overrides(
    plan: Plan, run: RunPlan, progress: ClusterUpdatingStatus
) -> tuple[tuple[UsedOverride, ...], tuple[MissedOverride, ...]]:
    try:
        resources = shipped_by(plan.projected, run.run, run.status)
    except HubFault:
        resources = ()
    picked = PickedOverrides(progress.cluster_resource_override_snapshots, progress.resource_override_snapshots)
    return overrides_for(plan, run.run.placement, progress.cluster_name, resources, picked)


def _ships_unknown_content(plan: Plan, run: RunPlan) -> bool:
    placement = plan.placements.get(run.run.placement)
    unknown = placement is not None and placement.content.state == ContentState.UNKNOWN
    settled = run.run.snapshot_index(run.run.status)
    return unknown and not settled


def _about_content(plan: Plan, run: RunPlan) -> Iterator[str]:
    placement = plan.placements.get(run.run.placement)
    if _ships_unknown_content(plan, run):
        yield "git has none of the placement's workloads, so what the run will ship cannot be known for sure"
    elif placement and run.outline and placement.content.state != ContentState.UNKNOWN:
        # A snapshot that is gone or damaged is reported with the delivery.
        with suppress(HubFault):
            if shipped_by(plan.projected, run.run, run.status) != placement.content.resources:
                yield f"the run ships snapshot {run.outline.resource_index}, which differs from the workloads in git"


def _about_overrides(used: tuple[UsedOverride, ...], missed: tuple[MissedOverride, ...]) -> Iterator[str]:
    edited = [str(override.override) for override in used if not override.is_latest]
    edited += [str(override.override) for override in missed if override.late]
    if edited:
        yield f"the run keeps the overrides that it initialized with, and lacks changes to {join_truncated(edited)}"
