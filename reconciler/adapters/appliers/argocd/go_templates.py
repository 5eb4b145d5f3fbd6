"""Go templates with Sprig, as an ApplicationSet has them. helm has the same engine, and evaluates them."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.appliers.helm.release import Release
from reconciler.adapters.appliers.helm.rendering import template
from reconciler.adapters.appliers.specs import NotBuilt, not_understood
from reconciler.adapters.files.tree import MemoryTree
from reconciler.api.meta import Json
from reconciler.model.findings import Position

NO_VALUE = "<no value>"
_STRING = r"""(?:"(?:[^"\\]|\\.)*+"|`[^`]*+`|'(?:[^'\\]|\\.)*+')"""
_ACTION = re.compile(rf"\{{\{{(?!-?\s*/\*)(?:{_STRING}|[^}}\"`'])*+\}}\}}")
_WORD = re.compile(rf"{_STRING}|(?<![\w.)$])(?:(?P<root>\$\w*)?(?P<fields>(?:\.[^\W\d]\w*)+)|(?P<name>[^\W\d]\w*))")
_LOOKUP = re.compile(r"\{\{\s*(?:((?:\.[A-Za-z_]\w*)+)|index\s+((?:\.[A-Za-z_]\w*)+)\s+(0|[1-9]\d{0,3}))\s*\}\}")
# Those that helm lacks or has differently, and those whose result differs from run to run.
_NOT_EVALUATED = re.compile(
    r"slugify|include|tpl|lookup|required|define|template|block|\w+Toml|toYamlPretty|mustToYaml|fromJsonArray"
    r"|now|ago|rand\w+|uuidv4|shuffle|gen\w+|bcrypt|htpasswd|encryptAES|getHostByName"
)
_NORMALIZE = (
    '{{ define "normalize" }}{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}'
)
# Results leave as JSON, which hides `<no value>` from helm: it would take that out.
_MAIN = """\
{{- $results := list }}
{{- range $parameters := (.Files.Get "input.json" | fromJson).sets }}
{{- range $number := until COUNT }}
{{- $results = append $results (include (printf "field %d" $number) $parameters) }}
{{- end }}
{{- end }}
{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "results"}, "results": {{ toJson $results }}}
"""


def look_up(text: str, parameters: Json) -> str | None:
    """The result of a template that only names parameters which are text, and so needs no helm. Else None."""
    parts = _LOOKUP.split(text)
    if any("{{" in literal or (literal.endswith("{")) for literal in parts[::4]):
        return None
    result = parts[0]
    for fields, indexed, index, literal in zip(parts[1::4], parts[2::4], parts[3::4], parts[4::4], strict=True):
        value: Any = parameters
        for name in (fields or indexed).split(".")[1:]:
            value = value.get(name) if isinstance(value, dict) else None
        if indexed:
            value = value[int(index)] if isinstance(value, list) and int(index) < len(value) else None
        if not isinstance(value, str):
            return None
        result += value + literal
    return result


def evaluate(texts: dict[str, Position], sets: Sequence[Json], *, strict: bool) -> list[dict[str, str]]:
    """For each set of parameters, the result of each text. `strict` is missingkey=error."""
    files = {
        "Chart.yaml": '{"apiVersion": "v2", "name": "applicationset", "version": "1.0.0"}',
        "input.json": json.dumps({"sets": list(sets)}),
        "templates/_normalize.tpl": _NORMALIZE,
        "templates/results.yaml": _MAIN.replace("COUNT", str(len(texts))),
    }
    for number, (text, at) in enumerate(texts.items()):
        files[f"templates/_field{number}.tpl"] = (
            f'{{{{ define "field {number}" }}}}{_for_helm(text, at, strict)}{{{{ end }}}}'
        )
    tree = MemoryTree({f"chart/{file}": text.encode() for file, text in files.items()})
    places = list(texts.values())
    built = template(tree, Remotes(()), Release("chart", "applicationset", "default", places[0])).manifests
    if built.unreadable:
        fault = built.findings[0]
        if fault.code != "helm-failed":
            raise NotBuilt(built)
        field = re.search(r"_field(\d+)\.tpl", f"{fault.message} {fault.at}")
        cause = fault.message.rpartition(": ")[2].strip()
        hint = "check the template with `argocd appset generate`"
        raise not_understood(f"the template fails ({cause})", places[int(field[1]) if field else 0], hint)
    results: Iterator[str] = iter(built.documents[0].body["results"])
    return [{text: next(results) for text in texts} for _ in sets]


def _for_helm(text: str, at: Position, strict: bool) -> str:
    def word(found: re.Match[str]) -> str:
        if found["name"] and _NOT_EVALUATED.fullmatch(found["name"]):
            raise not_understood(f"the template uses {found['name']}, which is not evaluated", at)
        if found["name"] == "normalize":
            return 'include "normalize"'
        if not (strict and found["fields"]):
            return found[0]
        # helm has no missingkey=error, so each step is checked first. `and` gives its last argument.
        root, names = found["root"] or "", found["fields"].split(".")[1:]
        maps = (root + "".join(f".{name}" for name in names[:length]) or "." for length in range(len(names)))
        checks = (
            f'(or (hasKey {m} "{name}") (fail "no parameter {name}"))' for m, name in zip(maps, names, strict=True)
        )
        return f"(and {' '.join(checks)} {found[0]})"

    return _ACTION.sub(lambda action: _WORD.sub(word, action[0]), text)
