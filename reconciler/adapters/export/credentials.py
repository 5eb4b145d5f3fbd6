"""Where the files of an export hold what masking would take out. Nothing here keeps a value."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from reconciler.adapters.export import stable_reader
from reconciler.adapters.export.faults import ExportFault
from reconciler.adapters.export.kubectl_output import as_utf8, read_output
from reconciler.adapters.export.objects import Contents
from reconciler.adapters.export.stable_format import INDEX_KIND, MASKING, PART_KIND, Index, Part
from reconciler.api.hub import Hub
from reconciler.api.masked_hub import SnapshotContents, mask_content, mask_reports
from reconciler.api.meta import FleetObject, Json, to_wire
from reconciler.api.secrets import mask_object
from reconciler.api.snapshots import ResourceSnapshot
from reconciler.model.words import join_truncated

_SECRET_WITH_DATA = re.compile(rb'kind"?: *"?Secret\b'), re.compile(rb'\b(data|stringData)"?:')


class Place(NamedTuple):
    # The object with the credential, its field, and the export's object that it is in, if that is another.
    object: str
    field: str
    within: str = ""
    # A value that is masked only because the file does not show what it is the value of.
    in_doubt: bool = False

    def __str__(self) -> str:
        return f"{self.object} at {self.field}" + f" (in {self.within})" * bool(self.within)


def places_in(contents: Contents) -> list[Place]:
    """Each field once, though many snapshots repeat it."""
    workloads = SnapshotContents(Hub.of(each for each in contents.objects if isinstance(each, ResourceSnapshot)))

    def mask(each: FleetObject, in_doubt: bool) -> FleetObject:
        return mask_reports(mask_content(each, workloads, in_doubt), workloads, in_doubt)

    places: list[Place] = []
    for each in contents.objects:
        if (widest := mask(each, True)) is not each:
            places += _places(str(each.key), *map(to_wire, (each, mask(each, False), widest)))
    for body in contents.others:
        places += _places("", body, mask_object(body, in_doubt=False), mask_object(body))
    distinct: dict[tuple[str, str], Place] = {}
    for place in sorted(places, key=lambda place: place.in_doubt):
        distinct.setdefault(place[:2], place)
    return list(distinct.values())


def _places(name: str, body: Json, masked: Json, masked_in_doubt: Json) -> Iterator[Place]:
    for in_doubt, other in ((False, masked), (True, masked_in_doubt)):
        found = list(_differences(body, other, name, ""))
        # An object's annotations mostly copy or hash what is found further in.
        for place in [each for each in found if not each.field.startswith("metadata.")] or found:
            yield place._replace(within=name if name != place.object else "", in_doubt=in_doubt)


def certain(places: list[Place]) -> list[Place]:
    return [place for place in places if not place.in_doubt]


def listed(places: list[Place]) -> str:
    return join_truncated(list(map(str, places)), 3)


def places_in_file(data: bytes) -> list[Place]:
    text = as_utf8(data, "ignore")
    try:
        if PART_KIND.encode() not in text[:100]:
            return [] if INDEX_KIND.encode() in text[:100] else places_in(read_output(data))
        part = stable_reader.decode(data, Part)
    except ExportFault:
        shows_secret = all(sign.search(text) for sign in _SECRET_WITH_DATA)
        return [Place("a Secret", "data, as far as this damaged file shows")] if shows_secret else []
    return places_in(Contents([*part.objects, *part.bindings, *(group.shared for group in part.binding_groups)]))


def masked_files(index: bytes) -> tuple[str, ...] | None:
    """The files that an index lists. None unless they were masked by today's rules or later ones."""
    try:
        decoded = stable_reader.decode(index, Index)
    except ExportFault:
        return None
    return decoded.files if decoded.masking >= MASKING else None


def _differences(value: Any, masked: Any, name: str, field: str) -> Iterator[Place]:
    """Names and keys come from the masked side."""
    if value == masked:
        return
    if isinstance(value, dict) and isinstance(masked, dict) and value.keys() == masked.keys():
        metadata = masked.get("metadata")
        if "kind" in masked and isinstance(metadata, dict):
            parts = (masked["kind"], metadata.get("namespace"), metadata.get("name"))
            name, field = "/".join(str(part) for part in parts if part), ""
        for key in masked:
            yield from _differences(value[key], masked[key], name, f"{field}.{key}".removeprefix("."))
    elif isinstance(value, list) and isinstance(masked, list) and len(value) == len(masked):
        for index, (one, other) in enumerate(zip(value, masked, strict=True)):
            label = other.get("name") or other.get("path") or index if isinstance(other, dict) else index
            yield from _differences(one, other, name, f"{field}[{label}]")
    else:
        yield Place(name, field)
