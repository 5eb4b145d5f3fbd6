"""Which masked values differ, told by their keys alone."""

from reconciler.api.meta import Json
from reconciler.api.names import ENVELOPE_KINDS, LAST_APPLIED
from reconciler.api.secrets import hidden_values, holds_mask, is_secret


def changed_secret_keys(old: Json, new: Json) -> tuple[str, ...]:
    """Such as "Secret key password changed". A value that is masked already counts as unchanged."""
    was, now = hidden_values(old), hidden_values(new)
    in_secret = is_secret(new.get("kind")) or new.get("kind") in ENVELOPE_KINDS
    found = []
    for path in sorted(was.keys() | now.keys(), key=str):
        if path not in was or path not in now:
            what = "added" if path in now else "removed"
        elif was[path] != now[path] and not holds_mask([was[path], now[path]]):
            what = "changed"
        else:
            continue
        if in_secret and "metadata" not in path[:-1]:
            name = "/".join(str(part) for part in (*(part for part in path[:-1] if part != "data"), path[-1]))
            found.append(f"Secret key {name} {what}")
        # A copy of the object would say the same again, and a diff shows what comes and goes.
        elif not in_secret and what == "changed" and path[-1] != LAST_APPLIED:
            found.append(f"masked value {'/'.join(map(str, path))} changed")
    return tuple(found)
