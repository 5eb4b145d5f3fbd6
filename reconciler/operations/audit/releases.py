"""How the status that an earlier release wrote differs from today's, and which commits may plead that.

A forger may claim an earlier release too. So a difference is declared as what that release wrote instead, and a fact is
left unchecked only where that cannot be worked out.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

import msgspec

from reconciler.adapters.status.codec import NewerFormat
from reconciler.api.placements import Placement
from reconciler.api.versions import LATEST
from reconciler.model.findings import Finding
from reconciler.model.inputs import Inputs
from reconciler.model.plan import Plan
from reconciler.operations.audit.trail import Trail
from reconciler.planner import planning


@dataclass(frozen=True)
class Release:
    version: str
    # The plan that it made of some inputs.
    plan: Callable[[Inputs], Plan]


def _plan_0_1_0(inputs: Inputs) -> Plan:
    """It took a hub of unknown version for the newest, and lacked some findings."""
    settings = msgspec.structs.replace(inputs.settings, hub_version=inputs.settings.hub_version or LATEST)
    plan = planning.plan(replace(inputs, settings=settings))
    codes = _codes("0.1.0")
    return replace(plan, findings=tuple(f for f in plan.findings if f.code in codes and not _is_abandoned(f, plan)))


def _is_abandoned(finding: Finding, plan: Plan) -> bool:
    """Whether it is `placement-deleted` under `propagationPolicy: Abandon`, which 0.1.0 took for harmless."""
    deleted = finding.code == "placement-deleted" and finding.object and plan.export and plan.export.get(finding.object)
    strategy = deleted.spec.strategy if isinstance(deleted, Placement) else None
    return bool(strategy and (strategy.delete_strategy or {}).get("propagationPolicy") == "Abandon")


@cache
def _codes(version: str) -> frozenset[str]:
    return frozenset(files(__package__).joinpath(f"codes-{version}.txt").read_text().split())


# Oldest first.
RELEASES = (Release("0.1.0", _plan_0_1_0),)


def releases_in_use(trail: Trail, tip: str) -> dict[str, Release]:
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
