"""The variables in a patch's value. The hub replaces them in the value's JSON text."""

import json
from typing import Any

from reconciler.api.clusters import MemberCluster
from reconciler.api.selectors import is_label_key
from reconciler.planner.overrides.patches import PatchError

_NAME = "${MEMBER-CLUSTER-NAME}"
_LABEL = "${MEMBER-CLUSTER-LABEL-KEY-"
_CLOSE_IT = f"write the variable as {_LABEL}KEY}}"


def template_of(value: Any) -> str | None:
    """The value's JSON text, if it has variables."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return text if _NAME in text or _LABEL in text else None


def expanded(template: str, cluster: MemberCluster) -> str:
    text = template.replace(_NAME, _escaped(cluster.name))
    for _ in range(text.count("${")):
        before, found, rest = text.partition(_LABEL)
        if not found:
            break
        key, closed, after = rest.partition("}")
        if not closed:
            raise PatchError("override-variable-unclosed", "a variable lacks its closing brace", _CLOSE_IT)
        if key not in cluster.labels:
            raise _missing_label(key)
        text = before + _escaped(cluster.labels[key]) + after
    return text


def _missing_label(key: str) -> PatchError:
    if is_label_key(key):
        hint = f"label the cluster, or narrow the rule to clusters on which {key} exists"
        return PatchError("override-label-missing", f"the cluster has no label {key}", hint)
    # With its brace forgotten, the key runs on into the rest of the value, which may be secret.
    return PatchError("override-label-missing", "a variable names no valid label, or lacks its brace", _CLOSE_IT)


def _escaped(text: str) -> str:
    return json.dumps(text)[1:-1]
