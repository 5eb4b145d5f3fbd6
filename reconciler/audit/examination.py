"""Judges whether one status commit follows from its inputs and from the status before it.

Whatever a commit says of itself could be forged. A claim may therefore excuse it from blame, but never lets it pass
unremarked.
"""

from dataclasses import dataclass
from enum import StrEnum

import msgspec

from reconciler import __version__
from reconciler.api.versions import known_tag
from reconciler.audit.facts import Difference, compare, differences, overview_differences
from reconciler.audit.log import changes, pathspec
from reconciler.audit.replay import Replay
from reconciler.audit.status_commits import StatusCommit
from reconciler.audit.trail import Trail
from reconciler.model.findings import CannotRun
from reconciler.record.documents import Provenance, Status
from reconciler.status_files import trailers
from reconciler.status_files.codec import Damaged
from reconciler.status_files.digests import status_digest
from reconciler.status_files.layout import OVERVIEW, PROVENANCE, is_ours
from reconciler.status_files.reading import parse_provenance, parse_status, read_files
from reconciler.status_files.writing import overview


class Outcome(StrEnum):
    FOLLOWS = "follows"
    DOES_NOT_FOLLOW = "does-not-follow"
    OTHER_VERSION = "differs-under-another-version"
    CANNOT_BE_REPLAYED = "cannot-be-replayed"


@dataclass(frozen=True)
class Judgement:
    commit: StatusCommit
    outcome: Outcome
    differences: tuple[Difference, ...]
    # Why it has this outcome, and the claims that had to be taken on trust.
    notes: tuple[str, ...]
    tool_version: str | None


_Ruling = tuple[Outcome, list[Difference]]


class Examination:
    def __init__(self, trail: Trail, commit: StatusCommit):
        self.trail, self.commit, self.repository, self.folder = trail, commit, trail.repository, trail.folder
        self.tree = self.repository.tree(commit.id)
        self.notes: list[str] = []
        self.version: str | None = None

    def judge(self, *, at_cut: bool) -> Judgement | None:
        ruling: _Ruling | None
        try:
            ruling = self._excuse("a shallow clone has cut off its parent") if at_cut else self._rule()
        except CannotRun as error:
            ruling = self._excuse(str(error))
        return ruling and Judgement(self.commit, ruling[0], tuple(ruling[1]), tuple(self.notes), self.version)

    def _rule(self) -> _Ruling | None:
        before = self._files(self.commit.parent)
        try:
            files = self._files(self.commit.id)
            if not self.commit.trailers and {*files, *before} <= {OVERVIEW}:
                return None
            if PROVENANCE not in files:
                return self._blame(PROVENANCE, "the file is missing, so this status was not made by reconciler")
            if not self.commit.changes_status:
                return Outcome.DOES_NOT_FOLLOW, [Difference("", "it has reconciler's trailers, but records no status")]
            if files[PROVENANCE] == before.get(PROVENANCE):
                return self._edit(files)
            provenance, status = self._provenance(files), parse_status(files, self.folder)
        except Damaged as error:
            return Outcome.DOES_NOT_FOLLOW, [Difference(error.at.file if error.at else "", error.message)]
        self.version = provenance.tool_version
        if forged := trailers.contradiction(self.commit.trailers, provenance):
            return self._blame(PROVENANCE, forged)
        in_sequence = provenance.follows == status_digest(before)
        earlier = self._provenance_if_readable(before)
        if not in_sequence and earlier and earlier.follows == provenance.follows:
            return self._edit(files)
        if not in_sequence and (older := self._first_recorded_in()):
            return self._blame(
                PROVENANCE, f"it goes back to the status of commit {older[:12]}, and drops what came since"
            )

        self._remark_on_older_source(provenance, earlier)
        outcome, found = self._replay(provenance, status, in_sequence)
        if outcome != Outcome.DOES_NOT_FOLLOW and (
            edited := overview_differences(files, {OVERVIEW: overview(status)}, self.folder)
        ):
            outcome, found = Outcome.DOES_NOT_FOLLOW, edited
        if provenance.tool_version != __version__:
            self.notes.append(f"it claims to be made by version {provenance.tool_version}; this is {__version__}")
            outcome = Outcome.OTHER_VERSION if outcome == Outcome.DOES_NOT_FOLLOW else outcome
        return outcome, found

    def _edit(self, files: dict[str, bytes]) -> _Ruling:
        """No pass made this commit, under any version. It may only reword or restore what the last pass wrote."""
        where = pathspec(self.repository, f"{self.folder}/{PROVENANCE}")
        origin = self.repository.text("rev-list", "-1", self.commit.parent or self.commit.id, "--", where)
        written = self._files(origin)
        self.notes.append(f"no pass of reconciler made it: it edits the status of commit {origin[:12]}")
        try:
            found = differences(parse_status(files, self.folder), parse_status(written, self.folder), self.folder)
            claims = [msgspec.to_builtins(self._provenance(side)) for side in (files, written)]
        except CannotRun as error:
            return Outcome.DOES_NOT_FOLLOW, [Difference(error.at.file if error.at else "", error.message)]
        found += (Difference(f"{self.folder}/{PROVENANCE}", text) for text in compare(claims[0], claims[1]))
        found += overview_differences(files, written, self.folder)
        if self.commit.trailers:
            found.append(Difference("", "it has reconciler's trailers, but is an edit"))
        if not found:
            self.notes.append("it restores that status" if files == written else "it changes wording only")
        return Outcome.DOES_NOT_FOLLOW if found else Outcome.FOLLOWS, found

    def _replay(self, provenance: Provenance, status: Status, in_sequence: bool) -> _Ruling:
        version = provenance.settings.hub_version
        if version and not known_tag(version):
            return self._blame(PROVENANCE, f"settings.hubVersion is {version}, which is no version of KubeFleet")
        replay = self._find_inputs(provenance)
        if not isinstance(replay, Replay):
            return replay
        if version != replay.committed_settings.hub_version:
            committed = replay.committed_settings.hub_version or "none"
            self.notes.append(
                f"it claims the hub version {version or 'none'}, where the settings in git say {committed}"
            )

        export = self._export(self.commit.id)
        other_export = export != provenance.export_digest
        if other_export and self.commit.trailers and in_sequence and export != self._export(self.commit.parent):
            return self._blame(PROVENANCE, "exportDigest is not that of the export which this commit brings")

        expected, found = replay.after(self.repository.tree(self.commit.parent) if self.commit.parent else None)
        found = differences(status, expected, self.folder) + ([] if other_export else found)
        if other_export:
            self.notes.append("the export in this commit is not the one that it claims to be made from")
        if not found:
            if status != expected:
                self.notes.append("its wording is not what this version writes")
            return Outcome.FOLLOWS, []
        if other_export:
            return Outcome.CANNOT_BE_REPLAYED, found
        if in_sequence:
            return Outcome.DOES_NOT_FOLLOW, found
        # A pass changes nothing in a status that fits its inputs, whatever came before.
        expected, wrong = replay.after(self.tree)
        if wrong := wrong + differences(status, expected, self.folder):
            return Outcome.DOES_NOT_FOLLOW, wrong
        self.notes.append(
            "it claims to follow another status than its parent's, as after a squash or a move to a status branch; "
            "it fits its own inputs, but what it carries over from the missing commits cannot be checked"
        )
        return Outcome.CANNOT_BE_REPLAYED, found

    def _find_inputs(self, provenance: Provenance) -> Replay | _Ruling:
        """Beside the manifests, the commit's own tree. On a status branch, or after a rebase, the commit it names."""
        named = provenance.source_commit or self.commit.trailers.get(trailers.SOURCE)
        source = self.repository.resolve(named) if named else None
        if not (provenance.status_branch or self.trail.config.status_branch):
            own = Replay(self.trail, self.tree, self.commit.id, provenance)
            if not own.wrong_inputs():
                return own
            self.notes.append("the manifests or settings in this commit are not those that it claims to be made from")
        if source is None:
            return self._excuse(f"its source commit {named} is not in this clone" if named else "it names no source")
        replay = Replay(self.trail, self.tree, source, provenance)
        if wrong := replay.wrong_inputs():
            return Outcome.DOES_NOT_FOLLOW, wrong
        if not self.repository.is_ancestor(source, self.repository.resolve("HEAD") or source):
            self.notes.append(f"its source commit {source[:12]} is not in the history of HEAD")
        return replay

    def _first_recorded_in(self) -> str:
        """The earlier commit that had this very provenance, if any."""
        if self.commit.parent is None:
            return ""
        path = f"{self.folder}/{PROVENANCE}"
        found = changes(self.repository, self.commit.parent, [pathspec(self.repository, path)])
        blob = self.tree.blobs.get(path)
        return next((change.commit.id for change in found if blob and change.blob == blob.id), "")

    def _remark_on_older_source(self, provenance: Provenance, earlier: Provenance | None) -> None:
        """Planning from yesterday's manifests would hide what today's break."""
        was, now = earlier.source_commit if earlier else None, provenance.source_commit
        if was and now and earlier and earlier.manifests_digest != provenance.manifests_digest:
            commits = self.repository.resolve(now), self.repository.resolve(was)
            if commits[0] and commits[1] and self.repository.is_ancestor(commits[0], commits[1]):
                self.notes.append(f"its source commit {now[:12]} is older than that of the status before it")

    def _provenance_if_readable(self, files: dict[str, bytes]) -> Provenance | None:
        try:
            return parse_provenance(files, self.folder)
        except CannotRun:
            return None

    def _provenance(self, files: dict[str, bytes]) -> Provenance:
        provenance = parse_provenance(files, self.folder)
        if provenance is None:
            raise Damaged(f"{self.folder}/{PROVENANCE}", "it is missing")
        return provenance

    def _files(self, commit: str | None) -> dict[str, bytes]:
        if commit is None:
            return {}
        tree = self.tree if commit == self.commit.id else self.repository.tree(commit)
        return {path: data for path, data in read_files(tree, self.folder).items() if is_ours(path)}

    def _export(self, commit: str | None) -> str:
        path = f"{commit}:{self.repository.prefix}{self.trail.config.paths.hub}"
        return (commit and self.repository.ask("rev-parse", "--verify", "--quiet", path)) or ""

    def _blame(self, path: str, text: str) -> _Ruling:
        return Outcome.DOES_NOT_FOLLOW, [Difference(f"{self.folder}/{path}", text)]

    def _excuse(self, reason: str) -> _Ruling:
        self.notes.append(reason)
        return Outcome.CANNOT_BE_REPLAYED, []
