"""A plan as a reviewer gets it. Every view of `plan` is made from a Report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from reconciler.api.meta import Key
from reconciler.model.findings import Finding, Position, Severity, reaches
from reconciler.model.plan import Plan, RunPlan


@dataclass(frozen=True)
class RunChange:
    # "broken" is a run that the hub has not initialized and now cannot. A "deleted" run has only its old plan.
    what: Literal["added", "changed", "aborted", "broken", "repaired", "deleted"]
    run: RunPlan
    details: tuple[str, ...] = ()


@dataclass(frozen=True)
class PlacementChange:
    what: Literal["added", "changed", "deleted"]
    key: Key
    gained: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()
    # The clusters that lose the placement's resources on merge, without a run.
    emptied: tuple[str, ...] = ()
    details: tuple[str, ...] = ()


@dataclass(frozen=True)
class ObjectChange:
    # An "abandoned" object leaves git and stays on the hub, because the applier does not prune.
    what: Literal["added", "changed", "deleted", "abandoned"]
    key: Key
    details: tuple[str, ...] = ()
    # Those of the details that take an approval or a wait away.
    gates_removed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Changes:
    """What merging does, compared with the base's tip."""

    runs: tuple[RunChange, ...] = ()
    placements: tuple[PlacementChange, ...] = ()
    # Every manifest that is added, edited or removed.
    objects: tuple[ObjectChange, ...] = ()
    settings: tuple[str, ...] = ()
    # The base's findings that are gone.
    resolved: tuple[Finding, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.runs or self.placements or self.objects or self.settings)


@dataclass(frozen=True)
class ObjectDiff:
    what: Literal["added", "changed", "removed"]
    key: Key
    # Unified, without file headers, and with Secret values masked.
    lines: tuple[str, ...]
    # Such as "password changed".
    secret_keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class DiffGroup:
    """Clusters that get the same diff."""

    clusters: tuple[str, ...]
    objects: tuple[ObjectDiff, ...]
    # Why there is no diff to show.
    unknown: str = ""


@dataclass(frozen=True)
class Shipment:
    """What a placement's clusters receive, against what they have now."""

    placement: Key
    when: Literal["by-run", "not-yet", "on-merge"]
    # The same as a phrase, such as "ships by run shop-1-5".
    timing: str
    groups: tuple[DiffGroup, ...]
    run: Key | None = None

    @property
    def clusters(self) -> tuple[str, ...]:
        return tuple(sorted(cluster for group in self.groups for cluster in group.clusters))


@dataclass(frozen=True)
class Compared:
    base: str
    base_commit: str
    head_commit: str
    # Edits of the work tree that count as part of the change.
    uncommitted: tuple[str, ...] = ()


@dataclass(frozen=True)
class Report:
    # With a base: the plan of what merging makes.
    plan: Plan
    # One line of plain text.
    verdict: str
    # Those that count for the exit code, gravest first.
    findings: tuple[Finding, ...]
    # Those that the base has too, about things that the change leaves alone.
    inherited: tuple[Finding, ...] = ()
    # Both are None without a base.
    compared: Compared | None = None
    changes: Changes | None = None
    shipments: tuple[Shipment, ...] = ()
    # With a base: merging changes something. Without: git asks for something that the hub or a cluster lacks.
    has_changes: bool = False
    # The repository's own templates, by file name.
    templates: Mapping[str, str] = field(default_factory=dict, repr=False)
    source_line: Callable[[Position], str | None] = field(default=lambda _: None, compare=False, repr=False)

    @property
    def has_errors(self) -> bool:
        return reaches(self.findings, Severity.ERROR)
