"""Clusters that come or go under a run at a moment that nobody controls."""

from collections.abc import Iterator

from reconciler.api.policy import PICK_ALL, PICK_N
from reconciler.api.runs import RUN
from reconciler.judge.blame import finding
from reconciler.judge.runs import RunJudge
from reconciler.judge.staging import cluster_key
from reconciler.model.findings import Finding, Severity
from reconciler.model.outline import Verdict
from reconciler.model.words import some
from reconciler.project.clusters import joined
from reconciler.project.projection import selected_clusters
from reconciler.project.scheduler import Fleet, schedule


def membership_findings(judge: RunJudge) -> Iterator[Finding]:
    yield from _latecomers(judge)
    yield from _evictions(judge)


def _latecomers(judge: RunJudge) -> Iterator[Finding]:
    projection, hub = judge.projection, judge.hub
    plans = [each for each in judge.live() if not judge.is_given_up(each.run)]
    absent = projection.fleet.staying.intersection(projection.fleet.ineligible) if plans else ()
    if not absent:
        return
    fleet = Fleet(
        hub.clusters | {name: joined(hub.clusters[name], hub.taken_at) for name in absent}, hub.taken_at, judge.rules
    )
    for plan in plans:
        ref = plan.run.placement
        snapshot, bindings = projection.policy_snapshot(ref), hub.bindings.get(ref, ())
        # The other policies are full, or the run could not have initialized.
        if snapshot and snapshot.policy.type == PICK_ALL:
            gained = selected_clusters(schedule(snapshot, bindings, fleet).bindings) - selected_clusters(bindings)
            if late := sorted(gained.intersection(absent)):
                message = f"run {plan.run.ref} aborts if {some(late)} joins or recovers before it has finished"
                hint = "taint the cluster until then, or wait for it before you start the run"
                at = judge.admission.at(cluster_key(late[0]), "metadata", "name") or judge.admission.at(plan.key)
                yield finding("join-would-abort", message, hint, at, plan.key)


def _evictions(judge: RunJudge) -> Iterator[Finding]:
    for ref, evicted in judge.projection.evicted.items():
        placement, selected = judge.hub.placements[ref], judge.projection.clusters_of(ref)
        runs = [each for each in judge.live() if each.run.placement == ref]
        for cluster, key in evicted.items():
            if cluster not in selected:
                continue
            at = judge.admission.at(key, "spec", "clusterName")
            progress = [
                c
                for run in runs
                for s in run.status.stages_status or ()
                for c in s.clusters
                if c.cluster_name == cluster
            ]
            stays_empty = placement.is_external and all(each.succeeded for each in progress)
            message = (
                f"{placement.key} picks {cluster} again at once"
                + ", and it stays empty until a new run reaches it" * stays_empty
            )
            yield finding("evicted-cluster-returns", message, "to keep the cluster out, taint it first", at, key)
            for plan in runs:
                if plan.verdict == Verdict.HOLDS and plan.run.state(judge.rules) == RUN:
                    message = f"run {plan.run.ref} may abort, if it looks in the moment when {cluster} has two bindings"
                    # Only PickN counts its bindings; otherwise the run fails only if it starts this very cluster.
                    severity = None if placement.policy.type == PICK_N else Severity.WARNING
                    yield finding(
                        "eviction-races-run", message, "evict when the run has finished", at, plan.key, severity
                    )
