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
        "Take it out of the second, or set `whenToTakeOver: Always` if nothing owns it.",
    ),
    Code(
        "object-taken-over",
        "A placement takes over an object that the member has already, and deletes it when it leaves.",
        "Do not select it, or set `whenToTakeOver: Never`.",
        Severity.NOTE,
    ),
    _warning(
        "drift-overwritten",
        "A member's copy was edited, and `IfNotDrifted` kept the edit. A changed manifest or `Always` overwrites it.",
        "Put the edit into the manifest or an override.",
    ),
    _warning(
        "object-recreated",
        "An object moves to another placement, envelope or part of a snapshot, so members delete it and make it anew.",
        "Keep it where it is, unless it can be missing for a moment.",
    ),
    _warning(
        "work-not-rewritten",
        "Overrides give another result under the same snapshot names, as after a relabel, so nothing ships.",
        "`reconciler release` annotates a placed object, so that the placement gets a new snapshot.",
    ),
    _warning(
        "rollout-not-triggered",
        "An override without `spec.placement`, or a relabel, starts no rolling update. It ships with a later change.",
        "Name the placement in a new override. Otherwise run `reconciler release`.",
    ),
    Code(
        "override-still-listed",
        "Under External, clusters keep a deleted override's effect until a run, and may stop reporting Available.",
        "Add a run.",
        Severity.NOTE,
    ),
    _warning(
        "rollout-stalls",
        "A rolling update does not reach all its clusters within `maxUnavailable` and `maxSurge`. It is a note if it "
        "only waits for a workload to become available.",
        "Mend the clusters that are not ready, or raise the limit.",
    ),
    _warning(
        "eviction-races-rollout",
        "An eviction stands beside a rolling update, and the disruption budget gives another answer during a wave.",
        "Add it when the rolling update has finished.",
    ),
    _warning(
        "ships-without-stages",
        "Workloads or overrides change beside a switch to External. If the hub gets them first, they roll out.",
        "Merge the switch by itself.",
    ),
    _warning(
        "apply-strategy-at-once",
        "A rolling placement's new apply strategy reaches all clusters at once. A note, unless it ends ReportDiff.",
        "Switch to External first, and let a run carry it.",
    ),
    Code(
        "only-compared",
        "The content of a ReportDiff placement changes. Members apply and remove nothing.",
        "Use another apply strategy to ship it.",
        Severity.NOTE,
    ),
    Code(
        "stage-proves-nothing",
        "A run ships Jobs or custom resources, no kind whose health is tracked, and has no gate after a stage.",
        "Add an Approval or a TimedWait after the stage.",
        Severity.NOTE,
    ),
    _warning(
        "cluster-never-joins",
        "A member cluster's name has over 50 characters or a dot, so the hub cannot make `fleet-member-NAME`.",
        "Rename it.",
    ),
    Code(
        "approval-name-too-long",
        "Before v0.2 a run's name can have over 63 characters. The hub then cannot make its approval requests.",
        "Shorten it.",
    ),
    _warning(
        "envelope-entry-twice",
        "Two entries of an envelope are one object. Members apply one, and report a failure.",
        "Keep one.",
    ),
    Code(
        "envelope-name-too-long",
        "An envelope's name has over 63 characters, so the hub writes none of the placement's Works.",
        "Shorten it.",
    ),
)
