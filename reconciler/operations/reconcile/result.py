"""What a pass found and did."""

from dataclasses import dataclass
from datetime import datetime

from reconciler.analysis.status.transitions import Transition
from reconciler.api.meta import Key
from reconciler.model.findings import Finding
from reconciler.model.outline import Verdict
from reconciler.model.plan import Plan


@dataclass(frozen=True)
class RunSummary:
    key: Key
    verdict: Verdict
    cause: str | None
    current_stage: str | None
    waits: tuple[str, ...]


@dataclass(frozen=True)
class PlanSummary:
    """As much of a plan as the report of a pass needs, small enough to remember for the next."""

    runs: tuple[RunSummary, ...]
    findings: tuple[Finding, ...]
    # When the hub was last seen. None without an export.
    export_taken_at: datetime | None
    # The digest of the committed export, if the pass kept it.
    kept_export: str
    # The files and folders from which the manifests were read.
    paths: tuple[str, ...]

    @classmethod
    def of(cls, plan: Plan, remarks: tuple[Finding, ...], kept_export: str) -> "PlanSummary":
        runs = (
            RunSummary(run.key, run.verdict, run.cause, run.current_stage, tuple(wait.what for wait in run.waits))
            for run in plan.runs.values()
        )
        hub, paths = plan.export, tuple(sorted(plan.inputs.manifests.paths))
        return cls(tuple(runs), (*plan.findings, *remarks), hub.taken_at if hub else None, kept_export, paths)

    def waiting_for(self, what: str) -> int:
        return sum(run.waits.count(what) for run in self.runs)


@dataclass(frozen=True)
class PassResult:
    summary: PlanSummary
    # The plan's, and those about this pass, which are not committed.
    findings: tuple[Finding, ...]
    # The commit whose manifests were read.
    source: str
    # Where the status lives. None for a detached HEAD.
    branch: str | None
    # None if nothing changed, and in a dry run.
    commit: str | None = None
    # Empty if nothing changed.
    subject: str = ""
    transitions: tuple[Transition, ...] = ()
    files: tuple[str, ...] = ()
    pushed: bool = False
    dry_run: bool = False
    # None if the pass knew without planning that nothing is new.
    plan: Plan | None = None
