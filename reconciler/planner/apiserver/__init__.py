"""What Kubernetes makes of the workloads in git: on the hub, and for envelopes' entries on the members."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from reconciler.api.argocd import is_hook
from reconciler.api.hub import Hub
from reconciler.api.kubernetes_versions import UNCHECKED
from reconciler.api.meta import Json, Key, dig, key_of
from reconciler.model.codes import finding
from reconciler.model.findings import FieldPath, Finding, in_order
from reconciler.model.manifests import Admission, Manifest, Spot
from reconciler.model.settings import Settings
from reconciler.planner.admission.field_errors import FieldError, quoted
from reconciler.planner.apiserver.server import ApiServer
from reconciler.planner.apiserver.updates import has_fixed_fields, validate_update
from reconciler.planner.overrides.envelopes import entries_by_name, is_envelope
from reconciler.planner.overrides.targets import identify

ON_MEMBERS = "member-refuses"


def server_for(admission: Admission, settings: Settings) -> ApiServer:
    """Members also know the kinds that envelopes define."""
    wrapped = (entry for _, _, entry in _entries(admission.workloads, settings))
    whole = (entry for entry in wrapped if isinstance(entry.body.get("apiVersion"), str))
    return ApiServer(settings, (*admission.workloads.values(), *whole))


def with_workloads_checked(
    admission: Admission, hub: Hub | None, settings: Settings, before: Admission | None = None
) -> Admission:
    """The admission, less the workloads that the hub's API server refuses. `before` is the base branch's."""
    if settings.kubernetes_version == UNCHECKED or not admission.workloads:
        return replace(admission, unchecked_kinds=tuple(sorted({key.kind for key in admission.workloads})))
    server, held = server_for(admission, settings), _newest_copies(hub or Hub())
    findings: list[Finding] = []
    refused = {}
    for key, manifest in admission.workloads.items():
        earlier = before.workloads[key].body if before and key in before.workloads else None
        errors = server.validate(manifest, key, server_side=manifest.is_applied_server_side, earlier=earlier)
        if has_fixed_fields(key) and not any(error.refuses for error in errors):
            errors += _validate_update(manifest, key, held.get(key), before, settings)
        findings += (error.finding(manifest, key) for error in errors)
        if any(error.refuses for error in errors):
            refused[key] = manifest
    unchecked = {key.kind for key in admission.workloads if not server.has_schema(key.group, key.kind)}
    for envelope, name, entry in _entries(admission.workloads, settings):
        key = identify(entry.body).key
        findings += (_of_entry(error, entry, name, envelope) for error in server.validate_whole(entry, key))
        if not server.has_schema(key.group, key.kind):
            unchecked.add(key.kind)
    return replace(
        admission,
        workloads={key: manifest for key, manifest in admission.workloads.items() if key not in refused},
        refused=admission.refused | refused,
        findings=in_order((*admission.findings, *findings)),
        unchecked_kinds=tuple(sorted(unchecked)),
    )


def _entries(workloads: Mapping[Key, Manifest], settings: Settings) -> Iterator[tuple[Key, str, Manifest]]:
    for key, envelope in workloads.items():
        may_be_one = key.kind.endswith("Envelope") or not settings.rules.envelope_kinds
        if may_be_one and is_envelope(envelope.body, identify(envelope.body), settings.rules):
            for name, body in entries_by_name(envelope.body).items():
                yield key, name, _inside(envelope, name, body)


def _inside(envelope: Manifest, name: str, body: Json) -> Manifest:
    def locate(path: FieldPath) -> Spot:
        return envelope.locate(("data", name, *path))

    return replace(envelope, body=body, locate=locate)


def _of_entry(error: FieldError, entry: Manifest, name: str, envelope: Key) -> Finding:
    message = f"{envelope}: {'members refuse ' * error.refuses}entry {quoted(name)}: {error.message}"
    return finding(ON_MEMBERS if error.refuses else error.code, message, error.hint, entry.at(*error.path), envelope)


def _newest_copies(hub: Hub) -> dict[Key, Json]:
    """The hub's objects, as far as the newest resource snapshots show them. Where two differ, the later counts."""
    newest = []
    for family in hub.resource_snapshots.values():
        latest = {snapshot.index for snapshot in family if snapshot.is_latest}
        newest += [snapshot for snapshot in family if snapshot.index in latest]
    newest.sort(key=lambda snapshot: (str(snapshot.metadata.creation_timestamp or ""), snapshot.ref))
    return {key_of(body): body for snapshot in newest for body in snapshot.spec.selected_resources}


def _validate_update(
    manifest: Manifest, key: Key, held: Json | None, before: Admission | None, settings: Settings
) -> list[FieldError]:
    owner, body = manifest.owner, manifest.body
    if is_hook(body) or (owner and (owner.replaces or owner.creates_only)):
        return []
    errors: list[FieldError] = []
    # A snapshot outlives an object that git has deleted since. If the change brings it back, only members mind.
    if held and (before is None or before.manifest(key)):
        errors += validate_update(key, held, body, settings.rules, is_stored=True)
    earlier = before.workloads.get(key) if before else None
    # A Job that cleans up after itself may be gone.
    if earlier and earlier.body != body and (held or dig(earlier.body, "spec", "ttlSecondsAfterFinished") is None):
        errors = errors or list(validate_update(key, earlier.body, body, settings.rules, is_stored=False))
    return errors
