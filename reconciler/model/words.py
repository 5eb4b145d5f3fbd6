"""Small pieces of English that messages share."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def join_truncated(items: Sequence[object], most: int = 8, separator: str = ", ") -> str:
    rest = len(items) - most
    return separator.join(map(str, items[:most])) + (f" and {rest:,} more" if rest > 0 else "")


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The choice that a mistyped word most likely stands for."""
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(word[:100].lower(), by_lower_case, 1, cutoff)
    return by_lower_case[matches[0]] if matches else None


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
