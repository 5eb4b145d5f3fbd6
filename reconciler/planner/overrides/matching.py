"""Which clusters an override's rules are for."""

from collections.abc import Mapping

from reconciler.api.meta import Key
from reconciler.api.overrides import Override, OverrideRule, OverrideSnapshot
from reconciler.model.findings import FieldPath, HubFault


class Rule:
    """One rule of one snapshot, with its selectors checked once for all clusters."""

    def __init__(self, snapshot: OverrideSnapshot, index: int, spec: OverrideRule):
        self.snapshot, self.index = snapshot, index
        self.deletes = spec.override_type == "Delete"
        self.patches = () if self.deletes else spec.json_patch_overrides or ()
        terms = spec.cluster_selector.cluster_selector_terms if spec.cluster_selector else None
        self._for_all = spec.cluster_selector is not None and not terms
        self._selectors = [
            (position, term.label_selector, next(term.label_selector.faults(), None))
            for position, term in enumerate(terms or ())
            if term.label_selector is not None
        ]
        self.label_keys = {key for _, selector, _ in self._selectors for key in selector.label_keys()}

    @property
    def override(self) -> Key:
        return Override.key_for(self.snapshot.override)

    def matches(self, labels: Mapping[str, str]) -> bool:
        """Whether the rule is for a cluster, as in `IsClusterMatched`.

        Raises HubFault for a bad selector that comes before the first match.
        """
        for position, selector, fault in self._selectors:
            if fault:
                path = ("clusterSelector", "clusterSelectorTerms", position, "labelSelector", *fault[0])
                raise self.fault("override-selector-invalid", f"has a bad selector: {fault[1]}", "correct it", path)
            if selector.matches(labels):
                return True
        return self._for_all

    def __str__(self) -> str:
        subject = f"rule {self.index + 1} of {self.override}"
        return subject if self.snapshot.is_latest else f"{subject}, as it was in snapshot {self.snapshot.name},"

    @property
    def path(self) -> FieldPath:
        return "spec", "policy", "overrideRules", self.index

    def fault(self, code: str, what: str, hint: str, path: FieldPath) -> HubFault:
        """A fault in this rule. Only the latest snapshot is what the manifest says, so only it has a line."""
        where = (*self.path, *path) if self.snapshot.is_latest else ()
        return HubFault(code, f"{self} {what}", hint, self.override, where)


def rules_of(snapshot: OverrideSnapshot) -> tuple[Rule, ...]:
    policy = snapshot.spec.override_spec.policy
    return tuple(Rule(snapshot, index, rule) for index, rule in enumerate(policy.override_rules if policy else ()))
