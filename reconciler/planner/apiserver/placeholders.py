"""Values that stand for one which we do not know."""

import re
from typing import Any

from reconciler.api.secrets import MASK, is_stand_in

# An applier's variable, SOPS's cipher text, and an Argo CD plugin's `<path:...>`. KubeFleet's own variables are filled
# in only in patches.
_FILLED_IN_LATER = re.compile(r"\$\{(?!MEMBER-CLUSTER-)[^${}]+\}|\AENC\[|\A<[^<>\n]+>\Z")


def is_filled_in_later(value: Any) -> bool:
    return isinstance(value, str) and _FILLED_IN_LATER.search(value) is not None


def holds_placeholder(value: Any) -> bool:
    """Whether anything in a JSON value is masked, or is for the applier to fill in."""
    if isinstance(value, str):
        return MASK in value or is_filled_in_later(value) or is_stand_in(value)
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return isinstance(value, list) and any(map(holds_placeholder, value))
