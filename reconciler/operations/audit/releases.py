"""How the status that an earlier release wrote differs from today's, and which commits may plead that.

A forger may claim an earlier release too. So a difference is declared as what that release wrote instead, and a fact is
left unchecked only where that cannot be worked out.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

import msgspec

from reconciler.adapters.status.codec import NewerFormat
from reconciler.api.hub import ExportFacts, Hub
from reconciler.api.kubernetes_versions import UNCHECKED
from reconciler.model.codes import apply_severities, finding
from reconciler.model.findings import Finding
from reconciler.model.inputs import Inputs
from reconciler.model.plan import Plan
from reconciler.operations.audit.trail import Trail
from reconciler.planner import planning


@dataclass(frozen=True)
class PastRelease:
    version: str
    # The plan that it made of some inputs.
    plan: Callable[[Inputs], Plan]


def _plan_0_1_0(inputs: Inputs) -> Plan:
    """The plan of 0.1.0, which read only objects from an export, knew no workload's schema, and had other findings."""
    hub = inputs.hub and replace(inputs.hub, facts=ExportFacts())
    settings = msgspec.structs.replace(inputs.settings, kubernetes_version=UNCHECKED)
    plan = planning.plan(replace(inputs, hub=hub, settings=settings))
    plan = replace(plan, inputs=replace(plan.inputs, settings=inputs.settings))
    codes = _codes("0.1.0") - {"placement-deleted"}
    deletions = apply_severities(_deletions_0_1_0(plan), inputs.settings.severities)
    return replace(plan, findings=(*(found for found in plan.findings if found.code in codes), *deletions))


def _deletions_0_1_0(plan: Plan) -> Iterator[Finding]:
    """Its `placement-deleted`, which spared `propagationPolicy: Abandon` and did not spare ReportDiff."""
    export = plan.export or Hub()
    for placement in export.placements.values():
        deletion = placement.spec.strategy and placement.spec.strategy.delete_strategy
        spared = placement.deleting or (deletion or {}).get("propagationPolicy") == "Abandon"
        bindings = (binding for binding in export.bindings.get(placement.ref, ()) if not binding.deleting)
        if placement.key in plan.removed and not spared and any(b.spec.resource_snapshot_name for b in bindings):
            yield finding("placement-deleted", "", "", about=placement.key)


@cache
def _codes(version: str) -> frozenset[str]:
    return frozenset(files(__package__).joinpath(f"codes-{version}.txt").read_text().split())


# Oldest first.
RELEASES = (PastRelease("0.1.0", _plan_0_1_0),)


def releases_in_use(trail: Trail, tip: str) -> dict[str, PastRelease]:
    """The earlier release that made each commit, up to the first by any other version. A record never goes back."""
    versions = [release.version for release in RELEASES]
    stretches = (trail.log.changes(end, trail.provenance_path, discarded=True) for end in (*trail.tips[:-1], tip))
    found, oldest = {}, 0
    with suppress(NewerFormat):
        for commit, provenance in trail.passes([change for changes in stretches for change in changes]):
            if provenance.tool_version not in versions:
                break
            oldest = max(oldest, versions.index(provenance.tool_version))
            if provenance.tool_version == versions[oldest]:
                found[commit] = RELEASES[oldest]
    return found
