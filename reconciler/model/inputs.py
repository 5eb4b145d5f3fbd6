"""All that a plan depends on."""

from dataclasses import dataclass, field

from reconciler.api.hub import Hub
from reconciler.api.meta import Key
from reconciler.model.findings import Finding
from reconciler.model.manifests import Admission, Manifests
from reconciler.model.prior_state import PriorState
from reconciler.model.settings import Settings


@dataclass(frozen=True)
class Inputs:
    """The argument of `plan`. To ask "what if", change a copy with `replace`."""

    manifests: Manifests
    # None if there is no export, or none that can be trusted.
    hub: Hub | None
    settings: Settings = field(default_factory=Settings)
    prior: PriorState = field(default_factory=PriorState)
    # The base branch's manifests, in a review.
    base: Admission | None = None
    # Objects that are known to have left git, though neither `prior` nor `base` has them.
    removed: frozenset[Key] = frozenset()
    # What the adapters found in reading all this, beyond the manifests' own findings.
    findings: tuple[Finding, ...] = ()
