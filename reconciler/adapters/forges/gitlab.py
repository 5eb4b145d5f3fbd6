"""GitLab's merge request notes."""

from collections.abc import Iterator
from urllib.parse import quote

import msgspec

from reconciler.adapters.forges.api import Api, Forbidden
from reconciler.adapters.forges.comments import Comment, paged


class _User(msgspec.Struct):
    id: int


class _Note(msgspec.Struct):
    id: int
    author: _User
    body: str = ""
    system: bool = False

    def plain(self) -> Comment:
        return Comment(self.id, str(self.author.id), self.body)


class GitLabClient:
    def __init__(self, api: Api, project: str, number: int) -> None:
        self._api = api
        self._notes = f"{api.url}/projects/{quote(project, safe='')}/merge_requests/{number}/notes"

    def whoami(self) -> str | None:
        try:
            return str(self._api.call("GET", f"{self._api.url}/user", _User).id)
        except Forbidden:
            return None

    def comments(self) -> Iterator[Comment]:
        # Oldest first, so that a note added meanwhile shifts no page.
        notes = paged(self._api, f"{self._notes}?per_page=100&order_by=created_at&sort=asc", _Note)
        return (note.plain() for note in notes if not note.system)

    def create(self, body: str) -> Comment:
        return self._api.call("POST", self._notes, _Note, {"body": body}).plain()

    def edit(self, comment: Comment, body: str) -> None:
        self._api.send("PUT", f"{self._notes}/{comment.id}", {"body": body})

    def delete(self, comment: Comment) -> None:
        self._api.send("DELETE", f"{self._notes}/{comment.id}")
