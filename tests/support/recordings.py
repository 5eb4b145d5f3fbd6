"""What real hubs did, from tests/recordings.tar.xz. docs/development/README.md describes the cases."""

import json
import tarfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

ARCHIVE = Path(__file__).parents[1] / "recordings.tar.xz"
HUB_VERSIONS = {"recordings": None, "recordings-2025": "v0.0.1"}


@cache
def _files():
    with tarfile.open(ARCHIVE) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}


@dataclass(frozen=True)
class Case:
    name: str
    folder: str = "recordings"

    @property
    def hub_version(self):
        return HUB_VERSIONS.get(self.folder)

    @property
    def files(self):
        """The bytes under `manifests/` and `hub/`, by path."""
        root = f"{self.folder}/{self.name}/"
        found = {path.removeprefix(root): data for path, data in _files().items() if path.startswith(root)}
        del found["expected.json"]
        return found

    @property
    def expected(self):
        return json.loads(_files()[f"{self.folder}/{self.name}/expected.json"])

    def items(self):
        """A fresh copy of the export's objects."""
        ((path, data),) = ((path, data) for path, data in self.files.items() if path.startswith("hub/"))
        return json.loads(data if path.endswith(".json") else _as_json(data))["items"]

    def documents(self):
        """A fresh copy of the manifests' objects."""
        texts = (data for path, data in sorted(self.files.items()) if path.startswith("manifests/"))
        return [document for text in texts for document in yaml.load_all(text, yaml.CSafeLoader) if document]

    def write(self, repo):
        for path, data in self.files.items():
            (repo / path).parent.mkdir(parents=True, exist_ok=True)
            (repo / path).write_bytes(data)
        return repo

    def __str__(self):
        return f"{self.folder}/{self.name}"


@cache
def _as_json(data):
    return json.dumps(yaml.load(data, yaml.CSafeLoader))


def cases(*prefixes, folders=tuple(HUB_VERSIONS)):
    paths = (path.removesuffix("/expected.json") for path in sorted(_files()) if path.endswith("/expected.json"))
    found = (Case(name, folder) for folder, name in (path.split("/", 1) for path in paths))
    return [case for case in found if case.folder in folders and case.name.startswith(prefixes or "")]


def admission_cases():
    return json.loads(_files()["recordings/admission.json"])
