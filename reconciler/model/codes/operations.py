from reconciler.model.codes.code import Code
from reconciler.model.findings import Severity


def _warning(name: str, meaning: str, fix: str) -> Code:
    return Code(name, meaning, fix, Severity.WARNING)


CODES: tuple[Code, ...] = (
    _warning(
        "export-stale",
        "No pass has seen the hub within `staleAfter`. In a review it is an error a day later.",
        "Fetch all branches, export again, or check the scheduled job.",
    ),
    _warning(
        "trace-refused",
        "A pass could not note that it saw the hub, and commits the export more often instead.",
        "Let it create and push the branch `reconciler-seen`.",
    ),
    _warning(
        "export-older-than-record",
        "`reconcile` was given an export of an earlier moment than the recorded one, and kept the recorded one.",
        "Export again.",
    ),
    _warning(
        "export-on-other-branch",
        "A status branch is set, and the export beside the manifests is not read.",
        "Pass it with `--hub`, or delete it.",
    ),
    _warning(
        "status-branch-not-fetched",
        "A shallow or single-branch clone lacks the status branch, so the record was not read. It fails a review.",
        "Fetch all branches.",
    ),
    _warning(
        "uncommitted-manifests",
        "`reconcile` reads commits, and some manifests or settings have changes that are in none.",
        "Commit them. `plan` reads the work tree.",
    ),
    _warning(
        "unpushed-commits",
        "The local branch has commits that the remote lacks. `reconcile --push` neither reads nor pushes them.",
        "Run `git pull --rebase` and `git push`.",
    ),
    _warning(
        "status-branch-replaced",
        "The local status branch had diverged from the remote one, and now follows it. Its old tip is kept in a ref.",
        "Use `--push` in every clone that reconciles.",
    ),
    Code(
        "checkout-behind",
        "The status was pushed, and the local branch stays behind, since moving it would touch other files.",
        "Run `git pull`.",
        Severity.NOTE,
    ),
    _warning(
        "webhook-failed",
        "A notification could not be delivered. It is tried again on the next pass.",
        "Check the webhook's URL.",
    ),
)
