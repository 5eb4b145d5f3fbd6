"""Kubernetes quantities (`500m`, `1.5Gi`, `1e3`), read as apimachinery reads them."""

import decimal
import math
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from reconciler.api.scalars import parse_integer

_QUANTITY = re.compile(r"([+-]?)([0-9]*)(?:\.([0-9]*))?(?:([KMGTPE])i|[eE]([+-]?[0-9]+)|([numkMGTPE]?))")
_POWERS_OF_TEN = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_NANO = -9
_LARGEST_BINARY = 2**63 - 1
_EXACT = decimal.Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)
_SUFFIXES = {power: suffix for suffix, power in _POWERS_OF_TEN.items()}
# Go takes these for normal already, and keeps their text.
_KEPT = re.compile(r"[1-9]\d*\.(\d{3})+(?<!000)[kMGTPE]?")


@dataclass(frozen=True)
class Quantity:
    text: str
    # What comparisons use.
    exact: Decimal
    # What scores use: Go's integer digits times a power of ten, which is not always the nearest float.
    approximate: float


@lru_cache(maxsize=1 << 16)
def parse_quantity(text: str) -> Quantity | None:
    """None if Kubernetes refuses the text. It takes more than its grammar says: `+`, `.` and `Ki` are all zero."""
    match = _QUANTITY.fullmatch(text) if text else None
    if match is None:
        return None
    sign, whole, fraction, binary, written_exponent, suffix = match.groups(default="")
    exponent = parse_integer(written_exponent) if written_exponent else _POWERS_OF_TEN[suffix]
    if exponent is None:
        return None
    # Go keeps the exponent in 32 bits and lets it wrap.
    scale = (exponent + 2**31) % 2**32 - 2**31 - len(fraction)
    bits = 10 * ("KMGTPE".index(binary) + 1) if binary else 0
    width = len(whole.lstrip("0") or "0") + len(fraction)
    digits = _EXACT.multiply(Decimal(f"{sign}0{whole}{fraction}"), 2**bits)

    fits_in_64_bits = not fraction and width + bits * 3 // 10 <= 14 if binary else width <= 18
    if fits_in_64_bits and scale >= _NANO:
        return _quantity(text, digits, scale)
    if not (whole or fraction):
        return None
    if binary and digits.scaleb(scale, _EXACT).copy_abs() > _LARGEST_BINARY:
        return _quantity(text, Decimal(_LARGEST_BINARY).copy_sign(digits), 0)
    # Anything finer than a nano is rounded away from zero.
    return _quantity(text, digits.scaleb(scale - _NANO, _EXACT).to_integral_value(decimal.ROUND_UP, _EXACT), _NANO)


def _quantity(text: str, digits: Decimal, scale: int) -> Quantity:
    return Quantity(text, digits.scaleb(scale, _EXACT), float(digits) * _power_of_ten(scale))


def _power_of_ten(exponent: int) -> float:
    """Go's `math.Pow10`, which combines two table entries."""
    if exponent < 0:
        return 1 / float(f"1e{-exponent}")
    return float(f"1e{exponent // 32 * 32}") * float(f"1e{exponent % 32}") if exponent <= 308 else math.inf


def normal_form(value: Any) -> Any:
    """The quantity as the API server writes it back: `500m` for 0.5. What is none, or is too large, stays as it is."""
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
        power = next(exponent for exponent in range(6, -1, -1) if whole % 1024**exponent == 0)
        return f"{whole // 1024**power}{('', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei')[power]}"
    exponent = next(suffix for suffix in reversed(_SUFFIXES) if nanos % 10 ** (suffix + 9) == 0)
    has_exponent = isinstance(value, str) and exponent and re.search(r"[eE][+-]?\d", text)
    return f"{nanos // 10 ** (exponent + 9)}{f'e{exponent}' if has_exponent else _SUFFIXES[exponent]}"
