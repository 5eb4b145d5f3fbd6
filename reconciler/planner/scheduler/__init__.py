"""KubeFleet's scheduler: which clusters a policy picks, given the bindings that exist."""

from reconciler.planner.scheduler.cycles import Scheduling, schedule
from reconciler.planner.scheduler.eligibility import cycle_is_triggered, ineligibility
from reconciler.planner.scheduler.fleet import Fleet

__all__ = ["Fleet", "Scheduling", "cycle_is_triggered", "ineligibility", "schedule"]
