from reconciler.model.codes.code import Code
from reconciler.model.findings import Severity

NOT_UNDERSTOOD = "source-not-understood"

CODES: tuple[Code, ...] = (
    Code(
        "source-not-read",
        "A source is another repository, branch or tag, or an artifact, or goes to a cluster that may be the hub.",
        "Name it under `repositories`, `branch` or `hubDestinations`. Else review that source where it lives.",
        Severity.WARNING,
    ),
    Code(
        "source-failed",
        "The applier cannot build a source, and so applies nothing of it.",
        "Mend what the message names.",
    ),
    Code(
        NOT_UNDERSTOOD,
        "A source needs a plugin, Jsonnet, a remote base that is not allowed, or a generator or field that is not "
        "evaluated. A warning outside reviews.",
        "Render it in CI, and pass the result as `--manifests` and `--base-manifests`.",
    ),
    Code(
        "sync-is-manual",
        "A change edits what an Application without `automated` applies. The plan shows it as synced, without pruning.",
        "Sync it after the merge.",
        Severity.WARNING,
    ),
    Code(
        "revision-in-manifests",
        "An Application puts the commit into its objects, so every commit changes them. Plans do not show that.",
        "Write the value in git.",
        Severity.WARNING,
    ),
    Code(
        "change-not-applied",
        "A change edits an object that its applier leaves alone, as while it is suspended. The edit was not checked.",
        "Lift what holds it back in the same change, to see what it does.",
        Severity.WARNING,
    ),
    Code(
        "value-unknown",
        "A value comes from a Secret, from an object that git lacks, or is encrypted. A note until a change alters it.",
        "Keep values that are not secret in git, and check the others by hand.",
        Severity.WARNING,
    ),
    Code(
        "variable-unset",
        "An object uses a variable that its Kustomization lacks. Flux 2.9 fails on it; earlier ones leave it empty.",
        "Set it, give it a default, or write `$${NAME}`.",
        Severity.WARNING,
    ),
    Code(
        "owner-changed",
        "An object moves from one applier object to another. The first may prune it before the second takes it over.",
        "Turn off the first one's pruning in an earlier change.",
        Severity.WARNING,
    ),
    Code(
        "applied-twice",
        "Two applier objects apply one object with different content, and overwrite each other.",
        "Leave it to one of them.",
        Severity.WARNING,
    ),
)
