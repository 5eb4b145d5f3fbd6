"""The labels and annotations that Flux reads on objects, and those that it writes."""

from dataclasses import replace

from reconciler.adapters.appliers.flux.spec import CommonMetadata
from reconciler.model.findings import FieldPath
from reconciler.model.manifests import Manifest, Spot

_PREFIX = "kustomize.toolkit.fluxcd.io/"
_FIELDS = ("labels", "annotations")


def marks_of(manifest: Manifest) -> set[str]:
    """What its labels and annotations tell kustomize-controller, such as `prune=disabled`."""
    metadata, marks = manifest.body.get("metadata"), set[str]()
    if not isinstance(metadata, dict):
        return marks
    for field in _FIELDS:
        if isinstance(values := metadata.get(field), dict):
            found = (name for name in values if name.startswith(_PREFIX))
            marks.update(f"{name.removeprefix(_PREFIX)}={str(values[name]).lower()}" for name in found)
    return marks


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
