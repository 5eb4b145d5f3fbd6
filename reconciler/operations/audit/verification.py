"""Examines every status commit of a range."""

from dataclasses import dataclass

from reconciler.operations.audit.examination import Examination, Judgement, Outcome
from reconciler.operations.audit.log import cut_points
from reconciler.operations.audit.status_commits import status_commits
from reconciler.operations.audit.trail import UNSHALLOW, Trail

LIMITS = (
    "that an export is what the hub held: whoever can commit can also commit a false export, and a status to match",
    "that no commit was taken out by rewriting the branch, nor who made a commit: protect the branch and sign commits",
)


@dataclass(frozen=True)
class Verification:
    judgements: tuple[Judgement, ...]
    cut_short: bool
    cannot_prove: tuple[str, ...]

    def count(self, outcome: Outcome) -> int:
        return sum(each.outcome == outcome for each in self.judgements)


def verify(trail: Trail, revisions: str | None) -> Verification:
    ranges = (revisions,) if revisions else trail.tips
    commits = [commit for each in ranges for commit in status_commits(trail, each)]
    cuts = cut_points(trail.repository, *ranges)
    judgements = (Examination(trail, commit).judge(at_cut=commit.id in cuts) for commit in commits)
    hidden = (f"anything before the cut of this shallow clone: {UNSHALLOW}",) if cuts else ()
    return Verification(tuple(filter(None, judgements)), bool(cuts), (*hidden, *LIMITS))
