"""A file's bytes as a series of YAML or JSON documents, split and read as kubectl does it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import yaml

from reconciler.adapters.files.json_reader import NotJson, read_json_values
from reconciler.adapters.files.syntax_faults import explain_syntax, foreign_content, refuse_what_kubectl_does
from reconciler.adapters.files.text import decode
from reconciler.api.yaml.limits import MAX_ALIAS_TEXT, MAX_DOCUMENTS, MAX_FAULTS, MAX_FILE_BYTES, MAX_PIECES, MIB
from reconciler.api.yaml.reader import AliasBudget, Fault, YamlReader
from reconciler.model.codes import finding
from reconciler.model.findings import FieldPath, Finding, Position
from reconciler.model.manifests import Spot

_SEPARATOR = re.compile(r"---(?<![^\n]---)(.*)\n")


class Mark(NamedTuple):
    """Where a value stands, counting from 0: a scalar at itself; a mapping, a list or an empty value at its key."""

    line: int
    column: int
    text: str | None = None


class YamlPlaces(YamlReader):
    """Where each value of a document stands. Only documents with findings pay for this second reading."""

    def __init__(self, text: str):
        super().__init__(text, AliasBudget(MAX_ALIAS_TEXT))
        self._note = self._remember
        # By the id of a mapping or a list, which is kept alive so that its id stays its own.
        self._places: dict[int, tuple[Any, dict[str | int, Mark]]] = {}
        self._start: Mark | None = None
        self._root = self.read()

    def find(self, path: FieldPath) -> Mark:
        """The deepest part of the path that the text has. It has no `text` unless that is the whole path."""
        value, place = self._root, self._start or Mark(0, 0)
        for step in path:
            places = self._places.get(id(value), (None, {}))[1]
            if step not in places:
                return place._replace(text=None)
            value, place = value[step], places[step]
        return place

    def _value(self, event: Any, depth: int) -> Any:
        self._start = self._start or Mark(event.start_mark.line, event.start_mark.column)
        return super()._value(event, depth)

    def _update(self, mapping: dict[str, Any], source: dict[str, Any]) -> None:
        super()._update(mapping, source)
        self._places_in(mapping).update(self._places_in(source))

    def _copy(self, value: Any) -> Any:
        return value

    def _remember(self, container: Any, step: str | int, key_event: Any, event: Any) -> None:
        anchored = self._anchors[event.anchor] if type(event) is yaml.AliasEvent else None
        written = anchored.event if anchored else event
        text = written.value if type(written) is yaml.ScalarEvent else None
        mark = (event if text else key_event).start_mark
        self._places_in(container)[step] = Mark(mark.line, mark.column, text)

    def _places_in(self, container: Any) -> dict[str | int, Mark]:
        return self._places.setdefault(id(container), (container, {}))[1]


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
