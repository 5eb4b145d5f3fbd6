"""Exports to test with: a recording's objects, and ways to print them."""

import json

import yaml

from reconciler.adapters.export.reading import read_export
from reconciler.adapters.files.dir_tree import DirTree
from tests.support.gitrepos import write
from tests.support.recordings import Case

APPLICATION = Case("status/application")
PLANTED = ("planted-424242", "cGxhbnRlZC00MjQyNDI=")


def listing(items):
    return {"apiVersion": "v1", "items": items, "kind": "List", "metadata": {"resourceVersion": ""}}


def as_json(value):
    return json.dumps(value, indent=4) + "\n"


def as_yaml(value):
    return yaml.dump(value, Dumper=yaml.CSafeDumper)


def first(items, kind):
    return next(each for each in items if each["kind"] == kind)


def read(root, files):
    write(root, {f"hub/{name}": data for name, data in files.items()})
    return read_export(DirTree(root), "hub")


def hub_of(root, items):
    export = read(root, {"export.json": json.dumps(listing(items))})
    assert export.findings == ()
    return export.hub


def files_below(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
