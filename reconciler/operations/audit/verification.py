"""Examines every status commit of a range."""

from collections.abc import Collection
from dataclasses import dataclass

from reconciler.adapters.git.log import cut_points
from reconciler.adapters.status.layout import PROVENANCE
from reconciler.model.findings import CannotRun
from reconciler.model.words import count
from reconciler.operations.audit.commit_verifier import Examination, Judgement, Outcome
from reconciler.operations.audit.releases import releases_in_use
from reconciler.operations.audit.status_commits import status_commits
from reconciler.operations.audit.trail import UNSHALLOW, Trail

LIMITS = (
    "that an export is what the hub held: whoever can commit can also commit a false export, and a status to match",
    "that no commit was taken out by rewriting the branch, nor who made a commit: protect the branch and sign commits",
)


@dataclass(frozen=True)
class Verification:
    judgements: tuple[Judgement, ...]
    # The commits that the user has checked by other means.
    accepted: frozenset[str]
    cut_short: bool
    # False if there was no record to look at.
    found_record: bool

    def count(self, outcome: Outcome) -> int:
        return sum(each.outcome == outcome for each in self.judgements)

    def unaccepted(self, *outcomes: Outcome) -> list[Judgement]:
        return [each for each in self.judgements if each.outcome in outcomes and each.commit.id not in self.accepted]

    @property
    def cannot_prove(self) -> tuple[str, ...]:
        return (f"anything before the cut of this shallow clone: {UNSHALLOW}",) * self.cut_short + LIMITS

    @property
    def shortfall(self) -> CannotRun | None:
        """Why not all that was asked for was replayed."""
        if self.cut_short:
            return CannotRun("this clone is shallow, so nothing at or before its cut was replayed", UNSHALLOW)
        if not self.found_record:
            return CannotRun(
                "there are no status commits to verify",
                "if they are on a branch, fetch it, and name it in RANGE or with --status-branch; "
                "`reconciler reconcile` makes the first",
            )
        if left := self.unaccepted(Outcome.CANNOT_BE_REPLAYED):
            return CannotRun(
                f"{count(len(left), 'status commit')} could not be replayed",
                "see the remarks. If it never can be, as after a squash, read it and add "
                f"--accept {left[0].commit.id[:12]}",
            )
        return None


def verify(trail: Trail, revisions: str | None, hub_version: str | None, accept: Collection[str]) -> Verification:
    repository = trail.repository
    ranges = (revisions,) if revisions else trail.tips
    commits = [commit for each in ranges for commit in status_commits(trail, each)]
    # The record may have begun beside the manifests.
    cuts = cut_points(repository, *ranges, *["HEAD"] * (not revisions))
    releases = releases_in_use(trail, commits[-1].id) if commits else {}
    examinations = (Examination(trail, commit, releases.get(commit.id), hub_version) for commit in commits)
    judgements = tuple(filter(None, (each.judge(at_cut=each.commit.id in cuts) for each in examinations)))
    accepted = frozenset(filter(None, map(repository.resolve, accept)))
    return Verification(judgements, accepted, bool(cuts), bool(judgements) or _holds_record(trail, revisions))


def _holds_record(trail: Trail, revisions: str | None) -> bool:
    """Whether a range ends where there is a record, as that of a pull request which leaves it alone."""
    repository = trail.repository
    newest = revisions and repository.text("rev-list", "-1", "--end-of-options", revisions, "--")
    return bool(newest and f"{trail.folder}/{PROVENANCE}" in repository.tree(newest).blobs)
