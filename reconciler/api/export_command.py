"""The kinds that make up an export, and the kubectl command that lists them."""

from typing import NamedTuple

from reconciler.api.clusters import MemberCluster
from reconciler.api.hub import TYPES
from reconciler.api.meta import PLACEMENT_GROUP
from reconciler.api.overrides import Override, OverrideSnapshot
from reconciler.api.placements import Placement
from reconciler.api.runs import Approval, Run
from reconciler.api.versions import HubRules


class Resource(NamedTuple):
    group: str
    kind: str
    namespaced: bool

    @property
    def plural(self) -> str:
        name = self.kind.lower()
        return name.removesuffix("y") + "ies" if name.endswith("y") else name + "s"


# The lists are read one after another. A run that is newer than its bindings would look as if it were preempted.
_READ_FIRST = {Approval: 0, Run: 1}
RESOURCES = tuple(
    Resource(type_.GROUP, kind, kind == type_.NAMESPACED_KIND)
    for kind, type_ in sorted(TYPES.items(), key=lambda each: _READ_FIRST.get(each[1], len(_READ_FIRST)))
)
# Read last, and optional.
WORKS = Resource(PLACEMENT_GROUP, "Work", namespaced=True)
# Outside the repository, since kubectl's output has Secrets in the clear.
_SAVED = "~/hub-export.json"


def resources_of(rules: HubRules) -> tuple[Resource, ...]:
    """The kinds that this hub has, as kubectl fails on any other. Overrides were the first namespaced ones."""
    return tuple(
        resource
        for resource in RESOURCES
        if rules.namespaced_kinds or not resource.namespaced or TYPES[resource.kind] in (Override, OverrideSnapshot)
    )


def kubectl_get(rules: HubRules) -> str:
    """The commands that save an export and use it. kubectl prefers v1, where clusters and placements lack fields."""
    names = (
        f"{each.plural}.v1beta1.{each.group}" if TYPES[each.kind] in (MemberCluster, Placement) else each.plural
        for each in resources_of(rules)
    )
    # Other projects have a kind of this name.
    works = f"{WORKS.plural}.{WORKS.group}"
    return f"kubectl get {','.join(names)},{works} -A -o json > {_SAVED} && reconciler plan --hub {_SAVED}"


def how_to_list(kind: str) -> str:
    """How to get an export which shows that the kind was listed, even if it has no objects."""
    resource = next(resource for resource in RESOURCES if resource.kind == kind)
    return (
        "use `reconciler export`, which records what it listed, or add to the export the output of: "
        f"kubectl get --raw /apis/{resource.group}/v1beta1/{resource.plural}"
    )
