"""The `remoteSources` setting: which URLs lie at or below a place."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

_PORTS = {"https": 443, "http": 80, "oci": 443, "ssh": 22}
_SCP = re.compile(r"([a-z][a-z0-9-]*@[^/:]+)[:/]", re.IGNORECASE)
_PLAIN = re.compile(r"[!-\[\]-~]+")


class RemotePlace(NamedTuple):
    scheme: str
    host: str
    port: int
    path: tuple[str, ...]

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == _PORTS[self.scheme] else f":{self.port}"
        return "/".join((f"{self.scheme}://{host}{port}", *self.path))


def place_of(url: str) -> RemotePlace | None:
    """None for what is no URL, and for one that a server or a client could read in another way than we do."""
    if scp := _SCP.match(url):
        url = f"ssh://{scp[1]}/{url[scp.end() :]}"
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return None
    path = unquote(parts.path)
    steps = tuple(step for step in path.split("/") if step)
    is_plain = _PLAIN.fullmatch(url) and re.fullmatch(r"[a-z0-9:][a-z0-9.:_-]*", host) and parts.netloc.count("@") < 2
    is_devious = re.search(r'[%\\"`\x00-\x1f]', path) or any(
        step.split(";")[0].strip() in (".", "..") for step in steps
    )
    if parts.scheme not in _PORTS or not is_plain or is_devious or "#" in url or parts.netloc.startswith("-"):
        return None
    return RemotePlace(parts.scheme, host, port or _PORTS[parts.scheme], steps)


def is_within(place: RemotePlace, allowed: Iterable[RemotePlace]) -> bool:
    def steps(path: tuple[str, ...]) -> list[str]:
        return [step.removesuffix(".git") for step in path]

    return any(place[:3] == top[:3] and steps(place.path[: len(top.path)]) == steps(top.path) for top in allowed)
