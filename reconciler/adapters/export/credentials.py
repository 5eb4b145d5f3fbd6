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
from reconciler.api.secrets.objects import mask_object
from reconciler.api.snapshots import ResourceSnapshot
from reconciler.model.words import join_truncated

_SECRET_WITH_DATA = re.compile(rb'kind"?: *"?Secret\b'), re.compile(rb'\b(data|stringData)"?:')


class Credential(NamedTuple):
    """Where a credential stands, without its value."""

    # The object with the credential, its field, and the export's object that it is in, if that is another.
    object: str
    field: str
    within: str = ""
    # A value that is masked only because the file does not show what it is the value of.
    in_doubt: bool = False

    def __str__(self) -> str:
        return f"{self.object} at {self.field}" + f" (in {self.within})" * bool(self.within)


def credentials_in(contents: Contents) -> list[Credential]:
    """The fields that masking would change, each once, though many snapshots repeat it."""
    workloads = SnapshotContents(Hub.of(stored for stored in contents.objects if isinstance(stored, ResourceSnapshot)))

    def mask(stored: FleetObject, in_doubt: bool) -> FleetObject:
        return mask_reports(mask_content(stored, workloads, in_doubt), workloads, in_doubt)

    credentials: list[Credential] = []
    for stored in contents.objects:
        if (widest := mask(stored, True)) is not stored:
            credentials += _credentials(str(stored.key), *map(to_wire, (stored, mask(stored, False), widest)))
    for body in (*contents.others, *contents.work_decoder.manifests.values()):
        credentials += _credentials("", body, mask_object(body, in_doubt=False), mask_object(body))
    distinct: dict[tuple[str, str], Credential] = {}
    for credential in sorted(credentials, key=lambda credential: credential.in_doubt):
        distinct.setdefault(credential[:2], credential)
    return list(distinct.values())


def _credentials(name: str, body: Json, masked: Json, masked_in_doubt: Json) -> Iterator[Credential]:
    for in_doubt, other in ((False, masked), (True, masked_in_doubt)):
        found = list(_differences(body, other, name, ""))
        # An object's annotations mostly copy or hash what is found further in.
        for credential in [difference for difference in found if not difference.field.startswith("metadata.")] or found:
            yield credential._replace(within=name if name != credential.object else "", in_doubt=in_doubt)


def certain(credentials: list[Credential]) -> list[Credential]:
    return [credential for credential in credentials if not credential.in_doubt]


def listed(credentials: list[Credential]) -> str:
    return join_truncated(list(map(str, credentials)), 3)


def credentials_in_file(data: bytes) -> list[Credential]:
    text = as_utf8(data, "ignore")
    try:
        if PART_KIND.encode() not in text[:100]:
            return [] if INDEX_KIND.encode() in text[:100] else credentials_in(read_output(data))
        part = stable_reader.decode(data, Part)
    except ExportFault:
        shows_secret = all(sign.search(text) for sign in _SECRET_WITH_DATA)
        return [Credential("a Secret", "data, as far as this damaged file shows")] if shows_secret else []
    objects = [*part.objects, *part.bindings, *(group.shared for group in part.binding_groups)]
    return credentials_in(Contents(objects, [manifest.body for manifest in part.work_manifests]))


def masked_files(index: bytes) -> tuple[str, ...] | None:
    """The files that an index lists. None unless they were masked by today's rules or later ones."""
    try:
        decoded = stable_reader.decode(index, Index)
    except ExportFault:
        return None
    return decoded.files if decoded.masking >= MASKING else None


def _differences(value: Any, masked: Any, name: str, field: str) -> Iterator[Credential]:
    """The fields in which the two differ. Names and keys come from the masked side."""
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
        yield Credential(name, field)
