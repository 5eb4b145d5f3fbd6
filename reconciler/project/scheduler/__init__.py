"""KubeFleet's scheduler: which clusters a policy picks, given the bindings that exist."""

from reconciler.project.scheduler.cycles import Scheduling, schedule
from reconciler.project.scheduler.eligibility import cycle_is_triggered, ineligibility
from reconciler.project.scheduler.fleet import Fleet

__all__ = ["Fleet", "Scheduling", "cycle_is_triggered", "ineligibility", "schedule"]
