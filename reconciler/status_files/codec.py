"""Records to bytes and back."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

from reconciler.api.meta import Key
from reconciler.files.export_faults import ExportFault
from reconciler.files.export_yaml import yaml_documents
from reconciler.model.earlier import Inventory
from reconciler.model.findings import CannotRun, Position
from reconciler.record.documents import FORMAT_VERSION, Document, Event, InventoryEntry
from reconciler.status_files.block_yaml import block_yaml

AnyDocument = TypeVar("AnyDocument", bound=Document)


class NewerFormat(CannotRun):
    pass


class Damaged(CannotRun):
    def __init__(self, path: str, cause: str, line: int = 0):
        super().__init__(
            f"this status file is damaged: {cause}",
            "restore it from the last commit that reconciler made; or commit its deletion, and `reconciler reconcile` "
            "writes it afresh, without what only that file remembered",
            Position(path, line),
        )


class InventoryFile(Document, frozen=True):
    objects: tuple[InventoryEntry, ...]


def encode(document: Document) -> bytes:
    return block_yaml({"formatVersion": FORMAT_VERSION, **msgspec.to_builtins(document)}).encode()


def decode(data: bytes, type_: type[AnyDocument], path: str) -> AnyDocument:
    with _blaming(path):
        documents = yaml_documents(data.decode("utf-8-sig"))
        return _convert(msgspec.json.decode(documents[0]) if len(documents) == 1 else None, type_, path)


def split_timeline(data: bytes) -> bytes:
    """The lines of a run's timeline, with which its file ends. Empty if the file is laid out otherwise."""
    return data.partition(b"\ntimeline:\n")[2]


def decode_events(lines: bytes) -> tuple[Event, ...] | None:
    """Whole entries of a timeline. None if the lines are anything else."""
    if not lines:
        return ()
    try:
        (document,) = yaml_documents("timeline:\n" + lines.decode())
        return msgspec.json.decode(document, type=dict[str, tuple[Event, ...] | None])["timeline"] or ()
    except (ExportFault, ValueError, msgspec.MsgspecError):
        return None


def encode_inventory(inventory: Inventory) -> bytes:
    """JSON, since it is large and every plan reads it; an object a line, for the diff."""
    entries = ({**key._asdict(), "fields": fields} for key, fields in inventory.items())
    lines = (json.dumps({name: value for name, value in each.items() if value}, sort_keys=True) for each in entries)
    objects = ",\n".join(lines)
    return f'{{"formatVersion": {FORMAT_VERSION}, "objects": [\n{objects}\n]}}\n'.encode()


def decode_inventory(data: bytes, path: str) -> Inventory:
    with _blaming(path):
        entries = _convert(msgspec.json.decode(data), InventoryFile, path).objects
    return {Key(each.group, each.kind, each.namespace, each.name): each.fields for each in entries}


def _convert(fields: Any, type_: type[AnyDocument], path: str) -> AnyDocument:
    version = fields.get("formatVersion") if isinstance(fields, dict) else None
    if type(version) is not int or version < 1:
        raise Damaged(path, "it has no formatVersion")
    if version > FORMAT_VERSION:
        message = f"a later release of reconciler wrote this file in format {version}; this one reads {FORMAT_VERSION}"
        raise NewerFormat(message, "upgrade reconciler", Position(path))
    return msgspec.convert(fields, type_)


@contextmanager
def _blaming(path: str) -> Iterator[None]:
    try:
        yield
    except msgspec.ValidationError as error:
        # Only the settings refuse a field, since ignoring one would change the answer.
        if str(error).startswith("Object contains unknown field"):
            message = f"this status was made with a setting that this release does not know: {error}"
            raise NewerFormat(message, "upgrade reconciler", Position(path)) from None
        raise Damaged(path, str(error)) from None
    except ExportFault as error:
        raise Damaged(path, "it is cut short or not valid YAML", error.line) from None
    except (ValueError, RecursionError) as error:
        raise Damaged(path, f"it cannot be parsed ({error})") from None
