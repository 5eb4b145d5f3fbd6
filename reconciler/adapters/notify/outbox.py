"""Notifications that wait for their commit to land, or for the webhook to answer.

Only one commit can record a transition, so whoever made it is the only one to announce it.
"""

from collections.abc import Iterable
from contextlib import suppress

from reconciler.adapters.git.repository import Repository
from reconciler.adapters.git.state_files import load, save
from reconciler.adapters.notify.webhook import Undelivered, announcement, post
from reconciler.analysis.status import Transition
from reconciler.model.codes import finding
from reconciler.model.findings import Finding

_MOST_WAITING = 100


class Outbox:
    def __init__(self, repository: Repository, url: str | None):
        self._repository, self._url = repository, url
        self._file = repository.state_dir / f"outbox{repository.prefix.replace('/', '-')}.json"
        # Texts by commit, oldest first.
        self._waiting = (load(self._file, dict[str, str]) if url else None) or {}

    def add(self, commit: str, transitions: Iterable[Transition]) -> None:
        """Before the commit lands, so that a pass which dies afterwards loses no notification."""
        if self._url and (text := announcement(transitions, commit)):
            self._waiting = dict([*self._waiting.items(), (commit, text)][-_MOST_WAITING:])
            save(self._file, self._waiting)

    def withdraw(self, commit: str | None) -> None:
        if self._waiting.pop(commit or "", None):
            with suppress(OSError):
                save(self._file, self._waiting)

    def deliver(self, tip: str) -> list[Finding]:
        for commit, text in list(self._waiting.items()):
            if self._url and self._repository.resolve(commit) and self._repository.is_ancestor(commit, tip):
                try:
                    post(self._url, text)
                except Undelivered as error:
                    message = f"a notification was not delivered: {error}"
                    hint = "check the webhook's URL; the next pass in this clone tries again"
                    return [finding("webhook-failed", message, hint)]
            self.withdraw(commit)
        return []
