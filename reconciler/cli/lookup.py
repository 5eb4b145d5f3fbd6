"""Finds the run, placement or cluster that the user named."""

from collections.abc import Collection, Mapping
from typing import TypeVar

import click

from reconciler.api.meta import FleetObject, Ref
from reconciler.api.placements import Placement
from reconciler.api.runs import Run
from reconciler.model.plan import PlacementPlan, Plan, RunPlan
from reconciler.model.words import count, join_truncated, nearest

Found = TypeVar("Found")


def find_run(plan: Plan, text: str) -> RunPlan:
    return _find(plan, plan.runs, Run, text)


def find_placement(plan: Plan, text: str) -> PlacementPlan:
    return _find(plan, plan.placements, Placement, text)


def _find(plan: Plan, known: Mapping[Ref, Found], type_: type[FleetObject], text: str) -> Found:
    """NAME or NAMESPACE/NAME, with the kind in front if it was copied from a finding.

    A bare name means the cluster-scoped object, or else the only namespaced one of that name.
    """
    noun = type_.__name__.lower()
    wanted = text.removeprefix(f"{type_.CLUSTER_KIND}/").removeprefix(f"{type_.NAMESPACED_KIND}/")
    refused = [key.ref for key in plan.admission.refused if key == type_.key_for(key.ref)]
    refs = sorted({*known, *refused})
    matches = [ref for ref in refs if str(ref) == wanted] or [ref for ref in refs if ref.name == wanted]
    if len(matches) > 1:
        raise click.UsageError(f"{text!r} could be {join_truncated(matches)}; give it as NAMESPACE/NAME")
    if matches and matches[0] in known:
        return known[matches[0]]
    if matches:
        raise click.UsageError(f"the hub would refuse {noun} {matches[0]}; `reconciler validate` says why")
    message = no_such(noun, text, list(map(str, known)))
    if not plan.admission.complete:
        message += " Some manifests could not be read; `reconciler validate` says which."
    raise click.UsageError(message)


def check_cluster(plan: Plan, run: RunPlan, name: str) -> None:
    """A cluster that has left the fleet may still be in a run or a policy, and can be asked about."""
    known = set(plan.projected.clusters) | set(plan.export.clusters if plan.export else ())
    if run.outline:
        known |= {*run.outline.stage_by_cluster(), *run.outline.emptied}
    if placement := plan.projected.placements.get(run.run.placement):
        known |= set(placement.policy.cluster_names or ())
    if name not in known:
        raise click.UsageError(no_such("cluster", name, known))


def no_such(noun: str, text: str, known: Collection[str]) -> str:
    start = f"there is no {noun} {text!r} in git or on the hub."
    if near := nearest(text, sorted(known), 0.6):
        return f"{start} Did you mean {near}?"
    return f"{start} Choose from {count(len(known), noun)}: {join_truncated(sorted(known))}." if known else start
