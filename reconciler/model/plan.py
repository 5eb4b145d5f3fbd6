"""The answer: what the hub will do. Every view and every status file is made from this."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import Literal

from reconciler.api.condition_types import AVAILABLE, DIFF_REPORTED, STATUS_SYNCED
from reconciler.api.evictions import Eviction
from reconciler.api.hub import EPOCH, Hub
from reconciler.api.meta import TRUE, Json, Key, Ref
from reconciler.api.placements import Placement, PlacementStatus
from reconciler.api.runs import Run, RunStatus
from reconciler.model.findings import Finding, Severity, any_at_least
from reconciler.model.inputs import Inputs
from reconciler.model.manifests import Admission
from reconciler.model.members import Members
from reconciler.model.outline import Outline, Verdict
from reconciler.model.prior_state import Inventory
from reconciler.model.settings import Settings


@dataclass(frozen=True)
class Wait:
    """One thing that an unfinished run is waiting for."""

    what: Literal["start", "resume", "approval", "timer", "clusters", "stuck", "deletion"]
    # A phrase that follows "waiting for", free of anything that moves with the clock.
    text: str
    stage: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    approval: Ref | None = None
    clusters: tuple[str, ...] = ()
    # What a person can type to end the wait.
    command: str = ""


@dataclass(frozen=True)
class RunPlan:
    # As it will be stored: git's spec, with the hub's metadata and status.
    run: Run
    verdict: Verdict
    cause: str | None
    current_stage: str | None
    # The hub's own once it has one; before that, what initialization will write.
    status: RunStatus
    outline: Outline | None
    in_git: bool
    on_hub: bool
    # It has ended on the hub, by succeeding, failing or failing to initialize, now or in the earlier status.
    finished: bool
    # It is being deleted, or git has removed it.
    leaving: bool = False
    # Nobody counts on it to ship, so its abort stops no merge.
    given_up: bool = False
    # The state that it has on the hub, if git now starts or resumes it.
    started_from: str | None = None
    waits: tuple[Wait, ...] = ()
    # How it differs from the plan recorded before (`plan-changed`), and from what git asked for (`not-as-reviewed`).
    plan_changes: tuple[str, ...] = ()
    unreviewed: tuple[str, ...] = ()

    @property
    def key(self) -> Key:
        return self.run.key

    @property
    def snapshot_index(self) -> str:
        """The index of the resource snapshot that it ships. Empty if that cannot be known."""
        return self.run.snapshot_index(self.status)


def age(plan: RunPlan) -> tuple[bool, datetime, bool]:
    """A sort key, oldest first. Of two runs made in one second, the failed one counts as the newer."""
    return not plan.on_hub, plan.run.metadata.creation_timestamp or EPOCH, plan.finished and bool(plan.cause)


class ContentState(StrEnum):
    UNCHANGED = "unchanged"
    CHANGED = "changed"
    # There is no snapshot yet.
    FIRST = "first"
    # Git has none of the placement's workloads.
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Content:
    """What a resource snapshot cut after this change would hold, compared with the export's newest."""

    state: ContentState
    # In the hub's order. Secrets are in the clear where git or the export has them so: mask before showing.
    resources: tuple[Json, ...] = ()
    changed: tuple[Key, ...] = ()
    # Objects in which the export masks a value that git sets, which is assumed to be unchanged.
    masked: tuple[Key, ...] = ()


@dataclass(frozen=True)
class PlacementPlan:
    placement: Placement
    in_git: bool
    on_hub: bool
    policy_snapshot_index: str | None
    fully_scheduled: bool
    clusters: tuple[str, ...]
    content: Content
    # A hundred thousand condition chains are worth building only for the views that show them.
    compute_status: Callable[[], PlacementStatus] = field(compare=False, repr=False)

    @property
    def key(self) -> Key:
        return self.placement.key

    @cached_property
    def status(self) -> PlacementStatus:
        return self.compute_status()

    @property
    def complete(self) -> bool:
        """Scheduled, and the whole chain is True and current."""
        last = DIFF_REPORTED if self.placement.reports_diff else AVAILABLE
        chain = [condition for condition in self.status.conditions if not condition.type.endswith(STATUS_SYNCED)]
        generation = self.placement.metadata.generation
        return any(condition.type == self.key.kind + last for condition in chain) and all(
            condition.status == TRUE and condition.observed_generation == generation for condition in chain
        )


@dataclass(frozen=True)
class Plan:
    """What the hub will do. Runs, placements and evictions are those of git and of the hub, in name order."""

    runs: dict[Ref, RunPlan]
    placements: dict[Ref, PlacementPlan]
    # With the status that they have or will get.
    evictions: dict[Ref, Eviction]
    findings: tuple[Finding, ...]
    assumptions: tuple[str, ...]
    # Objects that left git and that the applier will delete from the hub.
    removed: tuple[Key, ...]
    inventory: Inventory
    inputs: Inputs
    admission: Admission
    # The hub at rest after the change, with the snapshots that new runs cut.
    projected: Hub
    # None without an export.
    members: Members | None = field(default=None, compare=False, repr=False)

    @cached_property
    def settings(self) -> Settings:
        return self.inputs.settings_in_force

    @cached_property
    def staying_runs(self) -> dict[Ref, RunPlan]:
        """The runs, without those that the applier is about to delete."""
        removed = set(self.removed)
        return {ref: run for ref, run in self.runs.items() if run.key not in removed}

    @property
    def export(self) -> Hub | None:
        """The hub before the change. None if there is no export; every run is then `unknown`."""
        return self.inputs.hub

    @property
    def has_errors(self) -> bool:
        return any_at_least(self.findings, Severity.ERROR)
