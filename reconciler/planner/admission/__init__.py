"""What the hub does with each manifest: stores it, merged and defaulted, or refuses it."""

from collections.abc import Collection, Iterable
from itertools import islice

from reconciler.api.hub import TYPES, Hub
from reconciler.api.meta import FleetObject, Key, group_and_version
from reconciler.api.yaml.limits import MAX_FAULTS
from reconciler.model.findings import Finding, in_order
from reconciler.model.manifests import Admission, Admitted, Manifest, Manifests
from reconciler.model.settings import Settings
from reconciler.model.words import join_truncated
from reconciler.planner.admission.crd_schema import form_of
from reconciler.planner.admission.defaulting import defaulted
from reconciler.planner.admission.field_errors import Fault
from reconciler.planner.admission.identity import scopes_of, stored_key
from reconciler.planner.admission.kinds import is_authored, is_hub_made, served_versions, unserved
from reconciler.planner.admission.metadata import metadata_faults
from reconciler.planner.admission.schema_errors import schema_faults, top_level_faults
from reconciler.planner.admission.storing import Arrival, store
from reconciler.planner.admission.webhooks import neighbour_faults
from reconciler.planner.admission.workloads import is_generated_hook, workload_faults

_SHAPE_CODES = {
    f"refused-{each}" for each in ("kind", "name", "label", "type", "value", "unknown-field", "missing-field")
}
_HUB_MADE = Fault(
    "hub-made-object",
    ("kind",),
    "the hub makes objects of this kind itself, so plans ignore this one",
    "remove it from the manifests; an export belongs in hub/",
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
    """`before`, the base branch's admission, tells what git owned where the export does not."""
    sorting = _Sorting(manifests, hub or Hub(), settings, before)
    definitions: dict[Key, list[Manifest]] = {}
    for manifest in manifests.documents:
        if key := stored_key(manifest, sorting.scopes, settings.default_namespace):
            definitions.setdefault(key, []).append(manifest)
        elif not is_generated_hook(manifest):
            sorting.add_nameless(manifest)
    for key in sorted(definitions):
        sorting.add(key, definitions[key])
    sorting.check_neighbours(frozenset(removed if settings.prune else ()))
    findings = in_order((*manifests.findings, *sorting.findings))
    return Admission(sorting.fleet, sorting.workloads, sorting.refused, sorting.scopes, findings, sorting.complete)


class _Sorting:
    """An Admission in the making."""

    def __init__(self, manifests: Manifests, hub: Hub, settings: Settings, before: Admission | None) -> None:
        self.hub, self.settings, self.rules, self.before = hub, settings, settings.rules, before
        self.scopes = scopes_of(manifests.documents)
        self.fleet: dict[Key, Admitted] = {}
        self.workloads: dict[Key, Manifest] = {}
        self.refused: dict[Key, Manifest] = {}
        self.findings: list[Finding] = []
        self.complete = not manifests.unreadable

    def add_nameless(self, manifest: Manifest) -> None:
        self.complete = False
        group, _ = group_and_version(manifest.body["apiVersion"])
        _, faults = self._check(manifest, Key(group, manifest.body["kind"], "", ""), None)
        # The other rules need to know which object this is.
        self._report(manifest, None, (fault for fault in faults if fault.code in _SHAPE_CODES))

    def add(self, key: Key, definitions: list[Manifest]) -> None:
        if is_hub_made(key.group, key.kind):
            self.findings += (_HUB_MADE.finding(manifest, key) for manifest in definitions)
        elif len(definitions) > 1:
            self._add_duplicates(key, sorted(definitions, key=lambda manifest: manifest.at("metadata", "name")))
        else:
            (manifest,) = definitions
            previous = self.hub.get(key) if key.kind in TYPES else None
            stored, faults = self._check(manifest, key, previous)
            if faults and self._report(manifest, key, faults):
                self.refused[key] = manifest
            elif stored:
                self.fleet[key] = Admitted(manifest, stored, previous)
            else:
                self.workloads[key] = manifest

    def check_neighbours(self, removed: frozenset[Key]) -> None:
        for key, fault in list(neighbour_faults(self.fleet, self.hub, removed, self.rules)):
            manifest = self.refused.get(key) or self.fleet[key].manifest
            if self._report(manifest, key, [fault]):
                self.refused[key] = manifest
                self.fleet.pop(key, None)

    def _add_duplicates(self, key: Key, definitions: list[Manifest]) -> None:
        self.refused[key] = definitions[0]
        places = join_truncated([str(manifest.at("metadata", "name")._replace(column=0)) for manifest in definitions])
        how_often = "twice" if len(definitions) == 2 else f"{len(definitions)} times"
        message = f"it is defined {how_often}: {places}"
        hint = "keep one definition, or rename the other"
        self._report(definitions[1], key, [Fault("refused-duplicate", ("metadata", "name"), message, hint)])
        for manifest in definitions:
            self._report(manifest, key, self._check(manifest, key, self.hub.get(key))[1])

    def _report(self, manifest: Manifest, key: Key | None, faults: Iterable[Fault]) -> bool:
        """Whether any of the faults makes the hub refuse the object."""
        faults = list(faults)
        self.findings += (fault.finding(manifest, key) for fault in faults)
        return any(fault.refuses for fault in faults)

    def _check(
        self, manifest: Manifest, key: Key, previous: FleetObject | None
    ) -> tuple[FleetObject | None, list[Fault]]:
        """What the hub would store, for the kinds that a plan models, and all faults."""
        _, version = group_and_version(manifest.body["apiVersion"])
        namespaced = self.scopes.is_namespaced(key.group, key.kind)
        faults = list(islice(metadata_faults(manifest, key.group, namespaced), MAX_FAULTS))
        if why := unserved(key.group, version, key.kind, self.scopes, self.rules):
            field = "apiVersion" if why.meant and why.meant[2] == key.kind else "kind"
            faults.append(Fault("refused-kind", (field,), why.message, why.hint))
            # The object that it was meant to be has not left git.
            self.complete &= namespaced is not None
        if not is_authored(key.group, key.kind):
            return None, [*faults, *islice(workload_faults(manifest, key, self.settings), MAX_FAULTS)]
        if not (versions := served_versions(key.kind, self.rules)):
            return None, faults
        form = form_of(key.kind, versions[0] if why else version, self.rules.tag)
        faults += islice(top_level_faults(manifest, form), MAX_FAULTS)
        if key.kind not in TYPES:
            return None, faults + schema_faults(manifest, form, defaulted(manifest.body.get(form.root), form.schema))
        earlier = self.before.manifest(key) if self.before else None
        stored, more = store(Arrival(manifest, key, form, previous, earlier), self.settings, self.scopes)
        return stored, faults + more
