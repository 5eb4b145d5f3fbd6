"""The ways in which a scheduling cycle aborts. The hub logs them and writes no status."""

from reconciler.api.selectors import LabelSelector
from reconciler.model.findings import FieldPath, HubFault

CLUSTER_AFFINITY: FieldPath = ("spec", "policy", "affinity", "clusterAffinity")


def unreadable_property(name: str, why: str, path: FieldPath) -> HubFault:
    return HubFault(
        "scheduler-property-unreadable",
        f"property {name} cannot be read: {why}",
        "use another property or a label, or correct what the cluster reports",
        path=path,
    )


def invalid_policy(why: str, path: FieldPath) -> HubFault:
    return HubFault("scheduler-policy-invalid", why, "correct the placement's policy", path=path)


def check_selector(selector: LabelSelector | None, path: FieldPath) -> None:
    for inner, why in selector.faults() if selector else ():
        raise invalid_policy(why, (*path, "labelSelector", *inner))
