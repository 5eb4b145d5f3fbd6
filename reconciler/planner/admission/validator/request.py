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
from reconciler.planner.admission.field_errors import FieldError, dotted, quoted

Object = TypeVar("Object", bound=FleetObject)


@dataclass(slots=True)
class AdmissionRequest(Generic[Object]):
    """A create or an update, as CEL rules and webhooks see it."""

    # Merged and defaulted.
    new: Object
    old: Object | None
    # The API version in which it is written.
    version: str
    rules: HubRules
    settings: Settings
    scopes: Scopes


def validate_name_length(name: str, longest: int) -> Iterator[FieldError]:
    if len(name) > longest:
        message = f"the name has {len(name)} characters"
        yield FieldError("refused-name", ("metadata", "name"), message, f"shorten it to {longest}")


def validate_label_selector(selector: LabelSelector | None, parent: FieldPath) -> Iterator[FieldError]:
    for path, error in selector.faults() if selector else ():
        hint = "correct the selector; it follows Kubernetes' rules for labels"
        yield FieldError("refused-selector", (*parent, "labelSelector", *path), error, hint)


def immutable(path: FieldPath, old: str | None, new: str | None, hint: str) -> Iterator[FieldError]:
    """An error if the field changes. As in CEL, the rule holds only while both sides have the field."""
    if old is not None and new is not None and old != new:
        message = f"{dotted(path)} cannot change: the hub has {quoted(old) if old else 'none'}, git has {quoted(new)}"
        yield FieldError("refused-update", path, message, hint)
