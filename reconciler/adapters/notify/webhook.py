"""Messages for a Slack-compatible incoming webhook. Its URL is a credential, so no error quotes it."""

import html
from collections.abc import Iterable
from datetime import datetime, timedelta

from reconciler.analysis.status import Transition
from reconciler.model.escaping import printable

_HEADINGS = {
    "will-abort": "Will abort",
    "will-not-initialize": "Will not initialize",
    "failed": "Failed",
    "initialization-failed": "Failed",
    "stuck": "Stuck",
    "approval-requested": "Waiting for approval",
    "succeeded": "Finished",
}
_ENDS = ("failed", "initialization-failed", "succeeded")
_MOST_LINES, _LONGEST_LINE = 100, 300


class Undelivered(Exception):
    pass


def without_history(transitions: Iterable[Transition], now: datetime) -> list[Transition]:
    """The first status of a hub records every run that ever finished there, which is no news."""
    return [each for each in transitions if not (each.event in _ENDS and each.at and now - each.at > timedelta(days=1))]


def announcement(transitions: Iterable[Transition], commit: str) -> str:
    """One message for a commit, gravest first. Empty if nothing in it needs a person."""
    news = [each for each in transitions if each.current and each.event in _HEADINGS]
    if not news:
        return ""
    news.sort(key=lambda each: list(_HEADINGS).index(each.event))
    lines = [f"{_HEADINGS[each.event]}: {_inert(str(each))}" for each in news[:_MOST_LINES]]
    rest = [f"and {len(news) - len(lines):,} more"] * (len(news) > len(lines))
    return "\n".join([*lines, *rest, f"Status commit {commit[:12]}"])


def _inert(text: str) -> str:
    """As a code span, in which neither Slack nor its imitators see mentions, links or markup."""
    return "`" + html.escape(printable(text)[:_LONGEST_LINE].replace("`", "'"), quote=False) + "`"


def post(url: str, text: str) -> None:
    import httpx

    try:
        response = httpx.post(url, json={"text": text}, timeout=10)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Undelivered(f"the webhook could not be reached ({type(error).__name__})") from None
    if not response.is_success:
        raise Undelivered(f"the webhook answered {response.status_code}")
