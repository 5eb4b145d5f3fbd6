from reconciler.model.codes.code import Code
from reconciler.model.findings import Severity

CODES: tuple[Code, ...] = (
    Code(
        "merge-conflict",
        "The branch conflicts with its base in a file that the plan reads, so what merging does cannot be told.",
        "Merge the base into the branch, or rebase, and resolve the conflict.",
    ),
    Code(
        "merge-conflict-elsewhere",
        "The branch conflicts with its base, but only in files that the plan does not read.",
        "Resolve the conflict before merging.",
        Severity.WARNING,
    ),
    Code(
        "deletion-not-judged",
        "Objects of the base are missing from the merge, and a file that cannot be read may or may not hold them.",
        "Mend that file first.",
    ),
    Code(
        "gate-weakened",
        "The change takes an approval or a wait out of a strategy, or shortens a wait.",
        "Check that it is meant. To forbid it, make this code an error under `severities`.",
        Severity.WARNING,
    ),
    Code(
        "next-run-blocked",
        "After the change, a new run with the strategy that the placement last used could not initialize.",
        "Put each picked cluster into exactly one stage, with an integer in that stage's sorting label.",
        Severity.WARNING,
    ),
    Code(
        "settings-changed",
        "The change edits a setting that decides what is read or how it is judged. The stricter side counts.",
        "Review the edit of `reconciler.yaml` with care: later changes are judged by it.",
        Severity.WARNING,
    ),
    Code(
        "export-edited",
        "The change edits the export. It is judged against the base's, or against its own if the base has none.",
        "Commit exports apart from manifests, or pass a fresh one with `--hub`.",
        Severity.WARNING,
    ),
    Code(
        "status-edited",
        "The change edits status files, which only `reconcile` writes. The plan uses the base's.",
        "Take those edits out of the branch.",
        Severity.WARNING,
    ),
    Code(
        "base-behind-remote",
        "The base is a local branch that lacks commits of the remote's, so the real merge may differ.",
        "Compare with the remote's branch, as in `--base origin/main`.",
        Severity.NOTE,
    ),
)
