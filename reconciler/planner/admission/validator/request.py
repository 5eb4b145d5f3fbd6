"""What a rule looks at, and the checks that several kinds share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from reconciler.api.meta import FleetObject
from reconciler.api.scopes import Scopes
from reconciler.api.selectors import LabelSelector
from reconciler.api.versions import HubRules
from reconciler.model.findings import FieldPath
from reconciler.model.settings import Settings
from reconciler.planner.admission.field_errors import Fault, dotted, quoted

Object = TypeVar("Object", bound=FleetObject)


@dataclass(slots=True)
class Request(Generic[Object]):
    # Merged and defaulted.
    new: Object
    old: Object | None
    # The API version in which it is written.
    version: str
    rules: HubRules
    settings: Settings
    scopes: Scopes


def name_faults(name: str, longest: int) -> Iterator[Fault]:
    if len(name) > longest:
        message = f"the name has {len(name)} characters"
        yield Fault("refused-name", ("metadata", "name"), message, f"shorten it to {longest}")


def selector_faults(selector: LabelSelector | None, parent: FieldPath) -> Iterator[Fault]:
    for path, fault in selector.faults() if selector else ():
        hint = "correct the selector; it follows Kubernetes' rules for labels"
        yield Fault("refused-selector", (*parent, "labelSelector", *path), fault, hint)


def immutable(path: FieldPath, old: str | None, new: str | None, hint: str) -> Iterator[Fault]:
    """As in CEL, a rule on a field holds only while both sides have the field."""
    if old is not None and new is not None and old != new:
        message = f"{dotted(path)} cannot change: the hub has {quoted(old) if old else 'none'}, git has {quoted(new)}"
        yield Fault("refused-update", path, message, hint)
