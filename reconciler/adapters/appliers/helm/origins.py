"""Leads from a rendered field back to the value that supplies it, else to its template."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from reconciler.adapters.appliers.builders.reach import Files
from reconciler.adapters.appliers.builders.values import nodes, shared_start, value_at
from reconciler.adapters.appliers.helm.archives import all_files
from reconciler.adapters.appliers.helm.charts import Chart
from reconciler.adapters.files.documents import parse_file
from reconciler.adapters.files.text import decode
from reconciler.api.meta import Json
from reconciler.model.findings import FieldPath, Position
from reconciler.model.manifests import Spot

# A shorter text could equal a field by chance.
_TELLING_LENGTH = 4


class Layer(NamedTuple):
    """Values from one place."""

    values: Any
    locate: Callable[[FieldPath], Spot]


def layers_in(data: bytes, file: str) -> list[Layer]:
    return [Layer(document.value, document.locate) for document in parse_file(data, file).documents]


class ChartOrigins:
    def __init__(self, chart: Chart, layers: Callable[[], Sequence[Layer]], at: Position):
        """`layers` gives the values over the chart's own, later ones winning. `at` is the line that names the chart."""
        self._chart, self._layers, self._at = chart, layers, at

    def template_named(self, source: str) -> str | None:
        """The chart's file for a path as helm writes it: with the names of charts in place of their folders."""
        path = source.partition("/")[2]
        if path in self._files:
            return path
        if not (inner := re.fullmatch(r"(?:charts/[^/]+/)+(.*)", path)):
            return None
        alike = [file for file in self._files if file.startswith("charts/") and file.endswith(f"/{inner[1]}")]
        return alike[0] if len(alike) == 1 else None

    def template_for(self, body: Json) -> str | None:
        """Where helm's own word is lost: the template of that kind that has most of the object's keys."""
        keys = {f"{path[-1]}:" for path, _ in nodes(body) if path}
        texts = {file: self._text(file) for file in self._files if "templates/" in file}
        fitting = [file for file, text in texts.items() if _kind_line(body).search(text)]
        return max(fitting, key=lambda file: sum(key in texts[file] for key in keys), default=None)

    def file_of(self, template: str | None) -> str:
        return self._chart.places.get(template or "/", self._at.file)

    def locate(self, body: Json, template: str | None, path: FieldPath) -> Spot:
        known = dict(nodes(body))
        whole, path = path, next(path[:length] for length in range(len(path), -1, -1) if path[:length] in known)
        lines = self._text(template).split("\n") if template else []
        number, is_exact = _line_of(lines, body, path)
        line = lines[number] if is_exact else ""
        # A line without an action is the template's own.
        is_own = "{{" not in line if is_exact else any(each.strip() == f"- {known[path]}" for each in lines)
        if path and not is_own and (spot := self._supplier(path, known[path], line)):
            return spot if path == whole else Spot(spot.at)
        return Spot(self.place_in(template, number + 1))

    def place_in(self, template: str | None, line: int) -> Position:
        return Position(self.file_of(template), line) if template in self._chart.places else self._at

    def place_of_value(self, steps: list[str]) -> Position | None:
        key = tuple(int(step) if step.isdecimal() else step for step in steps)
        return self._values[key][2](key).at if key in self._values else None

    def _supplier(self, path: FieldPath, value: Any, line: str) -> Spot | None:
        def evidence(key: FieldPath, given: Any) -> tuple[bool, int, bool]:
            is_equal = given == value or (_is_scalar(given) and _is_scalar(value) and _typed(given) == _typed(value))
            is_part = isinstance(value, str) and _is_scalar(given) and _typed(given) != "" and _typed(given) in value
            is_named = "".join(f".{step}" for step in key[-2:]) in line or f" .{key[-1]} " in line
            return (
                is_named and (is_equal or is_part),
                shared_start(key[::-1], path[::-1]) if is_equal else 0,
                (is_equal or (is_part and path[-1] in key)) and len(str(given)) >= _TELLING_LENGTH and not line,
            )

        ranked = [(evidence(key, given), order, key) for key, (order, given, _) in self._values.items() if key]
        best = max((each for each in ranked if any(each[0])), key=lambda each: each[:2], default=None)
        if best is None:
            return None
        _, given, locate = self._values[best[2]]
        spot = locate(best[2])
        return spot if given == value else Spot(spot.at)

    @cached_property
    def _files(self) -> Files:
        return dict(all_files(self._chart.files))

    @cached_property
    def _values(self) -> dict[FieldPath, tuple[int, Any, Callable[[FieldPath], Spot]]]:
        """The last word on each path."""
        found = ((key, value, layer) for layer in (*self._own(), *self._layers()) for key, value in nodes(layer.values))
        return {key: (order, value, layer.locate) for order, (key, value, layer) in enumerate(found)}

    def _own(self) -> Iterator[Layer]:
        files = sorted((file for file in self._chart.places if f"/{file}".endswith("/values.yaml")), key=len)
        for file in reversed(files):
            yield from layers_in(self._files.get(file, b""), self._chart.places[file])

    def _text(self, file: str) -> str:
        return decode(self._files[file], "replace")


def _kind_line(body: Json) -> re.Pattern[str]:
    return re.compile(rf"""^kind: *["']?{re.escape(body["kind"])}\b""", re.MULTILINE)


def _line_of(lines: list[str], body: Json, path: FieldPath) -> tuple[int, bool]:
    """The line with the deepest key of the path that a template has, and whether that is the last key."""
    number = next((number for number, line in enumerate(lines) if _kind_line(body).match(line)), 0)
    number = next((above + 1 for above in range(number - 1, -1, -1) if lines[above].startswith("---")), 0)
    depth, skip, first = -1, 0, 0
    for length, step in enumerate(path, 1):
        if isinstance(step, int):
            # Items may be left out or repeated, so a name that is written out says more than the index.
            start = f"- name: {value_at(body, (*path[:length], 'name'))}"
            first = next((below for below in range(number, len(lines)) if lines[below].strip() == start), 0)
            skip = 0 if first else step
            continue
        found = [key for key in _keys_below(lines, number, depth, step) if key[0] >= first]
        if not found:
            return number, False
        (number, depth), skip = found[min(skip, len(found) - 1)], 0
    return number, bool(lines) and bool(path) and isinstance(path[-1], str)


def _keys_below(lines: list[str], start: int, depth: int, key: str) -> Iterator[tuple[int, int]]:
    """Line and indentation wherever the key is a child of the key at `start`, which is indented by `depth`."""
    child_depth = None
    for number in range(start + (depth >= 0), len(lines)):
        if written := re.match(r"""([ -]*+)["']?([\w./-]+)["']?:""", lines[number]):
            if len(written[1]) <= depth:
                return
            child_depth = len(written[1]) if child_depth is None else child_depth
            if (written[2], len(written[1])) == (key, child_depth):
                yield number, child_depth


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float)


def _typed(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
