"""What an Application applies to the hub."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from reconciler.adapters.appliers import may_hold_appliers
from reconciler.adapters.appliers.argocd.checkout import is_applied_branch
from reconciler.adapters.appliers.argocd.globs import fixed_folder
from reconciler.adapters.appliers.argocd.sources import build_source, claim
from reconciler.adapters.appliers.argocd.spec import ApplicationSpec, Source
from reconciler.adapters.appliers.argocd.syncing import has_finalizer, managed_namespace, owner_of, synced
from reconciler.adapters.appliers.context import Applied, Context, Elsewhere, PutOff
from reconciler.adapters.appliers.specs import Locate, NotBuilt, below, decode, failed, not_understood
from reconciler.adapters.appliers.watching import watch_inputs
from reconciler.adapters.files.outcomes import combined
from reconciler.api.argocd import is_hook
from reconciler.api.meta import dig
from reconciler.model.codes import NOT_UNDERSTOOD, finding
from reconciler.model.findings import Severity
from reconciler.model.manifests import Manifest, Manifests, Owner

_OWN_SERVER = re.compile(r"https://kubernetes\.default(\.svc(\.cluster\.local)?)?(:443)?/?")


def read(manifest: Manifest, context: Context) -> Applied:
    written, cascades = manifest.body.get("spec"), has_finalizer(manifest.body)
    if cluster := other_cluster(written, context):
        watch_sources(written, context)
        return context.for_other_cluster(cluster, manifest.at("spec", "destination"))
    try:
        spec = decode(written, ApplicationSpec, below(manifest.locate, "spec"))
        sources = _sources(manifest, spec)
        refs = _refs(sources if spec.sources else [])
    except NotBuilt as error:
        watch_sources(written, context)
        return unread_unless_broken(
            Applied(Owner(context.key, prunes=True, cascades=cascades), error.manifests), context
        )
    owner = owner_of(context.key, spec.sync_policy, cascades)
    parts, elsewhere = list[Manifests](), list[Applied]()
    for source, locate in sources:
        try:
            parts.append(build_source(context, spec, source, locate, refs))
        except NotBuilt as error:
            watch_sources({"source": source}, context)
            parts.append(error.manifests)
        except PutOff:
            return Applied(owner, Manifests(), is_put_off=True)
        except Elsewhere as error:
            path = None if dig(source, "chart") else dig(source, "path")
            elsewhere.append(error.applied(owner, context, path))
    built = combined([*parts, *(applied.manifests for applied in elsewhere)])
    is_empty = all(is_hook(document.body) for document in built.documents) and not (built.unreadable or elsewhere)
    documents = (*managed_namespace(manifest, spec, context), *built.documents)
    built = replace(built, documents=tuple(synced(documents, spec, cascades, context)))
    if is_empty and owner.prunes and not spec.sync_policy.automated.allow_empty:
        owner = replace(owner, is_active=False, idle_because="has no objects left, and without allowEmpty prunes none")
    applied = Applied(
        owner,
        combined([built, *_passed_over_source(manifest, spec)]),
        maybe=tuple(folder for applied in elsewhere for folder in applied.maybe),
        is_elsewhere=bool(elsewhere),
    )
    return unread_unless_broken(applied, context)


def unread_unless_broken(applied: Applied, context: Context) -> Applied:
    """A source that is only not understood stays so for good, and must not keep the rest of git from being judged."""
    errors = {found.code for found in applied.manifests.findings if found.severity is Severity.ERROR}
    if errors != {NOT_UNDERSTOOD}:
        return applied
    # Applications that it hides may lead anywhere.
    hides_more = may_hold_appliers(context.tree.read_many(list(context.tree.opened)))
    manifests = replace(applied.manifests, unreadable=())
    return applied._replace(manifests=manifests, maybe=(*applied.maybe, *[""] * hides_more), is_elsewhere=True)


def folders(manifest: Manifest) -> list[str]:
    paths = (dig(source, "path") for source in written_sources(manifest.body.get("spec")))
    return [path for path in paths if isinstance(path, str)]


def other_cluster(spec: Any, context: Context) -> str:
    """The destination, unless it is the hub or a template leaves that open."""
    server, name = (str(dig(spec, "destination", field) or "") for field in ("server", "name"))
    if "{{" in server + name or name == "in-cluster":
        return ""
    if name and not server:
        clusters = context.find_all("", "Secret", lambda secret: dig(secret, "stringData", "name") == name)
        server = next((str(dig(cluster.body, "stringData", "server")) for cluster in clusters), "")
        # Nothing of a cluster's credentials reaches the manifests.
        context.irrelevant.update(key for key in context.found if key.kind == "Secret")
    hubs = {hub.rstrip("/") for hub in context.config.hub_destinations}
    return "" if _OWN_SERVER.fullmatch(server) or hubs & {name, server.rstrip("/")} else name or server


def written_sources(spec: Any) -> list[Any]:
    sources = dig(spec, "sources")
    single = (dig(spec, "source"), dig(spec, "sourceHydrator", "drySource"))
    return [source for source in (*(sources if isinstance(sources, list) else ()), *single) if source]


def watch_sources(spec: Any, context: Context) -> None:
    """Marks all that the sources of a spec may read here, for a spec that is malformed or still a template."""
    sources = written_sources(spec)
    for source in sources:
        url, path = str(dig(source, "repoURL")), str(dig(source, "path") or "")
        files = dig(source, "helm", "valueFiles")
        for file in map(str, files if isinstance(files, list) else ()):
            named = file.partition("/")[2] if file.startswith(("$", "/")) else f"{path}/{file}"
            if folder := context.in_tree(fixed_folder(named)):
                context.tree.entries(folder)
        if path and ("{{" in url or is_applied_branch(context, url, "")):
            folder = context.in_tree(fixed_folder(path))
            if folder or (folder == "" and "{{" not in path):
                claim(context, folder or "")
                watch_inputs(context, [folder or ""])


def _sources(manifest: Manifest, spec: ApplicationSpec) -> list[tuple[Any, Locate]]:
    if bool(spec.destination.server) == bool(spec.destination.name):
        message = "the destination needs either a server or a name"
        raise failed(message, "for the hub, write `name: in-cluster`", manifest.at("spec", "destination"))
    if spec.source_hydrator:
        raise not_understood("the source hydrator is not followed", manifest.at("spec", "sourceHydrator"))
    if spec.sources:
        return [(source, below(manifest.locate, "spec", "sources", index)) for index, source in enumerate(spec.sources)]
    if not spec.source:
        raise failed("the Application has no source", "add spec.source", manifest.at("spec"))
    return [(spec.source, below(manifest.locate, "spec", "source"))]


def _refs(sources: list[tuple[Any, Locate]]) -> dict[str, Source]:
    refs: dict[str, Source] = {}
    for written, locate in sources:
        source = decode(written, Source, locate)
        if source.ref in refs or not re.fullmatch(r"[\w-]*", source.ref, re.ASCII):
            hint = "give each ref a name of its own, of letters, digits, '-' and '_'"
            raise failed("Argo CD refuses this ref", hint, locate(("ref",)).at)
        refs.update({source.ref: source} if source.ref else {})
    return refs


def _passed_over_source(manifest: Manifest, spec: ApplicationSpec) -> Iterator[Manifests]:
    if spec.source and spec.sources:
        message, at = "Argo CD ignores `source` where there are `sources`", manifest.at("spec", "source")
        yield Manifests(findings=(finding("change-not-applied", message, "move it into `sources`", at),))
