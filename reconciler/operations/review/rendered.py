"""A review of two rendered sets of manifests, by the work tree's settings and export. It needs no git."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from reconciler.adapters.manifests.rendered import RenderedSides
from reconciler.analysis.review.allowances import Allowances
from reconciler.analysis.review.report import Compared, Report
from reconciler.analysis.review.reporting import report_on_merge, with_doubts, with_findings
from reconciler.model.codes import apply_severities
from reconciler.model.harm import Allowance
from reconciler.operations.review.remarks import pruned_hub_objects
from reconciler.operations.review.sides import plan_both
from reconciler.operations.review.work_tree import of_work_tree
from reconciler.workspace import Workspace


def review_rendered(
    repo: Path, sides: RenderedSides, hub: Path | None = None, allow: Iterable[Allowance] = (), **where: Any
) -> Report:
    base = Workspace.open(repo, hub, rendered=sides.base, **where)
    merged = replace(base, rendered=sides.merged)
    before, after = plan_both(base, merged, base)
    found = (*base.doubts(base.config), *base.tracked_credentials())
    report = report_on_merge(
        before, after, Compared(sides.base.name), sides.edited, (), found, Allowances(tuple(allow))
    )
    report = with_doubts(report, before)
    report = with_findings(report, apply_severities(pruned_hub_objects(report), base.config.severities))
    return of_work_tree(replace(report, rendered=sides.files), merged)
