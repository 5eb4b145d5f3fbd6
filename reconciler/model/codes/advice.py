from reconciler.model.codes.code import Code
from reconciler.model.findings import Severity

_RELEASE = "Follow `reconciler release`."
WARNING, NOTE = Severity.WARNING, Severity.NOTE

CODES: tuple[Code, ...] = (
    Code(
        "run-races-change",
        "A new run stands beside its new or edited placement, override or clusters. If it reaches the hub first, it "
        "fails for good or silently loses the override. Sync waves and `dependsOn` alone do not wait for these kinds.",
        "Add the run in a later commit. With health checks that do wait, set `applyOrder: gated`.",
    ),
    Code(
        "ships-old-snapshot",
        "A run without an index will ship the old content, since the hub holds a change back when it first sees it.",
        _RELEASE,
    ),
    Code("runs-conflict", "Two running runs ship different content to one placement.", "Stop one, or wait for it."),
    Code(
        "run-recreated",
        "A run that has finished is gone from the hub and still in git, so it will be created and roll out again.",
        "Remove it from git.",
    ),
    Code(
        "eviction-races-change",
        "A new eviction stands beside a change to its cluster, placement or budget, and may reach the hub first.",
        "Add the eviction in a later commit, or set `applyOrder: gated`.",
    ),
    Code(
        "eviction-races-run",
        "An evicted cluster is picked again, and a running run may look while it has two bindings. That fails the run "
        "under PickN; under PickAll it rarely does, and this is a warning.",
        "Evict when the run has finished.",
    ),
    Code(
        "run-races-strategy",
        "A new run stands beside an edit of its strategy, and keeps the old stages if it reaches the hub first.",
        "Add the run in a later commit, or give the edited strategy a new name.",
        WARNING,
    ),
    Code(
        "override-matches-nothing",
        "An override names no placement, no placed object or no picked cluster.",
        "Correct it, or remove it.",
        WARNING,
    ),
    Code(
        "override-dropped",
        "For a namespaced run the hub drops every override whose `placement.scope` is Namespaced.",
        "Delete the override. In a later change add it under another name, without `placement`.",
        WARNING,
    ),
    Code(
        "snapshot-may-be-pruned",
        "A new resource snapshot passes the history limit, and the hub may delete one that a run or a cluster uses.",
        "Raise `revisionHistoryLimit`.",
        WARNING,
    ),
    Code(
        "join-would-abort",
        "A cluster that has not joined, or is silent, would be picked on its return, which aborts the run.",
        "Taint the cluster until the run has finished.",
        WARNING,
    ),
    Code(
        "leave-will-abort",
        "A cluster of a run is being deleted, and the run aborts when it is gone.",
        "Wait until it is gone, then start a new run.",
        WARNING,
    ),
    Code("resumes-stopped-run", "Git resumes a run that was stopped by hand.", "Set `state: Stop` in git.", WARNING),
    Code(
        "plan-changed",
        "A run that the hub has not seen has another plan than its status file recorded.",
        "Review the new plan. The warning ends when the hub initializes the run.",
        WARNING,
    ),
    Code(
        "not-as-reviewed",
        "The hub initialized a run with other stages, content or overrides than git asks for.",
        "Add a new run for what this one lacks.",
        WARNING,
    ),
    Code(
        "content-unknown",
        "Git has none of the workloads that a run ships. A note if the run is sure to take the hub's latest content.",
        "Keep the workloads in the repository, or follow `reconciler release`.",
        WARNING,
    ),
    Code(
        "run-stuck",
        "A cluster has been updating for more than 5 minutes. The hub waits for ever.",
        "Mend the cluster, or stop the run and roll back.",
        WARNING,
    ),
    Code("run-deleted-in-flight", "A running run left git, so its rollout ends halfway.", "Stop it first.", WARNING),
    Code(
        "evicted-cluster-returns",
        "The scheduler picks an evicted cluster again. Under External it stays empty until a run reaches it.",
        "Taint the cluster first.",
        WARNING,
    ),
    Code(
        "rollout-objects-placed",
        "From v0.1 to v0.3.1 a placed namespace takes the runs, strategies and approval requests in it along.",
        "Upgrade the hub. `selectionScope: NamespaceOnly` ends it too, but takes the workloads off the clusters.",
        WARNING,
    ),
    Code(
        "state-ignored",
        "Before v0.2 a run starts on creation, whatever its `state`.",
        "Add it when it is due.",
        WARNING,
    ),
    Code("run-not-started", "A run is in Initialize, so nothing ships.", "Set `state: Run` to start it.", NOTE),
    Code(
        "clusters-emptied",
        "The run's delete stage removes everything from clusters that have left the placement.",
        "To keep them, give the run up and change the policy.",
        NOTE,
    ),
    Code(
        "rollback",
        "A run names a snapshot that is older than the placement's content. Overrides stay at today's version.",
        "Revert the workloads in git too.",
        NOTE,
    ),
)
