"""What a sync of Argo CD makes of a change: it starts hooks anew, and leaves ignored fields as they were."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from reconciler.api.argocd import is_run, runs_on_sync
from reconciler.api.meta import Json, Key, dig
from reconciler.model.inputs import Inputs
from reconciler.model.manifests import Manifest, Owner
from reconciler.planner.admission.identity import scopes_of, stored_key

# Argo CD ends the name with the commit and the time, which are not known before the merge.
NEXT_SYNC = "next-sync"


def as_synced(inputs: Inputs) -> Inputs:
    """With the manifests as a sync applies them over the base, and without the runs that it makes anew."""
    manifests, base, default_namespace = inputs.manifests, inputs.base, inputs.settings.default_namespace
    if base is None or not any(map(_depends_on_base, manifests.documents)):
        return inputs
    scopes, documents, hooks = scopes_of(manifests.documents), list[Manifest](), list[tuple[Key | None, Manifest]]()
    for manifest in manifests.documents:
        key = stored_key(manifest, scopes, default_namespace)
        earlier = base.manifest(key) if key else None
        if _is_hook_run(manifest):
            hooks.append((key, manifest))
        elif not (earlier and manifest.owner):
            documents.append(manifest)
        elif not _is_pruned_anyway(manifest.owner, earlier.owner):
            documents.append(_with_ignored_fields(manifest, earlier))
    old, new = _bodies(base.documents), _bodies([*documents, *(hook for _, hook in hooks)])
    renewed = set()
    for key, hook in hooks:
        if old.get(hook.owner_key) == new[hook.owner_key] or (key and base.manifest(key) is None):
            documents.append(hook)
        else:
            documents.append(named_for_next_sync(hook))
            renewed.update([key] if key else [])
    synced = replace(manifests, documents=tuple(documents))
    return replace(inputs, manifests=synced, removed=frozenset((*inputs.removed, *renewed)))


def named_for_next_sync(hook: Manifest) -> Manifest:
    metadata = hook.body["metadata"]
    prefix = f"{metadata['name']}-" if metadata.get("name") else metadata.get("generateName")
    return (
        replace(hook, body={**hook.body, "metadata": {**metadata, "name": f"{prefix}{NEXT_SYNC}"}}) if prefix else hook
    )


def _depends_on_base(manifest: Manifest) -> bool:
    return _is_hook_run(manifest) or bool(manifest.owner and (manifest.owner.ignored or not manifest.owner.tracks))


def _is_hook_run(manifest: Manifest) -> bool:
    is_argo_cd = manifest.owner is None or manifest.owner.key.group == "argoproj.io"
    return is_run(manifest.body) and is_argo_cd and runs_on_sync(manifest.body)


def _is_pruned_anyway(owner: Owner, earlier: Owner | None) -> bool:
    """A Namespace that leaves the source is pruned, even if the Application is now to create it."""
    return not owner.tracks and earlier is not None and earlier.key == owner.key and earlier.prunes


def _bodies(documents: Iterable[Manifest]) -> dict[Key | None, list[Json]]:
    """What each owner applies, in an order that a move to another file does not change."""
    bodies: dict[Key | None, list[Json]] = {}
    for manifest in sorted(documents, key=lambda manifest: f"{manifest.body['kind']}{manifest.body.get('metadata')}"):
        bodies.setdefault(manifest.owner_key, []).append(manifest.body)
    return bodies


def _with_ignored_fields(manifest: Manifest, earlier: Manifest) -> Manifest:
    body = manifest.body
    for field in manifest.owner.ignored if manifest.owner else ():
        if field.is_kept and field.path:
            body = _with_field(body, earlier.body, field.path)
    return manifest if body == manifest.body else replace(manifest, body=body)


def _with_field(new: Any, old: Any, path: tuple[str | int, ...]) -> Any:
    """The new value with the old one's field. A field that the old one lacks is set as git has it."""
    if not path:
        return new if old is None else old
    step, rest = path[0], path[1:]
    if isinstance(new, list) and isinstance(step, int) and step < len(new):
        return [*new[:step], _with_field(new[step], dig(old, step), rest), *new[step + 1 :]]
    if isinstance(new, dict) and (step in new or (not rest and dig(old, step) is not None)):
        return {**new, step: _with_field(new.get(step), dig(old, step), rest)}
    return new
