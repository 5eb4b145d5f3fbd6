"""The parts of a change that do not make Argo CD sync."""

from collections.abc import Iterator

from reconciler.analysis.review.edits import manifests_by_key
from reconciler.api.meta import dig
from reconciler.model.codes import finding
from reconciler.model.findings import Finding
from reconciler.model.plan import Plan
from reconciler.planner.admission.identity import stored_key


def ignored_changes(before: Plan, after: Plan) -> Iterator[Finding]:
    for manifest in after.inputs.manifests.documents:
        if not (manifest.owner and manifest.owner.ignored):
            continue
        key = stored_key(manifest, after.admission.scopes, after.settings.default_namespace)
        earlier = before.admission.manifest(key) if key else None
        for field in manifest.owner.ignored:
            if earlier and dig(earlier.body, *field.path) != dig(manifest.body, *field.path):
                name = ".".join(map(str, field.path)) or "the object"
                effect = "does not reach the hub" if field.is_kept else "may not reach the hub by itself"
                message = f"the change to {name} of {key} {effect}: {manifest.owner.key} ignores differences there"
                hint = "take the field out of ignoreDifferences"
                yield finding("change-not-applied", message, hint, manifest.at(*field.path), key)


def manual_syncs(before: Plan, after: Plan) -> Iterator[Finding]:
    old = manifests_by_key(before.admission)
    waiting = {
        manifest.owner.key
        for key, manifest in manifests_by_key(after.admission).items()
        if manifest.owner and manifest.owner.is_manual and (key not in old or old[key].body != manifest.body)
    }
    for owner in sorted(waiting):
        message = f"{owner} is not automated, so the change reaches the hub only once someone syncs it"
        hint = "sync it after the merge, or set syncPolicy.automated"
        yield finding("sync-is-manual", message, hint, after.admission.at(owner, "metadata", "name"))
