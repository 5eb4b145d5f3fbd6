"""One cluster for each way in which some overrides can treat clusters, to try them on instead of on all."""

from collections.abc import Mapping, Sequence

from reconciler.api.clusters import MemberCluster
from reconciler.api.overrides import OverrideSnapshot
from reconciler.planner.overrides.variables import template_of


class Sampler:
    def __init__(self, clusters: Mapping[str, MemberCluster]):
        self._clusters = clusters
        # Placements share their clusters, and overrides the labels that they read.
        self._samples: dict[tuple[tuple[str, ...], tuple[str, ...]], tuple[str, ...]] = {}

    def among(self, names: tuple[str, ...], snapshots: Sequence[OverrideSnapshot]) -> tuple[str, ...]:
        specs = [each.spec.override_spec for each in snapshots]
        rules = (rule for spec in specs if spec.policy for rule in spec.policy.override_rules)
        if any(template_of(patch.value) for rule in rules for patch in rule.json_patch_overrides or ()):
            return names
        keys = tuple(sorted({key for spec in specs for key in spec.label_keys()}))
        if (names, keys) not in self._samples:
            known = (self._clusters[name] for name in names if name in self._clusters)
            by_values = {tuple(map(cluster.labels.get, keys)): cluster.name for cluster in known}
            self._samples[names, keys] = tuple(by_values.values())
        return self._samples[names, keys]
