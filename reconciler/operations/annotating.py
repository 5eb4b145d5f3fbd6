"""Sets an annotation in a manifest's text, and leaves every other line as it is."""

import json
import re

from reconciler.api.meta import dig
from reconciler.model.manifests import Manifest


def annotated(text: str, manifest: Manifest, key: str, value: str) -> str:
    """The file's text with the annotation. It is unchanged unless the place is in YAML's block style."""
    present = dig(manifest.body, "metadata", "annotations") or {}
    neighbour = key if key in present else next(iter(present), "name")
    at = manifest.at("metadata", *["annotations"] * bool(present), neighbour)
    lines = text.split("\n")
    if at.file != manifest.at("metadata", "name").file or not 0 < at.line <= len(lines):
        return text
    line = lines[at.line - 1]
    # A comma or a brace may belong to flow style, or to a template.
    start = re.match(rf"""( +)["']?{re.escape(neighbour)}["']?:\s[^,{{}}]*(#.*)?$""", line)
    if start is None or (not present and "annotations" in manifest.body["metadata"]):
        return text
    entry = f"{key}: {json.dumps(value)}"
    new = [
        start[1] + part + "\r" * line.endswith("\r")
        for part in ([entry] if present else ["annotations:", f"  {entry}"])
    ]
    lines[at.line - 1 : at.line - 1 + (neighbour == key)] = new
    return "\n".join(lines)
