"""The Applications that an ApplicationSet makes."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from reconciler.adapters.appliers.argocd.application import (
    other_cluster,
    unread_unless_broken,
    watch_sources,
    written_sources,
)
from reconciler.adapters.appliers.argocd.checkout import is_applied_branch
from reconciler.adapters.appliers.argocd.generators import Generators, Parameters, check_count, kind_of, yaml_in
from reconciler.adapters.appliers.argocd.globs import fixed_folder
from reconciler.adapters.appliers.argocd.merging import filled_in, locate_merged, merge_patch
from reconciler.adapters.appliers.argocd.syncing import FINALIZER
from reconciler.adapters.appliers.argocd.templates import Templates
from reconciler.adapters.appliers.context import Applied, Context, Elsewhere
from reconciler.adapters.appliers.specs import Locate, NotBuilt, Spec, below, decode, failed, not_understood
from reconciler.api.meta import Json, dig
from reconciler.model.findings import FieldPath
from reconciler.model.manifests import Manifest, Manifests, Owner, Spot

_ONE_PARAMETER = re.compile(r"[^{]*\{\{[\s.]*([\w.]+)\s*\}\}[^{]*")


class SetSyncPolicy(Spec, frozen=True):
    preserve_resources_on_deletion: bool = False
    applications_sync: Literal["sync", "create-only", "create-update", "create-delete"] = "sync"


class Strategy(Spec, frozen=True):
    # A progressive sync changes the order, and syncs also those Applications that are not automated.
    type: str = ""
    rolling_sync: Any = None
    deletion_order: Any = None


class SetSpec(Spec, frozen=True):
    generators: tuple[Any, ...]
    template: dict[str, Any]
    template_patch: str = ""
    go_template: bool = False
    go_template_options: tuple[str, ...] = ()
    sync_policy: SetSyncPolicy = SetSyncPolicy()
    strategy: Strategy = Strategy()
    apply_nested_selectors: Any = None
    # These keep what someone changed on the hub, which git does not tell.
    preserved_fields: Any = None
    ignore_application_differences: Any = None


class TemplateMetadata(Spec, frozen=True):
    name: str = ""
    namespace: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    finalizers: tuple[str, ...] = ()


def read(manifest: Manifest, context: Context) -> Applied:
    written, owner = manifest.body.get("spec"), Owner(context.key, prunes=True, cascades=True)
    try:
        spec = decode(written, SetSpec, below(manifest.locate, "spec"))
        owner = _owner(manifest, spec, context)
        return Applied(owner, Manifests(tuple(_applications(manifest, spec, context))))
    except (NotBuilt, Elsewhere) as error:
        template = dig(written, "template", "spec")
        watch_sources(template, context)
        for folder in filter(None, map(context.in_tree, _generator_folders(dig(written, "generators")))):
            context.tree.entries(folder)
        may_differ = "destination" in f"{dig(written, 'generators')}{dig(written, 'templatePatch')}"
        if not may_differ and (cluster := other_cluster(template, context)):
            return context.for_other_cluster(cluster, manifest.at("spec", "template", "spec", "destination"))
        applied = error.applied(owner, context) if isinstance(error, Elsewhere) else Applied(owner, error.manifests)
        # A path that starts with a parameter may be any folder.
        maybe = ("",) if _may_read_anything(template, written, context) else ()
        return unread_unless_broken(applied._replace(maybe=maybe), context)


def _owner(manifest: Manifest, spec: SetSpec, context: Context) -> Owner:
    policy = spec.sync_policy.applications_sync
    prunes = policy in ("sync", "create-delete")
    # The garbage collector deletes the Applications, unless the set's finalizer lets it disown them first.
    is_guarded = FINALIZER in str(dig(manifest.body, "metadata", "finalizers"))
    return Owner(context.key, prunes, prunes or not is_guarded, creates_only=policy in ("create-only", "create-delete"))


def _generator_folders(value: Any) -> Iterator[str]:
    for field in (dig(value, "directories"), dig(value, "files")):
        yield from (fixed_folder(str(dig(pattern, "path"))) for pattern in (field if isinstance(field, list) else ()))
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _generator_folders(inner)


def _may_read_anything(template: Any, spec: Any, context: Context) -> bool:
    has_folders = any(_generator_folders(dig(spec, "generators")))
    for source in written_sources(template):
        url, path = str(dig(source, "repoURL")), str(dig(source, "path") or "")
        is_open = "{{" in path and not fixed_folder(path) and not (has_folders and re.match(r"\{\{[\s.]*path\b", path))
        if is_open and ("{{" in url or is_applied_branch(context, url, "")):
            return True
    return False


def _applications(manifest: Manifest, spec: SetSpec, context: Context) -> Iterator[Manifest]:
    templates = Templates(spec.go_template, "missingkey=error" in spec.go_template_options)
    names: set[str] = set()
    for index, generator in enumerate(spec.generators):
        inside = below(manifest.locate, "spec", "generators", index)
        found = Generators(context, templates).generate(generator, inside)
        check_count(len(names) + len(found), inside)
        own = dig(generator, kind := kind_of(generator, inside), "template") or {}
        template = filled_in(own, spec.template)
        locate = locate_merged(below(manifest.locate, "spec", "template"), own, below(inside, kind, "template"))
        sets, in_patch = [parameters.values for parameters in found], below(manifest.locate, "spec", "templatePatch")
        rendered = zip(
            templates.render(template, sets, locate), templates.render(spec.template_patch, sets, in_patch), strict=True
        )
        for parameters, (application, patch_text) in zip(found, rendered, strict=True):
            patch = _patch(patch_text, in_patch)
            body = _body(application, patch, spec, context, locate)
            place = locate_merged(_with_origins(locate, template, parameters), patch, in_patch)
            if (name := body["metadata"]["name"]) in names:
                hint = "put a parameter that differs into the template's name"
                raise failed(f"the set makes two Applications named {name}", hint, place(("metadata", "name")).at)
            names.add(name)
            yield Manifest(body, manifest.file, place)


def _patch(text: str, locate: Locate) -> Json:
    patch = yaml_in(text, locate) or {}
    if not isinstance(patch, dict):
        raise failed("the templatePatch is no mapping", "start it with `spec:` or `metadata:`", locate(()).at)
    if re.search(r"\$(patch|retainKeys|deleteFromPrimitiveList|setElementOrder)\b", text):
        raise not_understood(
            "the templatePatch has a directive of a strategic merge", locate(()).at, "use null to remove"
        )
    return patch


def _body(application: Any, patch: Json, spec: SetSpec, context: Context, locate: Locate) -> Json:
    written = decode(dig(application, "metadata"), TemplateMetadata, below(locate, "metadata"))
    finalizers = written.finalizers or (() if spec.sync_policy.preserve_resources_on_deletion else (FINALIZER,))
    metadata = {"name": written.name, "labels": written.labels, "annotations": written.annotations}
    body = merge_patch({"metadata": metadata, "spec": dig(application, "spec")}, patch)
    # Finalizers merge, where other lists are replaced.
    patched = decode(body.get("metadata"), TemplateMetadata, below(locate, "metadata"))
    if dig(patch, "metadata") and patch["metadata"].get("finalizers", ()) is None:
        finalizers = ()
    maps = {
        "labels": patched.labels,
        "annotations": patched.annotations,
        "finalizers": [*dict.fromkeys((*finalizers, *patched.finalizers))],
    }
    fixed = {"project": dig(application, "spec", "project")}
    if spec.strategy.type == "RollingSync":
        fixed["syncPolicy"] = {"automated": {"enabled": True}}
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": patched.name, "namespace": context.key.namespace, **{k: v for k, v in maps.items() if v}},
        "spec": merge_patch(body.get("spec"), fixed),
    }


def _with_origins(locate: Locate, template: Any, parameters: Parameters) -> Locate:
    """Places a field that one parameter fills where that parameter is written."""

    def with_origins(path: FieldPath) -> Spot:
        value = dig(template, *path)
        named = _ONE_PARAMETER.fullmatch(value) if isinstance(value, str) else None
        spot = parameters.locate(tuple(named[1].split("."))) if named else None
        return Spot((spot or locate(path)).at)

    return with_origins
