"""A tick is earned: what a change does to sources that were not read, or that do not apply it."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial

from reconciler.analysis.review.edits import manifests_by_key
from reconciler.analysis.review.syncs import ignored_changes, manual_syncs
from reconciler.api.meta import Json, Key, dig
from reconciler.model.codes import apply_severities, finding
from reconciler.model.findings import Finding, Position, Severity
from reconciler.model.manifests import VARIES, Manifests, Source, SourceState, Withheld
from reconciler.model.plan import Plan
from reconciler.model.words import join_truncated
from reconciler.planner.selection.field_paths import filled_from

_INPUTS = (".yaml", ".yml", ".json", ".env", ".properties", ".tpl", ".jsonnet", ".libsonnet", ".cue")
_UNREAD = (SourceState.FAILED, SourceState.UNREAD)


def unread_findings(plan: Plan) -> set[Finding]:
    """The findings that say why sources were not read, as the plan grades them."""
    sources = (source for source in plan.inputs.manifests.sources if source.state in _UNREAD)
    return set(apply_severities((found for source in sources for found in source.findings), plan.settings.severities))


def source_findings(before: Plan, after: Plan, edited_files: Collection[str]) -> Iterator[Finding]:
    """What keeps a change from being understood, whether or not the base has it too."""
    old, new = before.inputs.manifests, after.inputs.manifests
    yield from _new_unknowns(before, after)
    if not (old.sources or new.sources):
        return
    edits = SourceEdits(edited_files, old, new)
    for source in new.sources:
        earlier = old.by_owner.get(source.owner.key) if source.owner else source
        if source.state in _UNREAD and (earlier is None or earlier.objects != source.objects or edits.touch(source)):
            yield from source.findings
    yield from _given_up(before, after)
    yield from _not_applied(before, after)
    yield from ignored_changes(before, after)
    yield from manual_syncs(before, after)
    yield from _moved(before, after)
    yield from _stalled(before, after)
    yield from _releases(before, after, edits)


class SourceEdits:
    """The files that a change edits."""

    def __init__(self, files: Collection[str], *sides: Manifests):
        self._files, self._sides = files, sides
        self._places = _with_folders(files)

    def touch(self, source: Source) -> bool:
        if not self._places.isdisjoint(source.paths):
            return True
        return bool(source.maybe) and not _with_folders(self._unaccounted()).isdisjoint(source.maybe)

    def _unaccounted(self) -> Iterator[str]:
        """The edited files that nothing is known to read or to pass over, and that could be an applier's input."""
        read = {manifest.file for side in self._sides for manifest in side.documents}
        sources = (source for side in self._sides for source in side.sources if source.state not in _UNREAD)
        read.update(path for source in sources for path in source.paths if path)
        for file in self._files:
            if read.isdisjoint(_with_folders([file])) and not file.startswith(".") and file.endswith(_INPUTS):
                yield file


def _with_folders(files: Iterable[str]) -> set[str]:
    paths = (file.split("/") for file in files)
    return {"/".join(parts[:length]) for parts in paths for length in range(len(parts) + 1)}


def _given_up(before: Plan, after: Plan) -> Iterator[Finding]:
    """What an unread source applied may be pruned when it is deleted or replaced, as may all when its inputs go."""
    old, new = before.inputs.manifests, after.inputs.manifests
    for key, source in old.by_owner.items():
        now = new.by_owner.get(key)
        at = after.admission.at(key, "metadata", "name") or _file_of(before, key)
        if source.owner and source.state is SourceState.UNREAD and (now is None or now.state not in _UNREAD):
            if source.owner.prunes if now else source.owner.cascades and key in after.removed:
                message = f"what {key} applied was not read, so what it now deletes from the hub is unknown"
                yield finding("source-not-read", message, "check on the hub what it has applied", at)
        elif now and (lost := [each for each, body in now.objects.items() if not body and source.objects.get(each)]):
            message = f"{key} refers to {join_truncated(lost)}, which this change takes out of git"
            yield finding("source-not-read", message, "keep it, or check that something else provides it", at)


def _file_of(plan: Plan, key: Key) -> Position | None:
    manifest = plan.admission.manifest(key)
    return Position(manifest.file) if manifest else None


def _not_applied(before: Plan, after: Plan) -> Iterator[Finding]:
    old, new = ({each.key: each for s in p.inputs.manifests.sources for each in s.withheld} for p in (before, after))
    applied = manifests_by_key(before.admission)
    earlier = {**applied, **{key: each.manifest for key, each in old.items()}}
    now = manifests_by_key(after.admission)
    held = [each for key, each in new.items() if key not in earlier or earlier[key].body != each.manifest.body]
    for key, manifest in now.items():
        if manifest.owner and manifest.owner.creates_only and key in applied and applied[key].body != manifest.body:
            held.append(Withheld(key, manifest, f"{manifest.owner.key} only creates it, and never updates it"))
    for key, manifest in earlier.items():
        source = after.inputs.manifests.by_owner.get(manifest.owner.key) if manifest.owner else None
        owner = source.owner if source and source.state is SourceState.READ else None
        if owner and not owner.is_active and key not in new and key not in now:
            held.append(Withheld(key, manifest, f"{owner.key} {owner.idle_because}"))
    for each in held:
        message = f"the change to {each.key} does not reach the hub, and was not checked: {each.reason}"
        at = each.manifest.at() if each.key in new or each.key in now else Position(each.manifest.file)
        yield finding("change-not-applied", message, "lift that in this change to see what it does", at, each.key)


def _releases(before: Plan, after: Plan, edits: SourceEdits) -> Iterator[Finding]:
    for key, source in after.inputs.manifests.by_owner.items():
        earlier, at = before.inputs.manifests.by_owner.get(key), partial(after.admission.at, key, "spec")
        if earlier and earlier.instance and source.instance not in ("", earlier.instance):
            message = f"{key} uninstalls {earlier.instance} before it installs {source.instance}"
            yield finding("owner-changed", message, "keep the name and the namespaces, or expect an outage", at())
        is_same_chart = earlier and source.chart_version is not None and earlier.chart_version == source.chart_version
        if is_same_chart and edits.touch(source):
            message = f"{key} does not install this edit of its chart until its source offers a new version of it"
            hint = "raise `version` in Chart.yaml, or set `reconcileStrategy: Revision`"
            yield finding("change-not-applied", message, hint, at("chart"))


def _moved(before: Plan, after: Plan) -> Iterator[Finding]:
    old, moves = manifests_by_key(before.admission), dict[tuple[Key, Key | None], list[Key]]()
    new = manifests_by_key(after.admission)
    for key, manifest in sorted(new.items()):
        was = old[key].owner if key in old else None
        if was and was.key != manifest.owner_key:
            source = after.inputs.manifests.by_owner.get(was.key)
            if source and source.state in _UNREAD and manifest.owner is None:
                # It may still apply the file, and has a finding of its own.
                continue
            stays = source is not None
            documents = after.inputs.manifests.documents
            still_has = stays and any(each.owner_key == was.key and each.body == old[key].body for each in documents)
            if not still_has and (was.prunes if stays else was.cascades and was.key not in after.admission.abandoned):
                moves.setdefault((was.key, manifest.owner_key), []).append(key)
    for (giver, taker), keys in moves.items():
        heir = taker or "what applies paths.manifests"
        message = f"{giver} may delete {join_truncated(keys, 3)} from the hub before {heir} takes over"
        hint = f"first merge a change that turns off the pruning and the cascading deletion of {giver}"
        at = (taker and after.admission.at(taker, "metadata", "name")) or new[keys[0]].at()
        yield finding("owner-changed", message, hint, at)


def _stalled(before: Plan, after: Plan) -> Iterator[Finding]:
    for key, needed in sorted(set(_lacking_dependencies(after)) - set(_lacking_dependencies(before))):
        message = f"{key} applies nothing until {needed} is ready, which git does not have"
        at = after.admission.at(key, "spec", "dependsOn")
        yield finding("change-not-applied", message, "correct dependsOn, or check that the hub has it", at)


def _lacking_dependencies(plan: Plan) -> Iterator[tuple[Key, Key]]:
    """Each Flux object with one that it depends on."""
    for key, source in plan.inputs.manifests.by_owner.items():
        written = dig(source.objects.get(key), "spec", "dependsOn")
        for reference in written if isinstance(written, list) else ():
            needed = key._replace(
                namespace=str(dig(reference, "namespace") or key.namespace), name=str(dig(reference, "name"))
            )
            if needed not in plan.inputs.manifests.by_owner and not plan.admission.manifest(needed):
                yield key, needed


def _new_unknowns(before: Plan, after: Plan) -> Iterator[Finding]:
    """An unknown value that stays as it is hides no change. One that is new, or that a Secret's edit alters, may."""
    old, new = before.inputs.manifests, after.inputs.manifests
    known = {found.message for found in old.findings}
    notes = (found for found in new.findings if found.code == "value-unknown" and found.message not in known)
    yield from (replace(note, severity=Severity.WARNING) for note in notes)
    hint = "check by hand what the new value does"
    for key, source in new.by_owner.items():
        earlier = old.by_owner[key].objects if key in old.by_owner else source.objects
        for holder, body in source.objects.items():
            was = earlier.get(holder, body)
            if body and (body != was if holder.kind == "Secret" else _encrypted(body) != _encrypted(was)):
                message = f"{key} takes values from {holder}, and what their change does cannot be shown"
                yield finding("value-unknown", message, hint, after.admission.at(holder, "metadata", "name"))
    for key, manifest in after.admission.workloads.items():
        was_written = before.admission.manifest(key) if manifest.has_unknowns and key.kind != "Secret" else None
        if was_written and _encrypted(manifest.body) != _encrypted(was_written.body):
            message = f"an encrypted value of {key} changes, which the diff cannot show"
            yield finding("value-unknown", message, hint, manifest.at(), key)
        body = manifest.body
        if was_written and VARIES in str(body) and filled_from(body, was_written.body) != body:
            message = f"{key} changes right beside a part that differs in each render, so the diff may not show it"
            yield finding("value-unknown", message, hint, manifest.at(), key)


def _encrypted(body: Json | None) -> set[str]:
    return set(re.findall(r"ENC\[[^]]*]", str(body)))
