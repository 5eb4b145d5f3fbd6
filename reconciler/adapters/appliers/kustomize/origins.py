"""Leads from a built object back to the lines that it came from."""

import posixpath
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache, partial
from typing import Any

from reconciler.adapters.appliers.builders.values import ABSENT, nodes, value_at
from reconciler.adapters.appliers.helm.origins import ChartOrigins, Layer, layers_in
from reconciler.adapters.appliers.kustomize.helm_charts import fields_of
from reconciler.adapters.appliers.kustomize.inputs import BuildInputs, ListedChart
from reconciler.adapters.files.documents import Document, parse_file
from reconciler.adapters.files.objects import read_objects
from reconciler.adapters.files.tree_paths import SUFFIXES
from reconciler.api.meta import Json
from reconciler.model.findings import FieldPath, Position
from reconciler.model.manifests import Manifest, Spot

_ORIGIN = "config.kubernetes.io/origin"


class Origins:
    def __init__(self, inputs: BuildInputs, sources: Mapping[str, Manifest]):
        """`sources` are the objects that made-up files stand for."""
        self._inputs, self._sources = inputs, sources

    def trace(self, built: Manifest) -> Manifest:
        """The object without the annotation that we asked kustomize for, in the file that the annotation names."""
        body = built.body
        annotations = value_at(body, ("metadata", "annotations"))
        file, is_of_chart = self._inputs.file, False
        if isinstance(annotations, dict) and _ORIGIN in annotations:
            named, is_of_chart = _origin(str(annotations[_ORIGIN]))
            path = posixpath.normpath(posixpath.join(self._inputs.folder, named))
            file = path if path in self._inputs.files else file
            if "originAnnotations" not in (
                self._inputs.kustomizations[self._inputs.file].value.get("buildMetadata") or ()
            ):
                others = {key: value for key, value in annotations.items() if key != _ORIGIN}
                body = {**body, "metadata": {**body["metadata"], "annotations": others}}
                if not others:
                    del body["metadata"]["annotations"]
        shown = self._sources[file].file if file in self._sources else self._inputs.in_repository(Position(file)).file
        has_unknowns = self._sources.get(file, built).has_unknowns
        return Manifest(body, shown, partial(self._locate, body, file, is_of_chart), has_unknowns=has_unknowns)

    def _locate(self, body: Json, file: str, is_of_chart: bool, path: FieldPath) -> Spot:
        spot = self._find(body, file, is_of_chart, path)
        at = self._inputs.in_repository(spot.at)
        return spot if at == spot.at else Spot(at)

    def _find(self, body: Json, file: str, is_of_chart: bool, path: FieldPath) -> Spot:
        """Where the value is written, in the source, a patch or a kustomization; else the nearest line."""
        candidates = [self._sources[file]] if file in self._sources else list(self._namesakes(body, file, is_of_chart))
        value = value_at(body, path)
        for each in candidates:
            if value is not ABSENT and value_at(each.body, path) == value:
                return each.locate(path)
        if value is not ABSENT and path and (at := self._setter(path, value)):
            return Spot(at)
        for listed in self._inputs.charts if is_of_chart else ():
            at = listed.kustomization.locate(listed.path).at
            chart = ChartOrigins(listed.chart, partial(layers_of, self._inputs, listed), at)
            if listed.kustomization.file == file and (template := chart.template_for(body)):
                return chart.locate(body, template, path)
        source = next((each for each in candidates if each.file == file or file in self._sources), None)
        return Spot(source.locate(path).at if source else Position(file, 1))

    def _setter(self, path: FieldPath, value: Any) -> Position | None:
        """The entry of `images`, `replicas` or an inline patch that has the value."""
        for document in self._inputs.kustomizations.values():
            for key, text in nodes(document.value):
                if len(key) == 3 and key[0] == "images" and key[2] != "name" and path[-1] == "image":
                    is_setter = str(value).endswith((f":{text}", f"@{text}")) or str(value).split(":")[0] == text
                else:
                    is_setter = key[::2] == ("replicas", "count") and (path[-1], value) == ("replicas", text)
                if is_setter:
                    return document.locate(key).at
                if key[2:] == ("patch",) and isinstance(text, str) and (at := _in_patch(document, key, path, value)):
                    return at
        return None

    def _namesakes(self, body: Json, file: str, is_of_chart: bool) -> Iterator[Manifest]:
        """The source, then its patches. A prefix or a suffix may have been added to the name."""
        name = _name(body)
        alike = [each for each in self._written.get(body["kind"], ()) if _name(each.body) in name]
        namespace = value_at(body, ("metadata", "namespace"))
        alike.sort(
            key=lambda each: (-len(_name(each.body)), value_at(each.body, ("metadata", "namespace")) != namespace)
        )
        yield from alike if is_of_chart else ()
        for source in [each for each in alike if each.file == file][:1]:
            yield source
            yield from (each for each in alike if each.file != file and _name(source.body) in _name(each.body))

    @cached_property
    def _written(self) -> dict[str, list[Manifest]]:
        by_kind: dict[str, list[Manifest]] = {}
        for file, data in self._inputs.files.items():
            is_manifest = file in self._inputs.parsed and file.lower().endswith(SUFFIXES)
            for each in read_objects(data, file, expected=False).documents if is_manifest else ():
                by_kind.setdefault(each.body["kind"], []).append(each)
        return by_kind


def layers_of(inputs: BuildInputs, listed: ListedChart) -> list[Layer]:
    """The values that an entry of `helmCharts` gives, later ones winning."""
    document = listed.kustomization
    entry = fields_of(value_at(document.value, listed.path))

    def in_files(*names: Any) -> list[Layer]:
        files = (posixpath.normpath(posixpath.join(posixpath.dirname(document.file), str(name))) for name in names)
        return [layer for file in files if file in inputs.files for layer in layers_in(inputs.files[file], file)]

    inline = Layer(entry.get("valuesinline"), lambda path: document.locate((*listed.path, "valuesInline", *path)))
    more = entry.get("additionalvaluesfiles")
    return [*in_files(entry.get("valuesfile")), inline, *in_files(*(more if isinstance(more, list) else ()))]


def _in_patch(document: Document, key: FieldPath, path: FieldPath, value: Any) -> Position | None:
    """The line of an inline patch, of either kind, that gives a field this value."""
    text = value_at(document.value, key)
    for patch in parse_file(text.encode(errors="replace"), "").documents:
        for inner, given in nodes(patch.value):
            is_operation = inner[1:] == ("value",) and isinstance(patch.value, list)
            field = str(value_at(patch.value, (inner[0], "path"))).split("/")[-1] if is_operation else inner[-1:]
            if given == value and field in (str(path[-1]), path[-1:]):
                at = document.locate(key).at
                # A text of several lines is nearly always a block, which starts on the next line.
                return Position(at.file, at.line + patch.locate(inner).at.line) if "\n" in text.strip() else at
    return None


@lru_cache(4096)
def _origin(annotation: str) -> tuple[str, bool]:
    """The path from the kustomization's folder, and whether a chart made the object."""
    for origin in parse_file(annotation.encode(), "").documents:
        paths = (value_at(origin.value, (key,)) for key in ("path", "configuredIn"))
        is_of_chart = value_at(origin.value, ("configuredBy", "kind")) == "HelmChartInflationGenerator"
        return next((path for path in paths if isinstance(path, str)), ""), is_of_chart
    return "", False


def _name(body: Json) -> str:
    return str(value_at(body, ("metadata", "name")))
