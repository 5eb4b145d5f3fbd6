"""Desired state: objects as written in git, and as the hub would store them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from reconciler.api.meta import FleetObject, Json, Key, key_of
from reconciler.api.scopes import Scopes
from reconciler.api.secrets.substitutions import has_credential_variable
from reconciler.model.findings import FieldPath, Finding, Position


class Spot(NamedTuple):
    at: Position
    # A scalar as it was typed (`1.10`, not 1.1), if the whole path exists.
    text: str | None = None


@dataclass(frozen=True)
class Manifest:
    """One object, with `apiVersion` and `kind` as text. Nothing else about the body is promised."""

    body: Json
    file: str
    # Finds the deepest part of a path that the source has. Called only for findings, so it may be slow.
    locate: Callable[[FieldPath], Spot] = field(compare=False, repr=False)

    def at(self, *path: str | int) -> Position:
        return self.locate(path).at

    @property
    def written_key(self) -> Key:
        """The identity as typed, before the namespace is defaulted. The metadata must be well formed."""
        return key_of(self.body)


@dataclass(frozen=True)
class Manifests:
    documents: tuple[Manifest, ...] = ()
    findings: tuple[Finding, ...] = ()
    # Files that may hold objects which we could not read. While there are any, nothing counts as deleted.
    unreadable: tuple[str, ...] = ()
    # Files that are no manifests, each with the reason.
    skipped: tuple[tuple[str, str], ...] = ()

    @cached_property
    def credential_templates(self) -> dict[Key, Json]:
        """The bodies with a variable such as `${DB_PASSWORD}`, for which the hub has a credential."""
        bodies = [manifest.body for manifest in self.documents]
        found = filter(has_credential_variable, bodies) if has_credential_variable(bodies) else ()
        return {key_of(body): body for body in found if _is_named(body.get("metadata"))}


def _is_named(metadata: object) -> bool:
    return isinstance(metadata, dict) and all(isinstance(metadata.get(f, ""), str) for f in ("name", "namespace"))


@dataclass(frozen=True)
class Admitted:
    manifest: Manifest
    # After `kubectl apply`: merged into `previous`, defaulted, with its status, and its generation raised by a
    # change of spec. It is `previous` itself if nothing changes.
    stored: FleetObject
    previous: FleetObject | None


@dataclass(frozen=True)
class Admission:
    """The manifests sorted by what the hub does with them, under their keys as stored."""

    fleet: dict[Key, Admitted]
    # Everything that a placement could select: other API groups, and envelopes.
    workloads: dict[Key, Manifest]
    refused: dict[Key, Manifest]
    scopes: Scopes
    findings: tuple[Finding, ...]
    # False if a file was unreadable or a document had no usable identity, so that an absence proves nothing.
    complete: bool

    def manifest(self, key: Key) -> Manifest | None:
        admitted = self.fleet.get(key)
        return admitted.manifest if admitted else self.workloads.get(key) or self.refused.get(key)

    def at(self, key: Key, *path: str | int) -> Position | None:
        manifest = self.manifest(key)
        return manifest.at(*path) if manifest else None
