"""Why a build cannot be done."""

from reconciler.adapters.files.outcomes import unreadable
from reconciler.model.findings import Position
from reconciler.model.manifests import Manifests


class BuildFault(Exception):
    """Without a position, it is that of the entry which was being followed. Without a code, the builder's own."""

    def __init__(self, message: str, hint: str, at: Position | None = None, code: str | None = None):
        super().__init__(message)
        self.message, self.hint, self.at, self.code = message, hint, at, code

    def as_manifests(self, code: str, at: Position) -> Manifests:
        return unreadable(self.code or code, self.message, self.hint, self.at or at)


class FetchFailed(BuildFault):
    def __init__(self, message: str):
        hint = "check the address and the version, and that this machine may read it"
        super().__init__(message, hint, code="remote-failed")


class NotAllowed(BuildFault):
    def __init__(self, place: str):
        hint = f'add `remoteSources: ["{place}"]` to reconciler.yaml, and merge that first: the base branch decides'
        super().__init__(f"{place} is remote, and is not among `remoteSources`", hint)
        self.place = place
