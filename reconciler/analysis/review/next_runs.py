"""Faults that a change leaves for a run that nobody has written yet."""

from collections.abc import Collection, Iterator

from reconciler.api.clusters import cluster_key
from reconciler.api.meta import Key, Ref
from reconciler.model.codes import finding
from reconciler.model.findings import Finding
from reconciler.model.outline import Verdict
from reconciler.model.plan import Plan
from reconciler.model.words import join_truncated
from reconciler.planner.updaterun.faults import ClusterFault
from reconciler.planner.updaterun.staging import stage_clusters


def blocked_next_runs(before: Plan, after: Plan, edited: Collection[Key]) -> Iterator[Finding]:
    """The next run is taken to use the strategy of the placement's newest."""
    blocked: dict[tuple[Key, str, str, str], dict[Ref, list[ClusterFault]]] = {}
    relabelled = {key.name for key in edited if key.kind == "MemberCluster"}
    for ref, key in _strategies_in_use(after).items():
        old, new = before.placements.get(ref), after.placements[ref]
        if old and old.clusters == new.clusters and key not in edited and relabelled.isdisjoint(new.clusters):
            continue
        faults = _faults(after, ref, key)
        known = {(each.code, each.cluster) for each in _faults(before, ref, key)} if faults else ()
        for each in faults:
            if (each.code, each.cluster) not in known:
                blocked.setdefault((key, each.before, each.after, each.hint), {}).setdefault(ref, []).append(each)
    for (key, opening, ending, hint), by_placement in blocked.items():
        faults = [fault for each in by_placement.values() for fault in each]
        clusters = sorted({each.cluster for each in faults})
        message = (
            f"the next run of {join_truncated(list(by_placement), 3)} cannot initialize with strategy "
            f"{key.ref}: {opening}{join_truncated(clusters)}{ending}"
        )
        cluster = next((cluster_key(name) for name in clusters if name in relabelled), None)
        at = after.admission.at(cluster, "metadata", "labels") if cluster else after.admission.at(key, *faults[0].path)
        yield finding("next-run-blocked", message, hint, at, key)


def _strategies_in_use(plan: Plan) -> dict[Ref, Key]:
    """Not for a placement with a run that is yet to initialize or about to abort, which has findings of its own."""
    runs = [each for each in plan.runs.values() if not each.run.is_notice]
    judged = {each.run.placement for each in runs if not each.finished and each.verdict is not Verdict.HOLDS}
    newest = {
        each.run.placement: strategy.key
        for each in sorted(runs, key=lambda each: str(each.run.metadata.creation_timestamp))
        if (strategy := plan.projected.strategies.get(each.run.strategy))
    }
    return {ref: key for ref, key in newest.items() if ref in plan.placements and ref not in judged}


def _faults(plan: Plan, ref: Ref, key: Key) -> list[ClusterFault]:
    placement, strategy = plan.placements.get(ref), plan.projected.strategies.get(key.ref)
    if placement is None or strategy is None:
        return []
    staging = stage_clusters(strategy.spec, key, placement.clusters, plan.projected.clusters, plan.settings.rules)
    return [each for each in staging.faults if isinstance(each, ClusterFault)]
