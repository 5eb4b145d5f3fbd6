from reconciler.model.codes.code import Code
from reconciler.model.findings import Severity


def _irreversible(name: str, meaning: str, fix: str) -> Code:
    return Code(name, meaning, fix, Severity.WARNING, irreversible=True)


CODES: tuple[Code, ...] = (
    _irreversible(
        "placement-deleted",
        "A placement left git, which removes its objects from all its clusters at once, whatever its `deleteStrategy`.",
        "Keep the placement for as long as its clusters need the objects.",
    ),
    _irreversible(
        "namespace-deleted",
        "A Namespace left git. The hub deletes the ResourcePlacements in it, which empties their clusters at once.",
        "Keep the Namespace.",
    ),
    _irreversible(
        "selects-nothing",
        "A placement that has content will select nothing that is known, so a rollout empties its clusters.",
        "Check the names in its selectors.",
    ),
    _irreversible(
        "placement-removes-data",
        "A rolling update or an eviction takes a Namespace, a volume or its claim, a StatefulSet or a CRD off a "
        "cluster.",
        "Keep the object in git and selected, and the cluster picked.",
    ),
    _irreversible(
        "run-removes-data",
        "A started run takes such an object off a cluster, with no approval still in the way.",
        "Keep the object and the cluster, or use a strategy with an approval ahead of the stage.",
    ),
    _irreversible(
        "empty-stage-skips-gate",
        "A stage has no cluster, so the hub skips it together with its approval and wait.",
        "Put a cluster in it, or move the gate to the next stage, before the run is added.",
    ),
    _irreversible(
        "approval-shared",
        "Two stages have one name, so one approval passes both.",
        "Rename one before the run is added.",
    ),
    Code(
        "allowance-unused",
        "A `Fleet-Allow` trailer or `--allow` matches no harm of the change, or names a code that cannot be allowed.",
        "Copy the line from the finding's hint.",
        Severity.NOTE,
    ),
    Code(
        "commits-not-fetched",
        "Harm is not allowed, and a shallow clone hides commits of the change that may allow it.",
        "Fetch the whole history.",
        Severity.NOTE,
    ),
)
