from reconciler.model.codes.code import Code
from reconciler.model.findings import Severity


def _warning(name: str, meaning: str, fix: str) -> Code:
    return Code(name, meaning, fix, Severity.WARNING)


CODES: tuple[Code, ...] = (
    _warning(
        "member-lacks-namespace",
        "An object reaches a cluster that does not have its Namespace, and fails there until the Namespace arrives.",
        "Place the Namespace on that cluster, or do not pick it.",
    ),
    _warning(
        "member-lacks-crd",
        "A custom resource reaches a cluster that the placement of its CRD does not.",
        "Place the CRD on that cluster, or do not pick it.",
    ),
    _warning(
        "object-has-owner",
        "A second Work carries an object to a cluster, or `whenToTakeOver` forbids taking the one that is there. It "
        "fails, and the first copy stays.",
        "Let one placement or envelope carry each object to a cluster.",
    ),
    _warning(
        "object-recreated",
        "An object moves to another placement, envelope or part of a snapshot, so members delete it and make it anew.",
        "Keep it where it is, unless it can be missing for a moment.",
    ),
    _warning(
        "work-not-rewritten",
        "Overrides give another result under the same snapshot names, as after a relabel, so nothing ships.",
        "Edit a placed object, so that the placement gets a new snapshot.",
    ),
    _warning(
        "rollout-not-triggered",
        "An override without `spec.placement`, or a relabel, starts no rolling update. It ships with a later change.",
        "Name the placement in the override.",
    ),
    _warning(
        "rollout-stalls",
        "A rolling update does not reach all its clusters within `maxUnavailable` and `maxSurge`. It is a note if it "
        "only waits for a workload to become available.",
        "Mend the clusters that are not ready, or raise the limit.",
    ),
    Code(
        "envelope-name-too-long",
        "An envelope's name has over 63 characters, so the hub writes none of the placement's Works.",
        "Shorten it.",
    ),
)
