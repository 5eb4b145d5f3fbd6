"""Placements, Namespaces and runs that take objects off members."""

from collections.abc import Collection, Iterator

from reconciler.api.meta import Key
from reconciler.api.placements import Placement
from reconciler.api.runs import Run
from reconciler.model.codes import finding
from reconciler.model.findings import Finding, Position
from reconciler.model.harm import Harm
from reconciler.model.words import count, join_truncated
from reconciler.planner.checks.losses import DATA_KINDS, data_losses
from reconciler.planner.projection.projection import Projection
from reconciler.planner.updaterun.controller import UpdateRuns


def removal_findings(runs: UpdateRuns) -> Iterator[Finding]:
    projection, losses = runs.projection, data_losses(runs)
    for key in projection.desired.removed:
        if isinstance(placement := projection.export.get(key), Placement) and not placement.deleting:
            yield from _deletion(placement, losses.pop(key, ()), projection)
    for ref, content in projection.contents.items():
        if content.changed and not content.resources:
            key = Placement.key_for(ref)
            message = f"{key} selects nothing that git or the export has: a rollout removes all that it has placed"
            hint = "check the names in its selectors, and that the objects are in git"
            at, lost = runs.locator.edit_in(key, "spec", "resourceSelectors"), losses.pop(key, ())
            yield finding("selects-nothing", message + _with(lost), hint, at, key, harms=lost)
    for cause, lost in losses.items():
        yield _loss(cause, lost, runs)


def _deletion(placement: Placement, lost: Collection[Harm], projection: Projection) -> Iterator[Finding]:
    key = placement.key
    clusters = sorted(projection.export.filled(key.ref))
    if clusters and (lost or not placement.has_applied_nothing):
        message = f"deleting {key} empties {count(len(clusters), 'cluster')} at once: {join_truncated(clusters)}"
        message += _with(lost) + ", if it applied that before it was set to ReportDiff" * placement.reports_diff
        hint = "keep the placement: no setting makes KubeFleet leave its objects behind"
        yield finding("placement-deleted", message, hint, _old_file(key, projection), key, harms=lost)


def _loss(cause: Key, lost: Collection[Harm], runs: UpdateRuns) -> Finding:
    clusters = sorted({harm.where for harm in lost})
    what = f"{_objects(lost)} from {count(len(clusters), 'cluster')}"
    at = _old_file(cause, runs.projection)
    if cause.kind == "Namespace":
        code, hint = "namespace-deleted", "keep the Namespace in git"
        message = f"deleting {cause} deletes the placements in it, which removes {what} at once"
    elif cause == Run.key_for(cause.ref):
        code, at = "run-removes-data", runs.admission.at(cause, "metadata", "name")
        message = f"run {cause.ref} removes {what}, with no approval in the way"
        hint = "keep them in the placement, or use a strategy that asks for an approval first"
    else:
        code, at = "placement-removes-data", _edit_behind(cause, lost, runs)
        message = f"{cause} removes {what}, without a run"
        hint = "keep the objects in git and selected, and the clusters picked, with no eviction or Delete override"
    return finding(code, f"{message}: {join_truncated(clusters)}", hint, at, cause, harms=lost)


def _edit_behind(placement: Key, lost: Collection[Harm], runs: UpdateRuns) -> Position | None:
    """The eviction, else the file that an object has left, else the placement."""
    projection = runs.projection
    places = (
        *map(runs.admission.at, projection.evicted.get(placement.ref, {}).values()),
        *(_old_file(key, projection) for key in sorted({harm.object for harm in lost} & projection.desired.removed)),
    )
    return next(filter(None, places), None) or runs.locator.edit_in(placement, "spec")


def _old_file(key: Key, projection: Projection) -> Position | None:
    base = projection.desired.base
    manifest = base.manifest(key) if base else None
    return Position(manifest.file) if manifest else None


def _with(lost: Collection[Harm]) -> str:
    return f"; that takes {_objects(lost)}" if lost else ""


def _objects(lost: Collection[Harm]) -> str:
    keys = {harm.object for harm in lost}
    known = sorted((key for key in keys if key.kind in DATA_KINDS), key=lambda key: (DATA_KINDS.index(key.kind), key))
    return join_truncated(known, 3) or "whatever is in a snapshot that the export lacks"
