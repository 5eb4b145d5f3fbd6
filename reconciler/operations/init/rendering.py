"""The shipped templates. Their delimiters are `<< >>` and `<% %>`, since workflows are full of `${{ }}`."""

import json
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

_JINJA = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    variable_start_string="<<",
    variable_end_string=">>",
    block_start_string="<%",
    block_end_string="%>",
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_JINJA.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False)


def render(name: str, **values: object) -> bytes:
    return _JINJA.get_template(f"{name}.j2").render(values).encode()
