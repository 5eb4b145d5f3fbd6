"""What may be fetched, and what it resolved to."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from threading import Lock
from typing import Any, TypeVar, cast

from reconciler.adapters.appliers.builders.faults import BuildFault, FetchFailed, NotAllowed
from reconciler.adapters.files.places import is_within, place_of
from reconciler.api.secrets.objects import mask_text
from reconciler.model.findings import CannotRun
from reconciler.model.manifests import Resolved

Answer = TypeVar("Answer")
# Gives the version and the content. In a replay it is told which to get.
Getter = Callable[[Resolved | None], tuple[str, bytes]]


class Remotes:
    """Resolves each remote once, so all who share it see the same. A replay gives what was `recorded`."""

    def __init__(self, allowed: Iterable[str] = (), recorded: Iterable[Resolved] | None = None):
        self.allowed = tuple(filter(None, map(place_of, allowed)))
        self._recorded = None if recorded is None else {(each.url, each.wanted): each for each in recorded}
        self._locks: defaultdict[tuple[str, ...], Lock] = defaultdict(Lock)
        self._guard = Lock()
        self._answers: dict[tuple[str, ...], Any] = {}
        self._resolved: set[Resolved] = set()

    @property
    def resolved(self) -> tuple[Resolved, ...]:
        return tuple(sorted(self._resolved))

    def check(self, url: str, shown: str | None = None) -> None:
        """`shown` is the place to suggest, if not the URL itself."""
        place = place_of(url)
        if place is None:
            hint = "write a plain https, http, oci or ssh address, without `..`"
            raise BuildFault("this entry is remote, and its address is of a kind that is never fetched", hint)
        if not is_within(place, self.allowed):
            raise NotAllowed(str(place_of(shown or url) or place))

    def once(self, key: tuple[str, ...], ask: Callable[[], Answer]) -> Answer:
        with self._guard:
            lock = self._locks[key]
        with lock:
            if key not in self._answers:
                self._answers[key] = ask()
            return cast("Answer", self._answers[key])

    def fetch(self, url: str, wanted: str, get: Getter) -> bytes:
        """The content of a remote that was checked."""
        found, content = self.once(("content", url, wanted), lambda: self._resolve(mask_text(url), wanted, get))
        self._resolved.add(found)
        if found.not_allowed:
            raise NotAllowed(found.not_allowed)
        if found.problem:
            raise FetchFailed(f"{found.url} cannot be fetched: {found.problem}")
        return content

    def _resolve(self, url: str, wanted: str, get: Getter) -> tuple[Resolved, bytes]:
        from reconciler.adapters.appliers.builders import cache

        if self._recorded is not None:
            pin = self._recorded.get((url, wanted), Resolved(url, wanted, problem="the record does not name it"))
            return pin, (cache.read(pin.digest) or _again(pin, get)) if pin.digest else b""
        try:
            version, content = get(None)
        except NotAllowed as refusal:
            return Resolved(url, wanted, not_allowed=refusal.place), b""
        except FetchFailed as failure:
            return Resolved(url, wanted, problem=mask_text(failure.message)), b""
        return Resolved(url, wanted, version, cache.keep(content)), content


def _again(pin: Resolved, get: Getter) -> bytes:
    from reconciler.adapters.appliers.builders import cache

    hint = "replay where it can be fetched, or with the cache of the job that recorded it"
    try:
        content = get(pin)[1]
    except BuildFault as fault:
        raise CannotRun(f"{pin.url} cannot be fetched as it was recorded: {mask_text(fault.message)}", hint) from None
    if cache.keep(content) != pin.digest:
        raise CannotRun(f"{pin.url} no longer has the content that was recorded, {pin.digest}", hint)
    return content
