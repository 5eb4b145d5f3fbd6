"""The labels and annotations that Flux reads on objects, and those that it writes."""

from dataclasses import replace

from reconciler.adapters.appliers.flux.spec import CommonMetadata
from reconciler.api.meta import dig
from reconciler.model.findings import FieldPath
from reconciler.model.manifests import Manifest, Spot

_FIELDS = ("labels", "annotations")


def is_marked(manifest: Manifest, name: str, value: str, *, any_case: bool = True) -> bool:
    """Whether a label or an annotation tells kustomize-controller so."""
    found = (dig(manifest.body, "metadata", field, f"kustomize.toolkit.fluxcd.io/{name}") for field in _FIELDS)
    return any(isinstance(text, str) and (text.lower() if any_case else text) == value for text in found)


def with_common_metadata(manifest: Manifest, common: CommonMetadata, owner: Manifest) -> Manifest:
    metadata = manifest.body.get("metadata")
    added = {field: values for field in _FIELDS if (values := getattr(common, field))}
    if not (added and isinstance(metadata, dict) and all(isinstance(metadata.get(f) or {}, dict) for f in added)):
        return manifest

    def locate(path: FieldPath) -> Spot:
        match path:
            case ("metadata", str(field), name) if name in added.get(field, ()):
                return owner.locate(("spec", "commonMetadata", field, name))
        return manifest.locate(path)

    metadata = {**metadata, **{field: {**(metadata.get(field) or {}), **values} for field, values in added.items()}}
    return replace(manifest, body={**manifest.body, "metadata": metadata}, locate=locate)
