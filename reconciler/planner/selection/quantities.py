"""Quantities as the API server writes them back: 0.5 becomes `500m`, and `1024Mi` becomes `1Gi`."""

import re
from typing import Any

from reconciler.api.quantities import parse_quantity

_SUFFIXES = dict(zip(range(-9, 19, 3), ("n", "u", "m", "", *"kMGTPE"), strict=True))
# Go takes these for normal already, and keeps their text.
_KEPT = re.compile(r"[1-9]\d*\.(\d{3})+(?<!000)[kMGTPE]?")


def normal_form(value: Any) -> Any:
    """What is no quantity, or is too large for a suffix, stays as it is."""
    text = str(value)
    quantity = parse_quantity(text)
    if quantity is None or quantity.exact.adjusted() > 20:
        return value
    if _KEPT.fullmatch(text):
        return text
    nanos = int(quantity.exact.scaleb(9))
    if not nanos:
        return "0"
    whole, fraction = divmod(nanos, 10**9)
    if text.endswith("i") and not fraction and abs(whole) >= 1024:
        power = next(each for each in range(6, -1, -1) if whole % 1024**each == 0)
        return f"{whole // 1024**power}{('', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei')[power]}"
    exponent = next(each for each in reversed(_SUFFIXES) if nanos % 10 ** (each + 9) == 0)
    has_exponent = isinstance(value, str) and exponent and re.search(r"[eE][+-]?\d", text)
    return f"{nanos // 10 ** (exponent + 9)}{f'e{exponent}' if has_exponent else _SUFFIXES[exponent]}"
