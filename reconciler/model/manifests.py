"""Desired state: objects as written in git, and as the hub would store them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import msgspec

from reconciler.api.meta import FleetObject, Json, Key, key_of
from reconciler.api.scopes import Scopes
from reconciler.api.secrets.substitutions import has_credential_variable
from reconciler.model.findings import FieldPath, Finding, Position

# Stands for what a chart renders differently each time. It is valid in a name, in a label and as base64.
VARIES = "randomeachrender"


class Spot(NamedTuple):
    at: Position
    # A scalar as it was typed (`1.10`, not 1.1), if the whole path exists.
    text: str | None = None


def is_unknown(value: object) -> bool:
    """Whether a value has a variable that was not filled in, is encrypted, or differs in each render."""
    return isinstance(value, str) and ("${" in value or value.startswith("ENC[") or VARIES in value)


class IgnoredField(NamedTuple):
    """A field whose change, or a change to some part of it, makes the owner do nothing."""

    path: FieldPath
    # It keeps its value also when the owner applies another change.
    is_kept: bool


@dataclass(frozen=True)
class Owner:
    """The Flux or Argo CD object that applies a manifest, and how it treats it."""

    key: Key
    # It deletes the object when that leaves its source.
    prunes: bool
    # Deleting the owner deletes the object.
    cascades: bool
    # The object opts out of pruning, whatever the owner comes to say.
    exempt: bool = False
    server_side: bool = False
    # It deletes the object and makes it anew when an immutable field changes.
    replaces: bool = False
    # It creates the object and never updates it.
    creates_only: bool = False
    # False while it is suspended.
    is_active: bool = True
    # What holds it back while it is not active. It continues a sentence that starts with its name.
    idle_because: str = "is suspended, and prunes only once it resumes"
    # It applies a change only when someone tells it to.
    is_manual: bool = False
    # False for a Namespace that it makes for its objects, and does not count among them.
    tracks: bool = True
    ignored: tuple[IgnoredField, ...] = ()


@dataclass(frozen=True)
class Manifest:
    """One object, with `apiVersion` and `kind` as text. Nothing else about the body is promised."""

    body: Json
    file: str
    # Finds the deepest part of a path that the source has. Called only for findings, so it may be slow.
    locate: Callable[[FieldPath], Spot] = field(compare=False, repr=False)
    # None for what the entry folder holds itself, which the settings say how to apply.
    owner: Owner | None = None
    # It has values for which `is_unknown` holds, and which the applier fills in from outside git.
    has_unknowns: bool = False

    @property
    def owner_key(self) -> Key | None:
        return self.owner.key if self.owner else None

    @property
    def is_literal(self) -> bool:
        """Whether its applier is known to send every value as it stands here."""
        return self.owner is not None and not self.has_unknowns

    @property
    def is_applied_server_side(self) -> bool:
        return self.owner is not None and self.owner.server_side

    def at(self, *path: str | int) -> Position:
        return self.locate(path).at

    @property
    def written_key(self) -> Key:
        """The identity as typed, before the namespace is defaulted. The metadata must be well formed."""
        return key_of(self.body)


class Withheld(NamedTuple):
    """An object that git has and that its owner does not apply."""

    key: Key
    manifest: Manifest
    # A clause, such as "Kustomization/flux-system/shop is suspended".
    reason: str


class SourceState(StrEnum):
    READ = "read"
    # It is in this repository, and does not build or is not understood.
    FAILED = "failed"
    # It is somewhere else, or nothing is known to apply it.
    UNREAD = "unread"
    # A review left it out, since the change cannot reach it.
    NOT_BUILT = "not-built"


@dataclass(frozen=True)
class Source:
    """What one applier object applies. Without an owner, a part of the entry folder that could not be read."""

    owner: Owner | None
    state: SourceState
    # The files that it reads and the folders that it lists. The root folder is the empty string.
    paths: frozenset[str] = frozenset()
    # Folders that it may read. They count for the files that no other source accounts for.
    maybe: frozenset[str] = frozenset()
    # The applier object and those that it refers to, with None for any that git lacks.
    objects: Mapping[Key, Json | None] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    withheld: tuple[Withheld, ...] = ()
    # What the applier installs it as. When that changes, the applier deletes all of it first.
    instance: str = ""
    # Set if an edit of its files is installed only along with a new version.
    chart_version: str | None = None
    # If it is not built, the words in its files.
    words: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Manifests:
    documents: tuple[Manifest, ...] = ()
    findings: tuple[Finding, ...] = ()
    # Files that may hold objects which we could not read. Nothing of their source counts as deleted.
    unreadable: tuple[str, ...] = ()
    # Files that are no manifests, each with the reason.
    skipped: tuple[tuple[str, str], ...] = ()
    sources: tuple[Source, ...] = ()
    # The repositories that were taken for this one, as `host/path#branch`.
    followed: tuple[str, ...] = ()

    @cached_property
    def by_owner(self) -> dict[Key, Source]:
        return {source.owner.key: source for source in self.sources if source.owner}

    @property
    def paths(self) -> frozenset[str]:
        """The files that hold the objects, and the files and folders that the sources read."""
        return frozenset(each.file for each in self.documents).union(*(source.paths for source in self.sources))

    @property
    def unbuilt(self) -> set[Key]:
        return {key for key, source in self.by_owner.items() if source.state is SourceState.NOT_BUILT}

    @property
    def incomplete(self) -> frozenset[Key | None]:
        """The owners whose source in this repository was not read in full. None stands for the entry folder."""
        failed = {key: source for key, source in self.by_owner.items() if source.state is SourceState.FAILED}
        theirs = {found.at.file for source in failed.values() for found in source.findings if found.at}
        return frozenset([*failed, *([] if theirs.issuperset(self.unreadable) else [None])])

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

    @property
    def changed(self) -> bool:
        """Whether applying the manifest creates or edits the object."""
        return self.stored is not self.previous


@dataclass(frozen=True)
class Admission:
    """The manifests sorted by what the hub does with them, under their keys as stored."""

    fleet: dict[Key, Admitted]
    # Everything that a placement could select: other API groups, and envelopes.
    workloads: dict[Key, Manifest]
    refused: dict[Key, Manifest]
    scopes: Scopes
    findings: tuple[Finding, ...]
    # The owners with an unreadable file or a document without a usable identity, so that an absence proves nothing.
    incomplete: frozenset[Key | None]
    # All that was offered, hooks without a name included.
    documents: tuple[Manifest, ...] = ()
    # Of the objects that git had and the manifests lack: those that stay on the hub, and those that may still be git's.
    abandoned: frozenset[Key] = frozenset()
    unjudged: frozenset[Key] = frozenset()
    # The kinds of workloads for which there is no schema.
    unchecked_kinds: tuple[str, ...] = ()

    @property
    def complete(self) -> bool:
        return not self.incomplete

    def manifest(self, key: Key) -> Manifest | None:
        admitted = self.fleet.get(key)
        return admitted.manifest if admitted else self.workloads.get(key) or self.refused.get(key)

    def at(self, key: Key, *path: str | int) -> Position | None:
        manifest = self.manifest(key)
        return manifest.at(*path) if manifest else None


class Resolved(msgspec.Struct, frozen=True, order=True, rename="camel", omit_defaults=True):
    url: str
    # The version, range or git ref that was asked for.
    wanted: str = ""
    # A chart's version, or a commit.
    version: str = ""
    # Of the content: `sha256:…`.
    digest: str = ""
    # In place of these two: why it could not be fetched, or the place that it led to and that is not allowed.
    problem: str = ""
    not_allowed: str = ""
