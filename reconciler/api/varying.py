"""The word that stands for what a chart renders differently each time."""

from typing import Any

# It is valid in a name, in a label and as base64, so no check trips over it.
VARIES = "randomeachrender"


def could_render_as(wanted: Any, held: Any) -> bool:
    """Whether a text with that word stands for another text."""
    if not (isinstance(wanted, str) and VARIES in wanted and isinstance(held, str)):
        return False
    first, *pieces, last = wanted.split(VARIES)
    start, end = len(first), len(held) - len(last)
    if start > end or not (held.startswith(first) and held.endswith(last)):
        return False
    for piece in pieces:
        if (found := held.find(piece, start, end)) < 0:
            return False
        start = found + len(piece)
    return True
