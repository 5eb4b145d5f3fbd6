"""Every finding code, with its meaning and default severity. docs/findings.md is written from this."""

from reconciler.model.codes import admission, advice, exports, hub, loading, operations, rendering, review
from reconciler.model.codes.code import Code

SECTIONS = {
    "Reading manifests": loading.CODES,
    "What the hub refuses to store": admission.CODES,
    "The export": exports.CODES,
    "Runs, placements and evictions that fail": hub.CODES,
    "Overrides that fail": rendering.CODES,
    "What the hub accepts and people regret": advice.CODES,
    "Reviews": review.CODES,
    "Reconciling": operations.CODES,
}
CODES: dict[str, Code] = {code.name: code for section in SECTIONS.values() for code in section}
