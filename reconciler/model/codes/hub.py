from reconciler.model.codes.code import Code
from reconciler.model.findings import Severity

_LATER = "Make the change when the run has finished, or give the run up with `state: Stop`."
_REPLACE = "Replace the run with one of a new name."
_NEW_POLICY = "Edit the policy, so that the hub makes a new snapshot."
_EXPORT = "Run `reconciler export`, or the kubectl command in the finding."

_UNKNOWN = (
    Code("export-missing", "There is no export of the hub, so every run is `unknown`.", _EXPORT),
    Code("export-incomplete", "The export lacks a kind that its other objects prove to exist.", _EXPORT),
    Code(
        "properties-unknown",
        "A policy picks by properties, and a cluster that is new in git has reported none. A warning without a run.",
        "Add the cluster in a commit of its own, while no run is in flight.",
    ),
)
_INITIALIZATION = (
    Code("placement-not-found", "The run's placement does not exist in the run's scope.", "Correct `placementName`."),
    Code("placement-not-external", "The placement rolls out by itself.", "Set `strategy.type: External`."),
    Code("policy-snapshot-missing", "The placement has no policy snapshot.", "Make its resource selectors valid."),
    Code("policy-snapshot-ambiguous", "Several policy snapshots are marked latest.", "Unmark the older ones."),
    Code("policy-index-missing", "The latest policy snapshot has no index.", _NEW_POLICY),
    Code("cluster-count-invalid", "A PickN policy snapshot has no usable cluster count.", _NEW_POLICY),
    Code(
        "not-fully-scheduled",
        "A PickN or PickFixed placement lacks clusters. A warning without a run.",
        "Ask for fewer, relax the policy, or wait for the clusters.",
    ),
    Code(
        "binding-stale",
        "A binding still belongs to an older policy, so the hub puts the run off. Before v0.1 that fails it.",
        "Wait for the scheduler, and export again.",
        Severity.WARNING,
    ),
    Code("binding-state-invalid", "Before v0.1: a cluster left under the latest policy.", _NEW_POLICY),
    Code("no-bindings", "The placement picks no cluster. A warning without a run.", "Change the policy."),
    Code(
        "binding-count-mismatch", "The placement has more or fewer bindings than it needs.", "Wait, and export again."
    ),
    Code("strategy-not-found", "The run's strategy does not exist in the run's scope.", "Correct the name, or add it."),
    Code("before-tasks-invalid", "A stage has more before it than one Approval.", "Keep one Approval."),
    Code("after-tasks-duplicate", "A stage has two tasks of one type after it.", "Keep one of each type."),
    Code("wait-time-missing", "A TimedWait has no `waitTime`.", "Set one."),
    Code("wait-time-not-positive", "A TimedWait is zero or less.", "Set it above zero, or drop the task."),
    Code(
        "wait-time-too-short",
        "A TimedWait is under a second, so the hub retries the run for ever.",
        "Wait `1s` or more.",
    ),
    Code("stage-selector-invalid", "A stage's label selector is invalid.", "Correct it."),
    Code("cluster-in-two-stages", "Two stages select one cluster.", "Change a selector or a label."),
    Code(
        "sorting-label-invalid", "A cluster's sorting label is absent or no integer.", "Set it to an integer in quotes."
    ),
    Code("cluster-in-no-stage", "No stage selects a picked cluster.", "Label it, add a stage, or narrow the policy."),
    Code("snapshot-index-invalid", "`resourceSnapshotIndex` is no whole number.", "Use an index that exists."),
    Code("snapshot-not-found", "No resource snapshot has that index, compared as text.", "Use an index that exists."),
    Code(
        "resource-selection-invalid",
        "A placement selects a reserved namespace, a kind of the wrong scope, or one object twice.",
        "Correct the selector that the finding points at.",
    ),
    Code("master-snapshot-missing", "The snapshot of that index has lost its master.", "Use another index."),
)
_IN_FLIGHT = (
    Code("apply-strategy-changed", "The placement's apply strategy changed under a run.", _LATER),
    Code("policy-changed", "The placement's policy changed under a run.", _LATER),
    Code("cluster-count-changed", "`numberOfClusters` changed under a run.", _LATER),
    Code("stage-size-changed", "A cluster entered or left a stage, even a finished one.", _LATER),
    Code("stage-cluster-changed", "A stage has other clusters, or the same in another order.", _LATER),
    Code("new-cluster-to-delete", "A cluster left the placement and is not in the delete stage.", _LATER),
    Code("binding-preempted", "Something changed the binding of a cluster while it updates.", "Run one run at a time."),
    Code("binding-missing", "A cluster whose turn it is has no binding.", _REPLACE),
    Code("approval-mismatch", "An approval request of that name belongs to another run or stage.", "Rename the run."),
    Code("state-unsupported", "The run's `state` is none that the hub knows.", "Use Initialize, Run or Stop."),
    Code(
        "run-failed",
        "A placement's newest run has failed on the hub, with a message that names no known cause.",
        "Read the hub's message, mend the cause and add a new run.",
        Severity.WARNING,
    ),
)
_CONTRADICTIONS = {
    "status-strategy-missing": "has no copy of its strategy",
    "status-stages-missing": "has no list of stages",
    "status-delete-stage-missing": "has no delete stage",
    "stage-count-changed": "has another number of stages than its strategy",
    "stage-name-changed": "names a stage otherwise than its strategy",
    "finished-after-active": "has a finished stage after the active one",
    "finished-stage-incomplete": "has a finished stage with an unfinished cluster",
    "finished-stage-gap": "has a finished stage after an unfinished one",
    "stage-failed": "has a failed stage",
    "two-active-stages": "has two active stages",
    "active-stage-gap": "has an active stage after an unfinished one",
    "concurrency-exceeded": "has more clusters updating than `maxConcurrency`",
    "delete-stage-early": "has the delete stage begun before the others have finished",
    "delete-stage-failed": "has a failed delete stage",
    "cluster-failed": "has a failed cluster",
    "before-task-unsupported": "has a task before a stage that is no Approval",
    "delete-cluster-unlisted": "has no entry for a binding that is to be deleted",
    "deleted-binding-remains": "has a cluster emptied whose binding remains",
    "binding-not-deleting": "has a cluster being emptied whose binding is not being deleted",
}

CODES: tuple[Code, ...] = (
    *_UNKNOWN,
    *_INITIALIZATION,
    *_IN_FLIGHT,
    *(Code(name, f"The run's status {what}.", _REPLACE) for name, what in _CONTRADICTIONS.items()),
)
