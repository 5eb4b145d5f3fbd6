"""Each run's verdict, with the findings that explain it."""

from reconciler.api.condition_types import INITIALIZED, SUCCEEDED
from reconciler.api.meta import FALSE, TRUE, Condition, Ref, find
from reconciler.api.runs import RUN, STOP, Run, RunStatus
from reconciler.model.codes import finding
from reconciler.model.findings import Finding, HubFault, Severity
from reconciler.model.outline import Verdict, outline_of
from reconciler.model.plan import RunPlan, Wait
from reconciler.model.words import join_truncated
from reconciler.planner.overrides.picking import OverridePicker
from reconciler.planner.projection.projection import Projection
from reconciler.planner.updaterun import progress
from reconciler.planner.updaterun.blame import Blame
from reconciler.planner.updaterun.execution import execution_faults
from reconciler.planner.updaterun.footing import STALE_BINDING, ScheduledPlacement, scheduled_placement
from reconciler.planner.updaterun.hub_messages import cause_in
from reconciler.planner.updaterun.initialization import initialize
from reconciler.planner.updaterun.validation import validate
from reconciler.planner.updaterun.waits import waits_of

_ABSENCES = ("placement-not-found", "strategy-not-found")


class RunJudge:
    def __init__(self, projection: Projection):
        self.projection, self.hub, self.rules = projection, projection.hub, projection.rules
        self.admission = projection.admission
        self.picker = OverridePicker(self.hub, self.admission.scopes, self.rules)
        self.blame = Blame(projection)
        self.findings: list[Finding] = []
        self._scheduled: dict[Ref, ScheduledPlacement] = {}
        # A run that git has removed is still told of until the hub has deleted it.
        runs = projection.export.runs | self.hub.runs
        # Those with an index go first: they cannot count on a snapshot that another new run cuts.
        in_turn = sorted(runs.values(), key=lambda run: (not run.spec.resource_snapshot_index, run.ref))
        self.plans = dict(sorted((run.ref, self._judge(run)) for run in in_turn))

    def scheduled(self, placement: Ref) -> ScheduledPlacement:
        if placement not in self._scheduled:
            self._scheduled[placement] = scheduled_placement(self.hub, placement, self.rules)
        return self._scheduled[placement]

    def is_leaving(self, run: Run) -> bool:
        return run.deleting or run.ref not in self.hub.runs

    def is_given_up(self, run: Run) -> bool:
        """Nobody counts on it to ship, so its abort stops no merge."""
        is_stopped_in_git = run.key in self.admission.fleet and run.state(self.rules) == STOP
        return is_stopped_in_git or run.is_notice or self.is_leaving(run)

    def set_going_from(self, run: Run) -> str | None:
        """The state that the run has on the hub, if git now starts or resumes it."""
        on_hub = self.projection.export.runs.get(run.ref)
        was = on_hub.state(self.rules) if on_hub else None
        return was if was != RUN and run.state(self.rules) == RUN else None

    def live(self) -> list[RunPlan]:
        """The runs that have a future."""
        going_on = (plan for plan in self.plans.values() if plan.verdict in (Verdict.READY, Verdict.HOLDS))
        return [plan for plan in going_on if not self.is_leaving(plan.run)]

    def _condition(self, run: Run, type_: str) -> Condition | None:
        """Before hubs had `state`, any edit of a run's spec made them start it over."""
        condition = find(run.status.conditions, type_)
        is_void = condition and not self.rules.run_state and condition.observed_generation != run.metadata.generation
        return None if is_void else condition

    def _judge(self, run: Run) -> RunPlan:
        initialized, succeeded = self._condition(run, INITIALIZED), self._condition(run, SUCCEEDED)
        if initialized and initialized.status == FALSE:
            return self._plan(run, Verdict.CANNOT_INITIALIZE, cause_in(initialized.message), finished=True)
        if succeeded and succeeded.status == TRUE:
            return self._plan(run, Verdict.SUCCEEDED, finished=True)
        if succeeded and succeeded.status == FALSE:
            return self._plan(run, Verdict.FAILED, cause_in(succeeded.message), finished=True)
        if self.projection.has_gaps(run.placement):
            return self._plan(run, Verdict.UNKNOWN)
        return self._validate(run) if initialized and initialized.status == TRUE else self._initialize(run)

    def _initialize(self, run: Run) -> RunPlan:
        result = initialize(run, self.scheduled(run.placement), self.projection, self.picker)
        cause = result.faults[0].code if result.faults else None
        if self._depends_on_new_clusters(run) or (cause in _ABSENCES and not self.admission.complete):
            return self._plan(run, Verdict.UNKNOWN)
        if result.retries:
            self._report(run, result.status, result.faults[:1], "is put off")
            self._report(
                run, result.status, [fault for fault in result.faults if fault.code != cause], "will then fail"
            )
            return self._plan(run, Verdict.RETRYING, cause, result.status)
        # Where a stale binding is fatal, it is an error like any other.
        severity = Severity.NOTE if self.is_leaving(run) else Severity.ERROR
        self._report(run, result.status, result.faults, "cannot initialize", severity)
        return self._plan(run, Verdict.CANNOT_INITIALIZE if cause else Verdict.READY, cause, result.status)

    def _validate(self, run: Run) -> RunPlan:
        scheduled = self.scheduled(run.placement)
        faults = list(validate(run, scheduled, self.hub, self.rules))
        faults = faults or list(execution_faults(run, scheduled, self.hub, self.rules))
        if not faults:
            if self._depends_on_new_clusters(run):
                return self._plan(run, Verdict.UNKNOWN)
            return self._plan(run, Verdict.HOLDS, waits=tuple(waits_of(run, self.hub, self.rules)))
        if faults[0].code == STALE_BINDING and self.rules.stale_binding_is_retried:
            self._report(run, run.status, faults[:1], "is put off")
            return self._plan(run, Verdict.RETRYING, STALE_BINDING)
        stage = progress.current_stage(run.status)
        outcome = f"aborts in stage {stage.stage_name}" if stage else "aborts"
        self._report(run, run.status, faults, outcome, Severity.NOTE if self.is_given_up(run) else Severity.ERROR)
        return self._plan(run, Verdict.ABORTS, faults[0].code)

    def _depends_on_new_clusters(self, run: Run) -> bool:
        clusters = self.projection.uncertain.get(run.placement)
        if clusters:
            why = f"its placement picks by properties, which are not known for {join_truncated(clusters)}"
            message = f"run {run.ref} cannot be judged: {why}"
            hint = "add the clusters in a commit of their own, while no run is in flight"
            severity = Severity.NOTE if self.is_given_up(run) else None
            at = self.blame.change_to(clusters[0], run, set())
            self.findings.append(finding("properties-unknown", message, hint, at, run.key, severity))
        return bool(clusters)

    def _report(
        self, run: Run, status: RunStatus, faults: list[HubFault], outcome: str, severity: Severity | None = None
    ) -> None:
        if faults:
            self.findings += self.blame.run_findings(run, status, faults, f"run {run.ref} {outcome}: ", severity)

    def _plan(
        self,
        run: Run,
        verdict: Verdict,
        cause: str | None = None,
        status: RunStatus | None = None,
        *,
        finished: bool = False,
        waits: tuple[Wait, ...] = (),
    ) -> RunPlan:
        stage = progress.current_stage(run.status) if status is None and not finished else None
        status = status or run.status
        return RunPlan(
            run,
            verdict,
            cause,
            stage.stage_name if stage else None,
            status,
            outline_of(run, status, self.rules),
            in_git=self.admission.manifest(run.key) is not None,
            on_hub=run.ref in self.projection.export.runs,
            finished=finished,
            waits=waits,
        )
