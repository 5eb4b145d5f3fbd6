"""A kustomize source. Argo CD writes its parameters into the kustomization with `kustomize edit`, and builds that."""

import posixpath
import re
from collections.abc import Iterable
from typing import Any

from reconciler.adapters.appliers.argocd.checkout import (
    Checkout,
    content_of,
    file_entry,
    first_document,
    joined,
    mapping_in,
)
from reconciler.adapters.appliers.kustomize.building import build_folder, made_up
from reconciler.adapters.appliers.specs import failed, not_understood
from reconciler.adapters.files.documents import Document
from reconciler.adapters.files.tree import Entry
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES
from reconciler.api.meta import Json, Key, dig
from reconciler.model.findings import FieldPath
from reconciler.model.manifests import Manifests, Spot

_IMAGE = re.compile(r"(?:(?P<name>[^=]+)=)?(?P<image>.+?)(?::(?P<newTag>[\w.*-]+))?(?:@(?P<digest>[^@]+))?")


def kustomization_in(checkout: Checkout, folder: str) -> Entry | None:
    entries = (file_entry(checkout.context, posixpath.join(folder, name)) for name in KUSTOMIZATION_NAMES)
    return next(filter(None, entries), None)


def build(checkout: Checkout, folder: str) -> Manifests:
    context, options = checkout.context, checkout.source.kustomize
    entry = kustomization_in(checkout, folder)
    if entry is None:
        message = f"{context.key} has kustomize parameters, but {folder or '.'} has no kustomization.yaml"
        raise failed(message, "add one, or remove `kustomize`", checkout.at("kustomize"))
    edited = Edited(checkout, first_document(content_of(context, entry), entry.path))
    if "helmCharts" in edited.fields and (options.kube_version or options.api_versions):
        given = {"kubeVersion": options.kube_version, "apiVersions": list(options.api_versions)}
        charts = (chart for chart in edited.items("helmCharts") if isinstance(chart, dict))
        edited.fields["helmCharts"] = [
            {**chart, **{name: each for name, each in given.items() if each}} for chart in charts
        ]
    # Where git does not say how Argo CD is set up, a kustomization that needs a flag is taken to have it.
    settings = context.find(Key("", "ConfigMap", context.key.namespace, "argocd-cm"))
    flags = str(dig(settings.body, "data", "kustomize.buildOptions")) if settings else None
    at = checkout.at("kustomize") if edited.origins else edited.locate(()).at
    arguments = (context.tree, context.remotes, entry.path, edited.fields, at, edited.locate)
    if checkout.is_alone and not context.is_wanted and not (inputs := made_up(*arguments)).faults:
        context.put_off(inputs.files.values())
    unrestricted, helm = (flags is None or flag in flags for flag in ("LoadRestrictionsNone", "--enable-helm"))
    return build_folder(*arguments, unrestricted=unrestricted, helm=helm)


class Edited:
    """A kustomization with an Application's parameters."""

    def __init__(self, checkout: Checkout, document: Document):
        self._checkout, self._document = checkout, document
        self.fields = dict(mapping_in(document))
        # For each part that a parameter wrote, that parameter.
        self.origins: dict[FieldPath, FieldPath] = {}
        options = checkout.source.kustomize
        texts = {"namePrefix": options.name_prefix, "nameSuffix": options.name_suffix, "namespace": options.namespace}
        for name in filter(texts.get, texts):
            self.fields[name], self.origins[name,] = texts[name], (name,)
        for index, image in enumerate(options.images):
            self._set_image(checkout.substitute(image, "kustomize", "images", index), index)
        for index, replicas in enumerate(options.replicas):
            if not re.fullmatch(r"-?[0-9]{1,10}", str(replicas.count)):
                at = checkout.at("kustomize", "replicas", index, "count")
                raise failed("the count of replicas is not a number", "write a whole number", at)
            self._set("replicas", {"name": replicas.name, "count": int(replicas.count)}, index)
        self._add_labels()
        self._add_annotations()
        self._append("patches", enumerate(options.patches))
        self._append("components", self._components())

    def locate(self, path: FieldPath) -> Spot:
        for length in (2, 1):
            if origin := self.origins.get(path[:length]):
                return self._checkout.locate(("kustomize", *origin, *path[length:]))
        return self._document.locate(path)

    def items(self, field: str) -> list[Any]:
        return list(self._written(field, list))

    def _written(self, field: str, kind: type) -> Any:
        if not isinstance(value := self.fields.get(field) or kind(), kind):
            hint = f"write it as a {'list' if kind is list else 'mapping'}"
            raise failed(f"{field} is malformed", hint, self._document.locate((field,)).at)
        return value

    def _set_image(self, text: str, index: int) -> None:
        parts = _IMAGE.fullmatch(text)
        if not parts or not (parts["name"] or parts["newTag"] or parts["digest"]):
            hint = "write name:tag, name@digest or name=other:tag"
            raise failed("kustomize cannot set this image", hint, self._checkout.at("kustomize", "images", index))
        name = parts["name"] or parts["image"]
        new = {"name": name, "newName": parts["name"] and parts["image"], **{f: parts[f] for f in ("newTag", "digest")}}
        old: Json = next((image for image in self.items("images") if dig(image, "name") == name), {})
        kept = {field: old.get(field) if value == "*" else value for field, value in new.items()}
        self._set("images", {field: value for field, value in kept.items() if value}, index)
        # One entry may rename an image that another then matches, and `kustomize edit` sorts them.
        images = self.fields["images"]
        order = sorted(range(len(images)), key=lambda place: str(dig(images[place], "name")))
        origins = [self.origins.pop(("images", place), None) for place in order]
        self.fields["images"] = [images[place] for place in order]
        self.origins.update({("images", place): origin for place, origin in enumerate(origins) if origin})

    def _set(self, field: str, item: Json, index: int) -> None:
        """Replaces the item of that name."""
        items = self.items(field)
        place = next((place for place, old in enumerate(items) if dig(old, "name") == item["name"]), len(items))
        self.fields[field] = [*items[:place], item, *items[place + 1 :]]
        self.origins[field, place] = (field, index)

    def _append(self, field: str, added: Iterable[tuple[int, Any]]) -> None:
        for index, item in added:
            self.origins[field, len(self.items(field))] = (field, index)
            self.fields[field] = [*self.items(field), item]

    def _add_labels(self) -> None:
        options = self._checkout.source.kustomize
        labels = self._substituted("commonLabels", options.common_labels)
        if labels and options.label_without_selector:
            label = {"pairs": labels, "includeTemplates": options.label_include_templates}
            self.origins["labels", len(self.items("labels"))] = ("commonLabels",)
            self.fields["labels"] = [*self.items("labels"), label]
        elif labels and options.label_include_templates:
            at = self._checkout.at("kustomize", "labelIncludeTemplates")
            raise failed("labelIncludeTemplates needs labelWithoutSelector", "set both, or neither", at)
        else:
            self._add_common("commonLabels", labels, options.force_common_labels)

    def _add_annotations(self) -> None:
        options = self._checkout.source.kustomize
        annotations = options.common_annotations
        if options.common_annotations_envsubst:
            annotations = self._substituted("commonAnnotations", annotations)
        self._add_common("commonAnnotations", annotations, options.force_common_annotations)

    def _substituted(self, field: str, pairs: dict[str, str]) -> dict[str, str]:
        return {name: self._checkout.substitute(value, "kustomize", field, name) for name, value in pairs.items()}

    def _add_common(self, field: str, pairs: dict[str, str], force: bool) -> None:
        for name, value in pairs.items():
            if name in self._written(field, dict) and not force:
                hint = f"set force{field[0].upper()}{field[1:]}, or remove one of the two"
                at = self._checkout.at("kustomize", field, name)
                raise failed(f"the kustomization has {name} in {field} already", hint, at)
            self.fields[field], self.origins[field, name] = {**self._written(field, dict), name: value}, (field, name)

    def _components(self) -> Iterable[tuple[int, str]]:
        options, folder = self._checkout.source.kustomize, posixpath.dirname(self._document.file)
        for index, component in enumerate(options.components):
            if re.search(r"[*?\[]", component) and "://" not in component:
                at = self._checkout.at("kustomize", "components", index)
                raise not_understood("a pattern among the components is not expanded", at, "name each component")
            path = joined(folder, component)
            is_missing = path.startswith("..") or not self._checkout.context.tree.entries(path)
            if component not in self.items("components") and not (is_missing and options.ignore_missing_components):
                yield index, component
