"""The webhooks that look at other objects. They see the hub as this change leaves it."""

from collections import Counter
from collections.abc import Collection, Iterator

from reconciler.api.evictions import Budget, Eviction
from reconciler.api.hub import Hub
from reconciler.api.meta import Key, Ref
from reconciler.api.overrides import Override
from reconciler.api.placements import Placement
from reconciler.api.versions import HubRules
from reconciler.model.manifests import Admitted
from reconciler.planner.admission.field_errors import Fault, quoted
from reconciler.planner.admission.validator.evictions import changed_budget_faults, new_eviction_faults
from reconciler.planner.admission.validator.overrides import Target, selectors_path, target

_MOST_OVERRIDES = 100


def neighbour_faults(
    fleet: dict[Key, Admitted], hub: Hub, removed: Collection[Key], rules: HubRules
) -> Iterator[tuple[Key, Fault]]:
    changed = {key: each for key, each in fleet.items() if each.stored is not each.previous}
    overrides = {key: each.stored for key, each in changed.items() if isinstance(each.stored, Override)}
    if overrides:
        yield from _override_faults(dict(sorted(overrides.items())), hub, removed)

    def placement(name: str) -> Placement | None:
        key = Placement.key_for(Ref("", name))
        found = fleet[key].stored if key in fleet else None if key in removed else hub.get(key)
        return found if isinstance(found, Placement) else None

    for key, each in changed.items() if rules.eviction_webhooks else ():
        new = each.stored
        if isinstance(new, Budget) and (parent := placement(new.name)):
            yield from ((key, fault) for fault in changed_budget_faults(new, parent))
        elif isinstance(new, Eviction) and not each.previous and (parent := placement(new.spec.placement_name)):
            yield from ((key, fault) for fault in new_eviction_faults(parent))


def _override_faults(changed: dict[Key, Override], hub: Hub, removed: Collection[Key]) -> Iterator[tuple[Key, Fault]]:
    """In the order of their names, so that the order of the files does not decide which of two is refused."""
    namespaces = {key.namespace for key in changed}
    live = {each.key: each for ref, each in hub.overrides.items() if ref.namespace in namespaces}
    before = {claim: key for key in sorted(live) for claim in _claims(live[key])}
    holders = {
        claim: key
        for claim, key in before.items()
        if key not in removed and (key not in changed or claim in _claims(changed[key]))
    }
    counts = Counter(key.namespace for key in live if key not in removed)
    for key, override in changed.items():
        faults = []
        if key not in live and counts[key.namespace] >= _MOST_OVERRIDES:
            where = f"in namespace {key.namespace}" if key.namespace else "on the hub"
            message = f"there are already {_MOST_OVERRIDES} of this kind {where}, which is the limit"
            faults.append(Fault("refused-override", ("metadata", "name"), message, "merge some overrides"))
        for index, claim in enumerate(_claims(override)):
            if holders.get(claim, key) != key:
                faults.append(_taken(override, index, holders[claim]))
            elif before.get(claim, key) != key:
                faults.append(_handed_over(override, index, before[claim]))
        yield from ((key, fault) for fault in faults)
        if not any(fault.refuses for fault in faults):
            holders.update(dict.fromkeys(_claims(override), key))
            counts[key.namespace] += key not in live


def _claims(override: Override) -> list[tuple[str, Target]]:
    return [(override.metadata.namespace, target(selector)) for selector in override.spec.selectors]


def _selected(override: Override, index: int) -> str:
    selector = override.spec.selectors[index]
    return f"{selector.kind} {quoted(selector.name or '')}"


def _taken(override: Override, index: int, holder: Key) -> Fault:
    message = f"{_selected(override, index)} is already selected by {holder}, and an object can have only one override"
    hint = f"put the rules into {holder.name}, or remove that override first"
    return Fault("refused-override", (*selectors_path(override), index), message, hint)


def _handed_over(override: Override, index: int, holder: Key) -> Fault:
    message = f"it takes {_selected(override, index)} over from {holder}; the hub refuses that if it arrives first"
    hint = f"let {holder.name} give the object up in one change, and select it here in a later one"
    return Fault("override-handover", (*selectors_path(override), index), message, hint)
