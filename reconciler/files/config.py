"""Reads `reconciler.yaml`."""

import msgspec

from reconciler.files.documents import parse_file
from reconciler.files.tree import Tree
from reconciler.model.findings import CannotRun, Position
from reconciler.model.settings import Config

CONFIG_FILE = "reconciler.yaml"


def load_config(tree: Tree) -> Config:
    if not tree.entries(CONFIG_FILE):
        return Config()
    parsed = parse_file(tree.read(CONFIG_FILE), CONFIG_FILE)
    for fault in parsed.faults:
        raise CannotRun(fault.message, fault.hint, fault.at)
    try:
        return msgspec.convert(parsed.documents[0].value if parsed.documents else {}, Config)
    except msgspec.ValidationError as error:
        raise CannotRun(str(error), "see docs/configuration.md", Position(CONFIG_FILE)) from None
