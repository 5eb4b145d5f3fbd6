"""A builder's error message without the credentials of its input, which it quotes in forms of its own."""

import json
import re
from collections.abc import Iterable, Iterator

from reconciler.adapters.files.documents import parse_file
from reconciler.adapters.files.text import decode
from reconciler.api.secrets.comparing import hidden_parts, hidden_values
from reconciler.api.secrets.marks import MASK
from reconciler.api.secrets.objects import mask_text

_LONGEST = 600
_SHORTEST_QUOTED = 4
_NOISE = ("# Warning", "Use --debug", "WARNING:", "level=WARN", "level=INFO")
# Go's YAML reader quotes the start of a value so.
_CUT_SHORT = re.compile(r"`[^`\n]*\.\.\.`")


def masked_complaint(complaint: str, inputs: Iterable[bytes], also: Iterable[str] = ()) -> str:
    """In one line. `also` are texts to hide that do not look like credentials."""
    credentials = {value for data in inputs for value in _credentials(data)}
    words = {word for value in credentials for word in re.findall(r"\w+", value)}
    forms = {form for value in (*credentials, *also) for form in (*value.splitlines(), json.dumps(value)[1:-1])}
    text = "\n".join(line for line in complaint.splitlines() if not line.startswith(_NOISE))
    for hidden in sorted((forms | words) - {"masked"}, key=lambda hidden: (-len(hidden), hidden)):
        if len(hidden.strip()) >= _SHORTEST_QUOTED and hidden not in MASK:
            text = text.replace(hidden, MASK)
    text = " ".join(mask_text(_CUT_SHORT.sub(MASK, text) if forms else text).split())
    text = re.sub(r"^error: ", "", text, flags=re.IGNORECASE)
    return text if len(text) <= _LONGEST else "…" + text[-_LONGEST:]


def _credentials(data: bytes) -> Iterator[str]:
    parsed = parse_file(data, "")
    for document in parsed.documents:
        for value in hidden_values({"content": document.value}).values():
            yield from map(str, value if isinstance(value, tuple) else (value,))
    text = decode(data, "replace")
    if MASK in (masked := mask_text(text)) and (parts := hidden_parts(text, masked)) != (text,):
        yield from parts
