"""Where things stand: the views of `status`."""

from collections import Counter
from collections.abc import Sequence

from reconciler.analysis.review.report import Shipment
from reconciler.api.meta import Json
from reconciler.cli.views.console import Page
from reconciler.cli.views.findings import SourceLine, finding_json, print_findings
from reconciler.cli.views.plan_json import FORMAT_VERSION, placement_json, run_json, shipment_json
from reconciler.cli.views.plan_text import print_footer, print_placements, print_runs
from reconciler.cli.views.report_text import print_shipments
from reconciler.model.findings import Severity
from reconciler.model.outline import Verdict
from reconciler.model.plan import Plan
from reconciler.model.words import count, timestamp


def print_status(page: Page, plan: Plan, unreleased: Sequence[Shipment], source_line: SourceLine) -> None:
    page.line((_headline(plan, unreleased), "bold"))
    print_runs(page, plan)
    print_placements(page, plan)
    print_shipments(page, unreleased, diffs=False)
    print_findings(page, (found for found in plan.findings if found.severity != Severity.NOTE), source_line)
    print_footer(page, plan)


def _headline(plan: Plan, unreleased: Sequence[Shipment]) -> str:
    verdicts = Counter(each.verdict for each in plan.runs.values())
    tally = ", ".join(f"{verdicts[each]:,} {each}" for each in Verdict if verdicts[each])
    parts = [f"{count(len(plan.runs), 'run')}: {tally}" if plan.runs else "No runs"]
    if approvals := sum(wait.what == "approval" for each in plan.runs.values() for wait in each.waits):
        parts.append(f"{count(approvals, 'approval')} waiting")
    if unreleased:
        parts.append(f"{count(len({each.placement for each in unreleased}), 'placement')} with unreleased changes")
    return "; ".join(parts)


def status_document(plan: Plan, unreleased: Sequence[Shipment]) -> Json:
    return {
        "formatVersion": FORMAT_VERSION,
        "exportTakenAt": timestamp(plan.export.taken_at) if plan.export else None,
        "runs": list(map(run_json, plan.runs.values())),
        "placements": [{**placement_json(each), "complete": each.complete} for each in plan.placements.values()],
        "unreleased": list(map(shipment_json, unreleased)),
        "findings": list(map(finding_json, plan.findings)),
    }
