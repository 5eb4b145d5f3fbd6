"""KubeFleet's scheduler: which clusters a policy picks, given the bindings that exist."""

from reconciler.planner.scheduler.eligibility import cycle_is_triggered, ineligibility
from reconciler.planner.scheduler.fleet import Fleet
from reconciler.planner.scheduler.framework import Scheduling, schedule

__all__ = ["Fleet", "Scheduling", "cycle_is_triggered", "ineligibility", "schedule"]
