"""The webhooks that look at other objects. They see the hub as this change leaves it."""

from collections import Counter
from collections.abc import Collection, Iterator

from reconciler.api.evictions import Budget, Eviction
from reconciler.api.hub import Hub
from reconciler.api.meta import Key, Ref
from reconciler.api.overrides import Override
from reconciler.api.placements import Placement
from reconciler.api.policy import PICK_ALL, PICK_FIXED
from reconciler.api.versions import HubRules
from reconciler.model.manifests import Admitted
from reconciler.planner.admission.field_errors import FieldError, quoted
from reconciler.planner.admission.validator.overrides import SelectorKey, selector_key, selectors_path

_OVERRIDE_LIMIT = 100


def validate_across_objects(
    fleet: dict[Key, Admitted], hub: Hub, removed: Collection[Key], rules: HubRules
) -> Iterator[tuple[Key, FieldError]]:
    """The errors of changed overrides, budgets and evictions, each with its object."""
    changed = {key: admitted for key, admitted in fleet.items() if admitted.changed}
    overrides = {key: admitted.stored for key, admitted in changed.items() if isinstance(admitted.stored, Override)}
    if overrides:
        yield from _validate_overrides(dict(sorted(overrides.items())), hub, removed)

    def placement(name: str) -> Placement | None:
        key = Placement.key_for(Ref("", name))
        found = fleet[key].stored if key in fleet else None if key in removed else hub.get(key)
        return found if isinstance(found, Placement) else None

    for key, admitted in changed.items() if rules.eviction_webhooks else ():
        new = admitted.stored
        if isinstance(new, Budget) and (parent := placement(new.name)):
            yield from ((key, error) for error in _validate_budget(new, parent))
        elif isinstance(new, Eviction) and not admitted.previous and (parent := placement(new.spec.placement_name)):
            yield from ((key, error) for error in _validate_eviction(parent))


def _validate_overrides(
    changed: dict[Key, Override], hub: Hub, removed: Collection[Key]
) -> Iterator[tuple[Key, FieldError]]:
    """The errors of `ValidateResourceOverride` and its cluster-scoped twin that depend on other overrides.

    They are taken by name, so that the order of the files does not decide which of two is refused.
    """
    namespaces = {key.namespace for key in changed}
    live = {override.key: override for ref, override in hub.overrides.items() if ref.namespace in namespaces}
    before = {claim: key for key in sorted(live) for claim in _claims(live[key])}
    holders = {
        claim: key
        for claim, key in before.items()
        if key not in removed and (key not in changed or claim in _claims(changed[key]))
    }
    counts = Counter(key.namespace for key in live if key not in removed)
    for key, override in changed.items():
        errors = []
        if key not in live and counts[key.namespace] >= _OVERRIDE_LIMIT:
            where = f"in namespace {key.namespace}" if key.namespace else "on the hub"
            message = f"there are already {_OVERRIDE_LIMIT} of this kind {where}, which is the limit"
            errors.append(FieldError("refused-override", ("metadata", "name"), message, "merge some overrides"))
        for index, claim in enumerate(_claims(override)):
            if holders.get(claim, key) != key:
                errors.append(_taken(override, index, holders[claim]))
            elif before.get(claim, key) != key:
                errors.append(_handed_over(override, index, before[claim]))
        yield from ((key, error) for error in errors)
        if not any(error.refuses for error in errors):
            holders.update(dict.fromkeys(_claims(override), key))
            counts[key.namespace] += key not in live


def _claims(override: Override) -> list[tuple[str, SelectorKey]]:
    return [(override.metadata.namespace, selector_key(selector)) for selector in override.spec.selectors]


def _selected(override: Override, index: int) -> str:
    selector = override.spec.selectors[index]
    return f"{selector.kind} {quoted(selector.name or '')}"


def _taken(override: Override, index: int, holder: Key) -> FieldError:
    message = f"{_selected(override, index)} is already selected by {holder}, and an object can have only one override"
    hint = f"put the rules into {holder.name}, or remove that override first"
    return FieldError("refused-override", (*selectors_path(override), index), message, hint)


def _handed_over(override: Override, index: int, holder: Key) -> FieldError:
    message = f"it takes {_selected(override, index)} over from {holder}; the hub refuses that if it arrives first"
    hint = f"let {holder.name} give the object up in one change, and select it here in a later one"
    return FieldError("override-handover", (*selectors_path(override), index), message, hint)


def _validate_eviction(placement: Placement) -> Iterator[FieldError]:
    path = ("spec", "placementName")
    if placement.deleting:
        hint = "remove the eviction"
        yield FieldError("refused-eviction", path, f"placement {placement.name} is being deleted", hint)
    elif placement.policy.type == PICK_FIXED:
        hint = "take the cluster out of the placement's clusterNames instead"
        yield FieldError("refused-eviction", path, f"placement {placement.name} is PickFixed", hint)


def _validate_budget(budget: Budget, placement: Placement) -> Iterator[FieldError]:
    if placement.policy.type != PICK_ALL:
        return
    because, hint = f"placement {placement.name} is PickAll", "use minAvailable with a number of clusters"
    if budget.spec.max_unavailable is not None:
        message = f"{because}, which allows no maxUnavailable"
        yield FieldError("refused-budget", ("spec", "maxUnavailable"), message, hint)
    if isinstance(budget.spec.min_available, str):
        yield FieldError("refused-budget", ("spec", "minAvailable"), f"{because}, which allows no percentage", hint)
