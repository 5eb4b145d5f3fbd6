"""Where each value of a document stands. Only documents with findings pay for this second reading."""

from typing import Any, NamedTuple

from yaml import AliasEvent, ScalarEvent

from reconciler.api.yaml.limits import MAX_ALIAS_TEXT
from reconciler.api.yaml.reader import AliasBudget, YamlReader
from reconciler.model.findings import FieldPath


class Mark(NamedTuple):
    """Where a value stands, counting from 0: a scalar at itself; a mapping, a list or an empty value at its key."""

    line: int
    column: int
    text: str | None = None


class YamlPlaces(YamlReader):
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
        anchored = self._anchors[event.anchor] if type(event) is AliasEvent else None
        written = anchored.event if anchored else event
        text = written.value if type(written) is ScalarEvent else None
        mark = (event if text else key_event).start_mark
        self._places_in(container)[step] = Mark(mark.line, mark.column, text)

    def _places_in(self, container: Any) -> dict[str | int, Mark]:
        return self._places.setdefault(id(container), (container, {}))[1]
