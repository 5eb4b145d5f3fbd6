"""`verify` as text and as JSON."""

from itertools import groupby

from reconciler.api.meta import Json
from reconciler.cli.views.console import Page
from reconciler.model.words import count
from reconciler.operations.audit.commit_verifier import Judgement, Outcome
from reconciler.operations.audit.verification import Verification

_MOST_DIFFERENCES = 10
# For one commit, for several, and the colour.
_WORDS = {
    Outcome.FOLLOWS: ("follows", "follow", "green"),
    Outcome.DOES_NOT_FOLLOW: ("does not follow", "do not follow", "red"),
    Outcome.OTHER_VERSION: ("differs under another version", "differ under another version", "yellow"),
    Outcome.CANNOT_BE_REPLAYED: ("cannot be replayed", "cannot be replayed", "yellow"),
}


def print_verification(page: Page, result: Verification) -> None:
    """Commits that simply follow are only counted. Neighbours that follow with the same remarks share an entry."""

    def alike(each: Judgement) -> object:
        return each.notes if each.outcome == Outcome.FOLLOWS else each.commit.id

    for _, group in groupby(result.judgements, alike):
        first, *others = group
        if first.notes or first.outcome != Outcome.FOLLOWS:
            _print_judgement(page, first, others)
    if not result.judgements:
        page.line("There are no status commits to verify.")
        return

    tally = [(outcome, number) for outcome in Outcome if (number := result.count(outcome))]
    summary = ", ".join(f"{number:,} {_WORDS[outcome][number != 1]}" for outcome, number in tally)
    remarked = sum(bool(each.notes) for each in result.judgements if each.outcome == Outcome.FOLLOWS)
    summary += f"; see the remarks on {remarked:,} of those that follow" if remarked else ""
    accepted = sum(each.commit.id in result.accepted for each in result.judgements)
    summary += f"; {accepted:,} accepted with --accept" if accepted else ""
    page.line((f"{count(len(result.judgements), 'status commit')}: {summary}.", "bold"))
    if result.count(Outcome.OTHER_VERSION):
        page.line("Those that differ under another version hold what that version is known to write instead.")
    page.line(("This cannot prove:", "dim"))
    for limit in result.cannot_prove:
        page.line((f"  - {limit}", "dim"))


def _print_judgement(page: Page, judgement: Judgement, others: list[Judgement]) -> None:
    commit, (one, many, colour) = judgement.commit, _WORDS[judgement.outcome]
    if others:
        page.line(f"{commit.id[:12]} to {others[-1].commit.id[:12]} ", (many, colour), f" ({len(others) + 1} commits)")
    else:
        page.line(f"{commit.id[:12]} ", (one, colour), f": {commit.subject}  ", (f"({commit.author})", "dim"))
    for note in judgement.notes:
        page.line(f"  {note}")
    for difference in judgement.differences[:_MOST_DIFFERENCES]:
        page.line(f"  {difference.file or 'commit message'}: {difference.text}")
    if (rest := len(judgement.differences) - _MOST_DIFFERENCES) > 0:
        page.line(f"  and {count(rest, 'more difference')}, which `--output json` lists")
    page.line()


def verification_document(result: Verification) -> Json:
    return {
        "formatVersion": 1,
        "counts": {outcome.value: result.count(outcome) for outcome in Outcome},
        "cutShort": result.cut_short,
        "cannotProve": list(result.cannot_prove),
        "commits": [
            {
                "commit": each.commit.id,
                "subject": each.commit.subject,
                "author": each.commit.author,
                "outcome": each.outcome.value,
                "accepted": each.commit.id in result.accepted,
                "toolVersion": each.tool_version,
                "notes": list(each.notes),
                "differences": [{"file": file or None, "text": text} for file, text in each.differences],
            }
            for each in result.judgements
        ],
    }
