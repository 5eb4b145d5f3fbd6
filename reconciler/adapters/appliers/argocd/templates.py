"""Fills a generator's parameters into every text of a value."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from reconciler.adapters.appliers.argocd.go_templates import evaluate, look_up
from reconciler.adapters.appliers.specs import Locate
from reconciler.api.meta import Json
from reconciler.model.findings import FieldPath

_TAG = re.compile(r"\{\{((?:[^}]|\}(?!\}))*+)\}\}")


@dataclass(frozen=True)
class Templates:
    is_go: bool
    # A parameter that is missing is an error.
    is_strict: bool = False

    def render(self, value: Any, sets: Sequence[Json], locate: Locate) -> list[Any]:
        """The value once for each set of parameters. Raises NotBuilt."""
        paths: dict[str, FieldPath] = {}
        _mapped(value, (), lambda text, path: paths.setdefault(text, path))
        quick = look_up if self.is_go else _fast_template
        # Without parameters, Argo CD leaves a template as it is.
        results = [{text: quick(text, parameters) if parameters else text for text in paths} for parameters in sets]
        if open_results := [
            (result, parameters) for result, parameters in zip(results, sets, strict=True) if None in result.values()
        ]:
            texts = {text: locate(paths[text]).at for text in paths if any(r[text] is None for r, _ in open_results)}
            evaluated = evaluate(texts, [parameters for _, parameters in open_results], strict=self.is_strict)
            for (result, _), more in zip(open_results, evaluated, strict=True):
                result.update(more)
        return [_filled(value, result) for result in results]


def _fast_template(text: str, parameters: Json) -> str:
    """A tag that names no text stays as it is."""
    return _TAG.sub(lambda tag: value if isinstance(value := parameters.get(tag[1].strip()), str) else tag[0], text)


def _filled(value: Any, results: dict[str, str | None]) -> Any:
    return _mapped(value, (), lambda text, _: results[text])


def _mapped(value: Any, path: FieldPath, change: Callable[[str, FieldPath], Any]) -> Any:
    """With each key and each text that holds a template changed."""
    if isinstance(value, dict):
        return {_mapped(k, (*path, k), change): _mapped(field, (*path, k), change) for k, field in value.items()}
    if isinstance(value, list):
        return [_mapped(item, (*path, index), change) for index, item in enumerate(value)]
    return change(value, path) if isinstance(value, str) and "{{" in value else value
