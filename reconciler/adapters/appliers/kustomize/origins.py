"""Leads from a built object back to the lines that it came from."""

import posixpath
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

from reconciler.adapters.files.documents import parse_file
from reconciler.adapters.files.objects import read_objects
from reconciler.adapters.files.tree_paths import SUFFIXES
from reconciler.api.meta import Json
from reconciler.model.findings import FieldPath, Position
from reconciler.model.manifests import Manifest, Spot

_ORIGIN = "config.kubernetes.io/origin"
_ABSENT = object()


class Origins:
    def __init__(self, kustomization: str, files: dict[str, bytes], *, keep_annotation: bool):
        self._kustomization, self._files, self._keep_annotation = kustomization, files, keep_annotation

    def trace(self, body: Json) -> Manifest:
        """The object without the annotation that we asked kustomize for, in the file that the annotation names."""
        annotations = _at(body, ("metadata", "annotations"))
        file = self._kustomization
        if isinstance(annotations, dict) and _ORIGIN in annotations:
            for origin in parse_file(str(annotations[_ORIGIN]).encode(), file).documents:
                named = next(
                    (path for key in ("path", "configuredIn") if type(path := _at(origin.value, (key,))) is str), ""
                )
                path = posixpath.normpath(posixpath.join(posixpath.dirname(self._kustomization), named))
                file = path if path in self._files else file
            if not self._keep_annotation:
                del annotations[_ORIGIN]
                if not annotations:
                    del body["metadata"]["annotations"]
        return Manifest(body, file, partial(self._locate, body, file))

    def _locate(self, body: Json, file: str, path: FieldPath) -> Spot:
        """Where the value is written, in the source or in a patch; else the nearest part of the source."""
        candidates = list(self._namesakes(body, file))
        value = _at(body, path)
        for each in candidates:
            if value is not _ABSENT and _at(each.body, path) == value:
                return each.locate(path)
        source = next((each for each in candidates if each.file == file), None)
        return Spot(source.locate(path).at if source else Position(file, 1))

    def _namesakes(self, body: Json, file: str) -> Iterator[Manifest]:
        """The source, then its patches. A prefix or a suffix may have been added to the name."""
        name = _name(body)
        alike = [each for each in self._written.get(body["kind"], ()) if _name(each.body) in name]
        namespace = _at(body, ("metadata", "namespace"))
        alike.sort(key=lambda each: (-len(_name(each.body)), _at(each.body, ("metadata", "namespace")) != namespace))
        for source in [each for each in alike if each.file == file][:1]:
            yield source
            yield from (each for each in alike if each.file != file and _name(source.body) in _name(each.body))

    @cached_property
    def _written(self) -> dict[str, list[Manifest]]:
        by_kind: dict[str, list[Manifest]] = {}
        for file, data in self._files.items():
            for each in read_objects(data, file, expected=False).documents if file.lower().endswith(SUFFIXES) else ():
                by_kind.setdefault(each.body["kind"], []).append(each)
        return by_kind


def _name(body: Json) -> str:
    return str(_at(body, ("metadata", "name")))


def _at(value: Any, path: FieldPath) -> Any:
    for step in path:
        if not (step in value if isinstance(value, dict) else isinstance(value, list) and step in range(len(value))):
            return _ABSENT
        value = value[step]
    return value
