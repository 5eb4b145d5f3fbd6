"""YAML that kubectl, PyYAML and YAML 1.2 readers all read back as the same values."""

import re
from typing import Any

import yaml

# Wider than any one dialect: every spelling of a boolean, a null, a number, a time or a date.
_RETYPED = re.compile(
    r"""y|n|yes|no|on|off|true|false|null|~|=|<<|[-+]?\.(inf|nan)
    | [-+.0-9][-+._:0-9]*(e[-+_0-9]+)?
    | [-+]?_*0_*[xob][-+_0-9a-f]+
    | [0-9]{4}-[0-9]{1,2}-[0-9]{1,2}[t\s].*""",
    re.IGNORECASE | re.VERBOSE,
)
# Line breaks to some readers and not to others; only double quotes escape them.
_ODD_BREAKS = re.compile("[\r\x85\u2028\u2029]")


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(_dumper: _Dumper, value: str) -> yaml.ScalarNode:
    # libyaml cannot write half of a surrogate pair, which a file name that is not UTF-8 has.
    text = str(value) if value.isascii() else value.encode(errors="backslashreplace").decode()
    style = '"' if _RETYPED.fullmatch(text) or _ODD_BREAKS.search(text) else "|" if "\n" in text else None
    return yaml.ScalarNode("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _text)
_Dumper.add_multi_representer(str, _text)


def dump_yaml(value: Any) -> str:
    """Block style in the value's own key order, without aliases or folded lines."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
