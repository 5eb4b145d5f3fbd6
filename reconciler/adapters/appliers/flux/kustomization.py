"""What a Flux Kustomization applies."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from reconciler.adapters.appliers.context import Applied, Context, Elsewhere, PutOff
from reconciler.adapters.appliers.flux.artifacts import source_key
from reconciler.adapters.appliers.flux.copies import artifact_of
from reconciler.adapters.appliers.flux.destination import other_cluster
from reconciler.adapters.appliers.flux.generator import build
from reconciler.adapters.appliers.flux.marks import marks_of, with_common_metadata
from reconciler.adapters.appliers.flux.spec import Kustomization, spec_of
from reconciler.adapters.appliers.flux.variables import Variables
from reconciler.adapters.appliers.specs import NotBuilt, failed
from reconciler.adapters.appliers.watching import watch_inputs
from reconciler.api.meta import Key, dig
from reconciler.model.manifests import Manifest, Manifests, Owner, is_unknown

_LEFT_ALONE = {"reconcile=disabled", "ssa=ignore"}


def folders(manifest: Manifest) -> Iterator[str]:
    yield str(dig(manifest.body, "spec", "path") or "")


def read(manifest: Manifest, context: Context) -> Applied:
    if cluster := other_cluster(manifest, context):
        with suppress(Elsewhere, NotBuilt):
            _watch(manifest, context)
        return context.for_other_cluster(cluster, manifest.at("spec", "kubeConfig"))
    owner = Owner(context.key, prunes=False, cascades=False, server_side=True)
    try:
        spec = spec_of(manifest, Kustomization)
        cascades = spec.prune if spec.deletion_policy == "MirrorPrune" else spec.deletion_policy != "Orphan"
        owner = replace(owner, prunes=spec.prune, cascades=cascades and not spec.suspend, replaces=spec.force)
        return _apply(manifest, spec, owner, context)
    except Elsewhere as source:
        return source.applied(owner, context, spec.path)
    except PutOff:
        # It depends on these, whether or not it is built.
        _find_variables(spec, context)
        return Applied(owner, Manifests(), is_put_off=True)
    except NotBuilt as failure:
        # Until its folder is opened, nothing tells what it reads.
        return Applied(owner, failure.manifests, maybe=() if context.claimed else ("",))


def _find_variables(spec: Kustomization, context: Context) -> None:
    for reference in spec.post_build.substitute_from if spec.post_build else ():
        context.find(Key("", reference.kind, context.key.namespace, reference.name))


def _watch(manifest: Manifest, context: Context) -> None:
    spec, at = spec_of(manifest, Kustomization), manifest.at("spec", "path")
    _find_variables(spec, context)
    artifact_of(source_key(spec.source_ref, context.key.namespace), context, at).open(spec.path, at)
    components = (context.in_tree(posixpath.join(spec.path, component)) for component in spec.components)
    watch_inputs(context, [*context.claimed, *filter(None, components)])


def _apply(manifest: Manifest, spec: Kustomization, owner: Owner, context: Context) -> Applied:
    at = manifest.at("spec", "path")
    key = source_key(spec.source_ref, context.key.namespace)
    artifact = artifact_of(key, context, manifest.at("spec", "sourceRef"))
    if manifest.has_unknowns and is_unknown(spec.path):
        raise Elsewhere("its path has a variable whose value is not in git", "write the path", at, "any")
    folder = artifact.open(spec.path, at)
    try:
        built = build(manifest, spec, folder, artifact, context)
    except NotBuilt as failure:
        built = failure.manifests
    built = artifact.in_repository(built, folder, at)
    if built.unreadable:
        return Applied(owner, replace(built, documents=()))
    documents = [_decrypted(document, spec) for document in built.documents]
    findings = (*built.findings, *artifact.findings)
    if spec.post_build:
        variables = Variables(manifest, spec.post_build, context)
        documents = list(map(variables.fill, documents))
        findings += tuple(variables.findings)
    documents = [
        _owned(with_common_metadata(document, spec.common_metadata, manifest), owner) for document in documents
    ]
    whole = Manifests(findings=findings, skipped=built.skipped)
    if spec.suspend or artifact.is_suspended:
        reason = f"{context.key if spec.suspend else key} is suspended"
        return Applied(replace(owner, is_active=False), whole, context.withhold(documents, reason))
    reasons = [_why_withheld(document) for document in documents]
    pairs = list(zip(documents, reasons, strict=True))
    withheld = tuple(each for document, reason in pairs if reason for each in context.withhold([document], reason))
    return Applied(owner, replace(whole, documents=tuple(each for each, reason in pairs if not reason)), withheld)


def _why_withheld(manifest: Manifest) -> str:
    if marks_of(manifest) & _LEFT_ALONE:
        return "it is marked for Flux to leave it alone"
    identity = (dig(manifest.body, "metadata", field) for field in ("name", "namespace"))
    if manifest.has_unknowns and (
        "kubernetes-fleet.io/" in manifest.body["apiVersion"] or any(map(is_unknown, identity))
    ):
        return "it has values that are not in git, on which the plan would depend"
    return ""


def _decrypted(manifest: Manifest, spec: Kustomization) -> Manifest:
    """The object without what SOPS has added. Its values stay as they are written."""
    body = manifest.body
    if "decrypt=disabled" in marks_of(manifest):
        return manifest
    if spec.decryption is None:
        if body["kind"] == "Secret" and "sops" in body:
            message = "this Secret is encrypted, and its Kustomization does not decrypt"
            raise failed(message, "set spec.decryption in the Kustomization", manifest.at("sops"))
        return manifest
    if dig(body, "sops", "mac"):
        return replace(
            manifest, body={name: value for name, value in body.items() if name != "sops"}, has_unknowns=True
        )
    if body["kind"] == "Secret" and dig(body, "data", "sops_mac"):
        # Generated from an encrypted env file.
        data = {name: value for name, value in body["data"].items() if not name.startswith("sops_")}
        return replace(manifest, body={**body, "data": data})
    return manifest


def _owned(manifest: Manifest, owner: Owner) -> Manifest:
    if marks := marks_of(manifest):
        if "prune=disabled" in marks or marks & _LEFT_ALONE:
            owner = replace(owner, prunes=False, cascades=False, exempt=True)
        replaces = owner.replaces or "force=enabled" in marks
        owner = replace(owner, replaces=replaces, creates_only="ssa=ifnotpresent" in marks)
    return replace(manifest, owner=owner)
