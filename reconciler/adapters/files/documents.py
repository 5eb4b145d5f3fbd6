"""A file's bytes as a series of YAML or JSON documents, split and read as kubectl does it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

import yaml

from reconciler.adapters.files.json_reader import NotJson, read_json_values
from reconciler.adapters.files.syntax_faults import explain_syntax, foreign_content, refuse_what_kubectl_does
from reconciler.adapters.files.text import decode
from reconciler.adapters.files.yaml_places import YamlPlaces
from reconciler.api.yaml.limits import MAX_DOCUMENTS, MAX_FAULTS, MAX_FILE_BYTES, MAX_PIECES, MIB
from reconciler.api.yaml.reader import AliasBudget, Fault, YamlReader
from reconciler.model.codes import finding
from reconciler.model.findings import FieldPath, Finding, Position
from reconciler.model.manifests import Spot

_SEPARATOR = re.compile(r"---(?<![^\n]---)(.*)\n")


@dataclass
class Document:
    value: Any
    file: str
    source: str = field(repr=False)
    # Where the source starts in the file, counting from 0.
    line: int = 0
    column: int = 0

    def locate(self, path: FieldPath) -> Spot:
        line, column, text = self._places.find(path) if self._places else (0, 0, None)
        return Spot(Position(self.file, self.line + line + 1, column + 1 + (0 if line else self.column)), text)

    @cached_property
    def _places(self) -> YamlPlaces | None:
        try:
            return YamlPlaces(self.source)
        except (Fault, yaml.YAMLError):
            return None  # JSON that is no YAML, such as a key of over 1,024 characters.


@dataclass
class ParsedFile:
    file: str
    documents: list[Document] = field(default_factory=list)
    # Each of these hides a part of the file.
    faults: list[Finding] = field(default_factory=list)
    # What kubectl reads, but hardly as the author meant it.
    remarks: list[Finding] = field(default_factory=list)

    def finding(self, fault: Fault, first_line: int = 0) -> Finding:
        at = Position(self.file, first_line + fault.line + 1, fault.column + 1)
        return finding(fault.code, fault.message, fault.hint, at)


def too_large() -> Fault:
    hint = "split it, or list it under `ignore` if it holds no manifests"
    return Fault("refused-over-limit", f"the file is larger than {MAX_FILE_BYTES // MIB} MiB", hint)


def too_many() -> Fault:
    return Fault("refused-over-limit", f"the file has more than {MAX_DOCUMENTS:,} documents or objects", "split it")


def parse_file(data: bytes, file: str) -> ParsedFile:
    parsed = ParsedFile(file)
    try:
        text = _text_of(data)
        if not (text.lstrip().startswith(("{", "//", "/*")) and _read_json(text, parsed)):
            _read_yaml(text, parsed)
    except Fault as fault:
        parsed.faults.append(parsed.finding(fault))
    return parsed


def _text_of(data: bytes) -> str:
    if len(data) > MAX_FILE_BYTES:
        raise too_large()
    try:
        text = decode(data).replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n")
        raise Fault(
            "refused-encoding", f"this line is not valid {error.encoding.upper()}", "save the file as UTF-8", line
        ) from None
    if fault := foreign_content(text):
        raise fault
    if len(text) > MAX_PIECES and sum(map(text.count, ("\n", ",", "[", "{", "- ", "? "))) > MAX_PIECES:
        hint = "split it, or list it under `ignore` if it holds no manifests"
        raise Fault("refused-over-limit", f"the file has more than {MAX_PIECES:,} lines, commas and brackets", hint)
    return text


def _read_yaml(text: str, parsed: ParsedFile) -> None:
    if text.count("\n---") > MAX_DOCUMENTS:
        raise too_many()
    budget = AliasBudget(len(text))
    # kubectl ends the last line, which shows in a block scalar at the end of the file.
    for line, source in _split(text if text.endswith("\n") else text + "\n"):
        if len(parsed.faults) >= MAX_FAULTS:
            return
        reader = YamlReader(source, budget, line)
        try:
            value = reader.read()
            refuse_what_kubectl_does(source)
        except yaml.YAMLError as error:
            parsed.faults.append(parsed.finding(explain_syntax(error, source, line), line))
        except Fault as fault:
            parsed.faults.append(parsed.finding(fault, line))
            if fault.code == "refused-over-limit":
                return
        else:
            parsed.remarks += (parsed.finding(remark, line) for remark in reader.remarks)
            if value is not None:
                parsed.documents.append(Document(value, parsed.file, source, line))


def _split(text: str) -> Iterator[tuple[int, str]]:
    """Each document's first line and text. kubectl cuts at every `---` before it parses, so no anchor crosses one."""
    start = line = 0
    for separator in _SEPARATOR.finditer(text):
        source = text[start : separator.start()]
        if source:
            yield line, source
        line += source.count("\n")
        if separator[1].strip()[:1] not in ("", "#"):
            message = "kubectl allows only a comment after `---`"
            raise Fault("refused-syntax", message, "start the document on the next line", line, 3)
        start, line = separator.end(), line + 1
    yield line, text[start:]


def _read_json(text: str, parsed: ParsedFile) -> bool:
    """Adds the JSON values. False if the text is YAML that merely starts with `{`."""
    try:
        values = list(islice(read_json_values(text), MAX_DOCUMENTS + 1))
    except NotJson:
        if parsed.file.lower().endswith(".json"):
            raise
        return False
    if len(values) > MAX_DOCUMENTS:
        raise too_many()
    for found in values:
        parsed.documents.append(Document(found.value, parsed.file, found.as_yaml, found.line, found.column))
        parsed.remarks += (parsed.finding(remark, found.line) for remark in found.remarks)
    return True
