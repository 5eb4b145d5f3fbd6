"""One run from one cluster's point of view: why it is picked, when its turn comes, and which overrides reach it."""

from dataclasses import dataclass

from reconciler.api.meta import Key
from reconciler.api.placements import Placement
from reconciler.explain.overrides import MissedOverride, UsedOverride, overrides_for
from reconciler.explain.scheduling import Choice, choice_of
from reconciler.explain.staging import Turn, stages_matching, turn_of
from reconciler.model.findings import Finding, Severity
from reconciler.model.plan import Plan, RunPlan
from reconciler.render.deliveries import Delivery, for_run


@dataclass(frozen=True)
class Explanation:
    run: RunPlan
    cluster: str
    choice: Choice
    # None if the run does not update the cluster.
    turn: Turn | None
    emptied: bool
    # The stages whose selectors match its labels after this change. A picked cluster needs exactly one.
    matching_stages: tuple[str, ...]
    used: tuple[UsedOverride, ...]
    missed: tuple[MissedOverride, ...]
    # None if the run does not update the cluster, or the cluster has left the fleet.
    delivery: Delivery | None
    # The run's errors, and the reason why it cannot be rendered for this cluster.
    findings: tuple[Finding, ...]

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
        return "it was picked after the run initialized" if self.choice.picked else "the placement has not picked it"


def explain(plan: Plan, run: RunPlan, cluster: str) -> Explanation:
    turn = turn_of(run, cluster)
    used, missed = overrides_for(plan, run, turn.progress) if turn else ((), ())
    scopes, rules = plan.admission.scopes, plan.settings.rules
    delivery = for_run(plan.projected, run.run, run.status, scopes, rules).get(cluster) if turn else None
    findings = [
        each
        for each in plan.findings
        if each.object == run.key and (each.severity == Severity.ERROR or each.code == run.cause)
    ]
    if delivery and (fault := delivery.fault):
        at = plan.admission.at(fault.culprit, *fault.path) if fault.culprit else None
        own = Finding(fault.code, Severity.ERROR, f"for cluster {cluster}, {fault.message}", fault.hint, at, run.key)
        findings = [*(each for each in findings if fault.message not in each.message), own]
    return Explanation(
        run,
        cluster,
        choice_of(plan, run.run.placement, cluster),
        turn,
        run.outline is not None and cluster in run.outline.emptied,
        stages_matching(plan, run, cluster),
        used,
        missed,
        delivery,
        tuple(findings),
    )
