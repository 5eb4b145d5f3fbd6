"""The members' API servers, which judge an object after overrides, and against the version that they have."""

from functools import cache, cached_property

from reconciler.api.kubernetes_versions import UNCHECKED
from reconciler.api.meta import Json, Key, Ref
from reconciler.model.findings import Position
from reconciler.model.manifests import Manifest, Spot
from reconciler.model.members import Carried
from reconciler.planner.admission.field_errors import FieldError
from reconciler.planner.apiserver import server_for
from reconciler.planner.apiserver.server import ApiServer
from reconciler.planner.apiserver.updates import has_fixed_fields, validate_update
from reconciler.planner.members.today import defaulted
from reconciler.planner.overrides.envelopes import entries_by_name, is_envelope
from reconciler.planner.overrides.targets import identify
from reconciler.planner.projection.projection import Projection

_NOWHERE = Spot(Position(""))


class MemberServers:
    """Each distinct object is checked once."""

    def __init__(self, projection: Projection):
        self._projection = projection
        self.is_checking = projection.settings.kubernetes_version != UNCHECKED
        self._errors: dict[tuple[bool, str], list[FieldError]] = {}
        self._sources = cache(self._before_overrides)

    @cached_property
    def _server(self) -> ApiServer:
        return server_for(self._projection.admission, self._projection.settings)

    def errors_by_overrides(self, manifest: Carried) -> list[FieldError]:
        """Without those that the object has as it is written."""
        source = self._sources(manifest.work.placement).get(manifest.key, manifest.body)
        if source is manifest.body or not (errors := self._validate(manifest)):
            return []
        written = {(error.code, error.path) for error in self._validate(manifest._replace(body=source))}
        return [error for error in errors if (error.code, error.path) not in written]

    def refuses(self, manifest: Carried) -> bool:
        """The hub has accepted all but envelopes' entries. Only server-side apply minds an unknown field."""
        errors = self._validate(manifest) if manifest.work.envelope else self.errors_by_overrides(manifest)
        is_strict = self._is_server_side(manifest.work.placement)
        return any(error.refuses and (is_strict or error.code != "refused-unknown-field") for error in errors)

    def update_errors(self, key: Key, old: Json, new: Json) -> list[FieldError]:
        if not (self.is_checking and key.name and has_fixed_fields(key)) or old == new:
            return []
        return list(validate_update(key, old, new, self._projection.rules, is_stored=True))

    def _is_server_side(self, ref: Ref) -> bool:
        placement = self._projection.hub.placements.get(ref)
        return placement is not None and defaulted(placement.apply_strategy).type == "ServerSideApply"

    def _before_overrides(self, ref: Ref) -> dict[Key, Json]:
        found: dict[Key, Json] = {}
        for resource in self._projection.contents[ref].resources:
            wraps = is_envelope(resource, identify(resource), self._projection.rules)
            found |= {
                identify(body).key: body for body in (entries_by_name(resource).values() if wraps else [resource])
            }
        return found

    def _validate(self, manifest: Carried) -> list[FieldError]:
        if not self.is_checking:
            return []
        server_side = self._is_server_side(manifest.work.placement)
        if (text := (server_side, repr(manifest.body))) not in self._errors:
            whole = Manifest(manifest.body, "", lambda _path: _NOWHERE)
            self._errors[text] = self._server.validate_whole(whole, manifest.key, server_side=server_side)
        return self._errors[text]
