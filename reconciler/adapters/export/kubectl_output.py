"""Reads one file of what `kubectl get` printed."""

import re

import msgspec

from reconciler.adapters.export.faults import ExportFault, too_deep, too_large, truncated, unreadable
from reconciler.adapters.export.objects import Contents, check_depth, read_document
from reconciler.adapters.files.text import decode

MAX_JSON_BYTES = 4 * 2**30
MAX_YAML_BYTES = 512 * 2**20

_TABLE = re.compile(rb"\s*(NAME(SPACE)?[ \t]+[A-Z]|NAME\r?\n|[a-z]+\.(placement|cluster)\.kubernetes-fleet\.io/\S)")
_KUBECTL_MESSAGE = re.compile(
    rb"\s*(error: |Error from server|No resources found|Unable to connect|The connection to|Warning: |[EW]\d{4} )"
)
_NOT_TEXT = "it is not UTF-8, or UTF-16 with a byte order mark, from start to end"
_JSON = re.compile(rb"\s*[{\[]")


def check_size(name: str, size: int) -> None:
    is_yaml = name.lower().endswith((".yaml", ".yml"))
    limit = MAX_YAML_BYTES if is_yaml else MAX_JSON_BYTES
    if size > limit:
        raise too_large(
            f"the file is larger than {limit // 2**20:,} MiB",
            f"use `reconciler export`, or {'`-o json`' if is_yaml else 'one file for each kind'}",
        )


def as_utf8(data: bytes, errors: str = "strict") -> bytes:
    """The text in UTF-8, or ExportFault. What starts in ASCII is not copied: a large export would triple in memory."""
    try:
        return data if data[:1].isascii() else decode(data, errors).encode()
    except UnicodeError:
        raise unreadable(_NOT_TEXT) from None


def looks_like_output(data: bytes) -> bool:
    head = as_utf8(data[:4096], "ignore")
    return bool(_TABLE.match(head) or re.match(rb'\s*(---\s+|\{\s*")?apiVersion"?:', head))


def read_output(data: bytes) -> Contents:
    """The objects in a file of JSON or YAML. Raises ExportFault."""
    data = as_utf8(data)
    if b"\0" in data[:100]:
        raise unreadable(_NOT_TEXT)
    if _TABLE.match(data):
        raise ExportFault(
            "export-is-table",
            "the export is kubectl's table, printed without `-o json` or `-o yaml`",
            "add `-o json` to the `kubectl get` command",
        )
    if _KUBECTL_MESSAGE.match(data):
        raise unreadable("it starts with a message from kubectl", "mend what kubectl reports, and leave out `2>&1`", 1)
    if data.startswith(b"version https://git-lfs"):
        raise unreadable(
            "it is a Git LFS pointer", "keep the export out of LFS; `reconciler export` writes small files"
        )
    contents = Contents()
    try:
        (_read_json if _JSON.match(data) else _read_yaml)(data, contents)
    except RecursionError:
        raise too_deep() from None
    except UnicodeError:
        raise unreadable(_NOT_TEXT) from None
    check_depth(contents.objects)
    return contents


def _read_yaml(data: bytes, into: Contents) -> None:
    from reconciler.adapters.export.yaml_documents import yaml_documents

    check_size(".yaml", len(data))
    documents = yaml_documents(data.decode())
    if not documents:
        raise ExportFault("export-empty", "the export has an empty file, which is not the same as an empty hub")
    for document in documents:
        read_document(document, into)


def _read_json(data: bytes, into: Contents) -> None:
    """Adds each JSON value in turn, since several outputs may have been appended to one file."""
    view, start = memoryview(data), 0
    while True:
        try:
            return read_document(msgspec.Raw(view[start:]), into)
        except msgspec.DecodeError as error:
            cause, _, place = str(error).rpartition(" (byte ")
            if not cause:
                raise truncated("its JSON stops before the end", line=data.count(b"\n") + 1) from None
            end = start + int(place.rstrip(")")) - 1
            if "trailing characters" not in cause:
                raise unreadable(cause, line=data.count(b"\n", 0, end) + 1) from None
        read_document(msgspec.Raw(view[start:end]), into)
        start = end
