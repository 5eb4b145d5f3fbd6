"""The status files' schemas, made from their types. `python -m tests.adapters.status.schemas` rewrites them."""

import json

import msgspec

from reconciler.adapters.status.codec import InventoryFile
from reconciler.analysis.status import documents
from reconciler.model.shipped_files import SCHEMAS

FILES = {
    "run": (documents.RunRecord, "status/runs/[NAMESPACE/]NAME.yaml"),
    "placement": (documents.PlacementRecord, "status/placements/[NAMESPACE/]NAME.yaml"),
    "fleet": (documents.FleetRecord, "status/fleet.yaml"),
    "provenance": (documents.Provenance, "status/provenance.yaml"),
    "inventory": (InventoryFile, "status/inventory.json"),
}


def path(name):
    return SCHEMAS / f"status-{name}.schema.json"


def schema(name):
    type_, title = FILES[name]
    definitions = json.loads(json.dumps(msgspec.json.schema(type_)["$defs"]))
    for definition in definitions.values():
        del definition["title"]
        definition.pop("description", None)
    if "Settings" in definitions:
        definitions["Settings"] = {"type": "object", "description": "As in reconciler.schema.json."}
        del definitions["Severity"]
    root = definitions.pop(type_.__name__)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": title,
        "description": "Written by reconciler; see docs/reference/status-files.md. Later releases may add fields.",
        "type": "object",
        "properties": {"formatVersion": {"const": documents.FORMAT_VERSION}, **root["properties"]},
        "required": ["formatVersion", *root["required"]],
        "$defs": definitions,
    }


if __name__ == "__main__":
    for each in FILES:
        path(each).write_text(json.dumps(schema(each), indent=2) + "\n")
