"""What the hub does with each manifest: stores it, merged and defaulted, or refuses it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import islice

from reconciler.api.argocd import is_generated_hook, is_run
from reconciler.api.hub import TYPES, Hub
from reconciler.api.meta import FleetObject, Key, dig, group_and_version
from reconciler.api.scopes import Scopes
from reconciler.api.yaml.limits import MAX_FAULTS
from reconciler.model.findings import Finding, in_order
from reconciler.model.manifests import Admission, Admitted, Manifest, Manifests, is_unknown
from reconciler.model.settings import Settings
from reconciler.model.words import join_truncated
from reconciler.planner.admission.crd_schema import crd_for
from reconciler.planner.admission.defaulting import defaulted
from reconciler.planner.admission.field_errors import FieldError
from reconciler.planner.admission.identity import scopes_of, stored_key
from reconciler.planner.admission.kinds import is_authored, is_hub_made, served_versions, unserved
from reconciler.planner.admission.metadata import validate_metadata
from reconciler.planner.admission.schema_errors import validate_schema, validate_top_level
from reconciler.planner.admission.server_side import validate_server_side
from reconciler.planner.admission.storing import ApplyRequest, store
from reconciler.planner.admission.syncs import named_for_next_sync
from reconciler.planner.admission.webhooks import validate_across_objects
from reconciler.planner.admission.workloads import validate_workload

_SHAPE_CODES = {
    f"refused-{what}" for what in ("kind", "name", "label", "type", "value", "unknown-field", "missing-field")
}
_HUB_MADE = FieldError(
    "hub-made-object",
    ("kind",),
    "the hub makes objects of this kind itself, so plans ignore this one",
    "remove it from the manifests. If it was ever applied, first exempt it from pruning: the applier would delete the "
    "hub's own, and a deleted binding empties its cluster",
)


def identities(manifests: Manifests, settings: Settings) -> frozenset[Key]:
    """The keys under which the hub would store the manifests, whether or not it accepts them."""
    scopes = scopes_of(manifests.documents)
    keys = (stored_key(manifest, scopes, settings.default_namespace) for manifest in manifests.documents)
    return frozenset(key for key in keys if key and not is_hub_made(key.group, key.kind))


def admit(
    manifests: Manifests,
    hub: Hub | None,
    settings: Settings,
    removed: Collection[Key] = (),
    before: Admission | None = None,
) -> Admission:
    """The manifests sorted by what the hub does with them.

    `before`, the base branch's admission, tells what git owned where the export does not.
    """
    scopes = scopes_of(manifests.documents)
    builder = _AdmissionBuilder(hub or Hub(), settings, before, scopes, set(manifests.incomplete))
    definitions: dict[Key, list[Manifest]] = {}
    for manifest in manifests.documents:
        if key := stored_key(manifest, scopes, settings.default_namespace):
            definitions.setdefault(key, []).append(manifest)
        elif not is_generated_hook(manifest.body):
            builder.add_nameless(manifest)
        elif is_run(manifest.body):
            builder.check_hook(named_for_next_sync(manifest))
    for key in sorted(definitions):
        builder.add(key, definitions[key])
    builder.run_webhooks(frozenset(removed))
    findings = in_order((*manifests.findings, *builder.findings))
    incomplete = frozenset(builder.incomplete)
    return Admission(
        builder.fleet, builder.workloads, builder.refused, scopes, findings, incomplete, manifests.documents
    )


@dataclass
class _AdmissionBuilder:
    """An Admission in the making."""

    hub: Hub
    settings: Settings
    before: Admission | None
    scopes: Scopes
    incomplete: set[Key | None]
    fleet: dict[Key, Admitted] = field(default_factory=dict)
    workloads: dict[Key, Manifest] = field(default_factory=dict)
    refused: dict[Key, Manifest] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    def add_nameless(self, manifest: Manifest) -> None:
        self.incomplete.add(manifest.owner_key)
        group, _ = group_and_version(manifest.body["apiVersion"])
        _, errors = self._check(manifest, Key(group, manifest.body["kind"], "", ""), None)
        # The other rules need to know which object this is.
        self._report(manifest, None, (error for error in errors if error.code in _SHAPE_CODES))

    def check_hook(self, manifest: Manifest) -> None:
        """A run that no sync is about to start must still be one that the hub accepts."""
        if key := stored_key(manifest, self.scopes, self.settings.default_namespace):
            self._report(manifest, key, self._check(manifest, key, None)[1])

    def add(self, key: Key, definitions: list[Manifest]) -> None:
        if is_hub_made(key.group, key.kind):
            self.findings += (_HUB_MADE.finding(manifest, key) for manifest in definitions)
        elif len(definitions) > 1 and not self._can_share(key, definitions):
            self._add_duplicates(key, sorted(definitions, key=lambda manifest: manifest.at("metadata", "name")))
        else:
            manifest = definitions[0]
            previous = self.hub.get(key) if key.kind in TYPES else None
            stored, errors = self._check(manifest, key, previous)
            if manifest.has_unknowns:
                errors = [error for error in errors if not is_unknown(dig(manifest.body, *error.path))]
            if previous and manifest.owner and manifest.owner.creates_only:
                stored, errors = previous, []
            if errors and self._report(manifest, key, errors):
                self.refused[key] = manifest
            elif stored:
                self.fleet[key] = Admitted(manifest, stored, previous)
            else:
                self.workloads[key] = manifest

    def run_webhooks(self, removed: frozenset[Key]) -> None:
        for key, error in list(validate_across_objects(self.fleet, self.hub, removed, self.settings.rules)):
            manifest = self.refused.get(key) or self.fleet[key].manifest
            if self._report(manifest, key, [error]):
                self.refused[key] = manifest
                self.fleet.pop(key, None)

    def _can_share(self, key: Key, definitions: list[Manifest]) -> bool:
        """Whether each definition is applied without complaint. Owners that disagree overwrite each other."""
        first = definitions[0]
        other = next((manifest for manifest in definitions if manifest.body != first.body), None)
        if other is None:
            # Twice in one file, one is likelier a copy that was not renamed.
            return len({(manifest.owner_key, manifest.file) for manifest in definitions}) == len(definitions)
        if len({manifest.owner_key for manifest in definitions} - {None}) < len(definitions):
            return False
        message = f"{first.owner_key} and {other.owner_key} apply it differently, in turn; the plan follows the first"
        self._report(
            other, key, [FieldError("applied-twice", ("metadata", "name"), message, "leave it to one of them")]
        )
        return True

    def _add_duplicates(self, key: Key, definitions: list[Manifest]) -> None:
        self.refused[key] = definitions[0]
        places = join_truncated([str(manifest.at("metadata", "name")._replace(column=0)) for manifest in definitions])
        how_often = "twice" if len(definitions) == 2 else f"{len(definitions)} times"
        message = f"it is defined {how_often}: {places}"
        hint = "keep one definition, or rename the other"
        self._report(definitions[1], key, [FieldError("refused-duplicate", ("metadata", "name"), message, hint)])
        for manifest in definitions:
            self._report(manifest, key, self._check(manifest, key, self.hub.get(key))[1])

    def _report(self, manifest: Manifest, key: Key | None, errors: Iterable[FieldError]) -> bool:
        """Whether any of the errors, which become findings, makes the hub refuse the object."""
        errors = list(errors)
        self.findings += (error.finding(manifest, key) for error in errors)
        return any(error.refuses for error in errors)

    def _check(
        self, manifest: Manifest, key: Key, previous: FleetObject | None
    ) -> tuple[FleetObject | None, list[FieldError]]:
        """What the hub would store, for the kinds that a plan models, and all errors."""
        _, version = group_and_version(manifest.body["apiVersion"])
        namespaced, rules = self.scopes.is_namespaced(key.group, key.kind), self.settings.rules
        errors = list(islice(validate_metadata(manifest, key.group, namespaced), MAX_FAULTS))
        if why := unserved(key.group, version, key.kind, self.scopes, rules):
            wrong = "apiVersion" if why.meant and why.meant[2] == key.kind else "kind"
            errors.append(FieldError("refused-kind", (wrong,), why.message, why.hint))
            # The object that it was meant to be has not left git.
            self.incomplete.update([manifest.owner_key] if namespaced is None else [])
        if not is_authored(key.group, key.kind):
            return None, [*errors, *islice(validate_workload(manifest, key, self.settings), MAX_FAULTS)]
        if not (versions := served_versions(key.kind, rules)):
            return None, errors
        crd = crd_for(key.kind, versions[0] if why else version, rules.tag)
        errors += islice(validate_top_level(manifest, crd), MAX_FAULTS)
        earlier = self.before.manifest(key) if self.before else None
        if key.kind in TYPES:
            stored, more = store(ApplyRequest(manifest, key, crd, previous, earlier), self.settings, self.scopes)
        else:
            stored, more = None, validate_schema(manifest, crd, defaulted(manifest.body.get(crd.root), crd.schema))
        if manifest.is_applied_server_side:
            told = {error.path for error in more if error.refuses}
            nulls = (error for error in validate_server_side(manifest, crd, earlier) if error.path not in told)
            more += islice(nulls, MAX_FAULTS)
        return stored, errors + more


def is_accepted(admission: Admission) -> bool:
    """Whether the hub would take every manifest. A lowered severity changes the exit code, not what the hub does."""
    return admission.complete and not any(found.code.startswith("refused-") for found in admission.findings)
