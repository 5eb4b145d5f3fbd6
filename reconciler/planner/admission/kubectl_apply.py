"""How an applier merges a manifest into the object that the hub already has."""

from collections.abc import Iterator
from typing import Any

import msgspec

from reconciler.api import names
from reconciler.api.clusters import MemberCluster
from reconciler.api.meta import FleetObject, Json, dig
from reconciler.api.secrets.comparing import equal_but_for_masks
from reconciler.api.secrets.marks import MASK
from reconciler.model.manifests import Manifest
from reconciler.model.words import join_truncated
from reconciler.planner.admission.field_errors import FieldError

# What people set by hand on an object that git otherwise owns: `kubectl patch` starts a run or drains a cluster.
_SET_BY_HAND = ("state", "taints")
# What the hub's webhook fills in. No applier owns these, so they outlive the setting that called for them.
_ROLLING_DEFAULTS = {"maxUnavailable": "25%", "maxSurge": "25%", "unavailablePeriodSeconds": 60}
_SERVER_SIDE_DEFAULTS = {"force": False}
# Labels that the hub or an applier adds.
_NEVER_FROM_GIT = (
    *(names.PREFIX, "fleet.azure.com/", "kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/"),
    *("argocd.argoproj.io/", "app.kubernetes.io/instance", "app.kubernetes.io/managed-by", "applyset.kubernetes.io/"),
)
_OBJECT = msgspec.json.Decoder(dict[str, Any])


def merged(applied: Any, wanted: Any, live: Any) -> Any:
    """kubectl's three-way merge for a custom resource. Lists are replaced whole, and null deletes."""
    if type(wanted) is not dict:
        return wanted
    applied = applied if type(applied) is dict else {}
    result = {}
    if type(live) is dict:
        for name, value in live.items():
            if name in wanted:
                # A null that was applied before is no change, so it is not sent again.
                if wanted[name] is not None or applied.get(name, False) is None:
                    result[name] = value
            elif name not in applied:
                result[name] = value
    for name, value in wanted.items():
        if type(value) is dict:
            result[name] = merged(applied.get(name), value, result.get(name))
        elif value is not None:
            result[name] = value
    return result


def same(live: Any, wanted: Any) -> bool:
    """JSON equality, in which true is not 1, and what the export masks counts as unchanged."""
    kind = type(live)
    if kind is dict:
        if type(wanted) is not dict or len(live) != len(wanted):
            return False
        for name, value in live.items():  # noqa: SIM110 (a third of the time of `all`, for every field of a fleet)
            if name not in wanted or not same(value, wanted[name]):
                return False
        return True
    if kind is list:
        return type(wanted) is list and len(live) == len(wanted) and all(map(same, live, wanted))
    if live == wanted:
        return (kind is bool) == (type(wanted) is bool)
    return kind is str and MASK in live and equal_but_for_masks(live, wanted)


def already_holds(live: Any, wanted: Any, schema: Json, replaced: bool = False) -> bool:
    """A quick proof that merging and defaulting would change nothing, given that the manifest deletes no field.

    Most of a repository is on the hub already. `replaced` is true inside a list, where only defaults may be extra.
    """
    kind = type(wanted)
    if kind is not type(live):
        return False
    if kind is list and "items" in schema:
        items = schema["items"]
        return len(live) == len(wanted) and all(
            already_holds(*pair, items, True) for pair in zip(live, wanted, strict=True)
        )
    if kind is not dict or (fields := schema.get("properties")) is None:
        return same(live, wanted)
    for name, value in wanted.items():
        if name not in live or name not in fields:
            return False
        if not (
            live[name] == value if type(value) is str else already_holds(live[name], value, fields[name], replaced)
        ):
            return False
    if not replaced or len(live) == len(wanted):
        return True
    return all(name in wanted or value == fields[name].get("default") for name, value in live.items())


def last_applied(previous: FleetObject) -> Json | None:
    try:
        return _OBJECT.decode(previous.metadata.annotations.get(names.LAST_APPLIED, ""))
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None


def presumably_applied(live: Json, earlier: Manifest | None) -> Json:
    """A stand-in for the last-applied annotation, which server-side apply does not write.

    Git is taken to own the spec, but for what the hub or a person commonly sets. Of that, and of the labels and
    annotations, it owns what the earlier version of the manifest had.
    """
    was = earlier.body if earlier else {}
    spec = {name: value for name, value in live.items() if name not in _SET_BY_HAND or dig(was, "spec", name)}
    if spec.get("resourceSnapshotIndex") == "":
        del spec["resourceSnapshotIndex"]
    if strategy := spec.get("strategy"):
        spec["strategy"] = _without(strategy, "rollingUpdate", _ROLLING_DEFAULTS, dig(was, "spec", "strategy"))
        if applying := strategy.get("applyStrategy"):
            owned = dig(was, "spec", "strategy", "applyStrategy")
            spec["strategy"]["applyStrategy"] = _without(
                applying, "serverSideApplyConfig", _SERVER_SIDE_DEFAULTS, owned
            )
    return {"metadata": dig(was, "metadata"), "spec": spec}


def _without(parent: Json, name: str, default: Json, owned: Any) -> Json:
    return {key: value for key, value in parent.items() if key != name or value != default or dig(owned, name)}


def ownership_warnings(manifest: Manifest, previous: FleetObject) -> Iterator[FieldError]:
    """A warning about the labels and taints that were kept on a guess, since the guess can change a plan."""
    if not isinstance(previous, MemberCluster):
        return
    labels = dig(manifest.body, "metadata", "labels")
    written = labels if isinstance(labels, dict) else {}
    kept = [
        f"label {key}" for key in sorted(previous.labels) if key not in written and not key.startswith(_NEVER_FROM_GIT)
    ]
    if previous.spec.taints and dig(manifest.body, "spec", "taints") is None:
        kept += (f"taint {taint.key}" for taint in previous.spec.taints)
    if kept:
        message = (
            f"the hub has {join_truncated(kept)} beyond this manifest, and does not say who set what; assumed to stay"
        )
        hint = "list in git what should stay; if this change removes one, `plan --base` shows the effect"
        yield FieldError("owner-unknown", ("metadata", "labels"), message, hint)
