"""GitHub's issue comments, and Gitea's, which copy them."""

from collections.abc import Iterator
from urllib.parse import quote

import msgspec

from reconciler.adapters.forges.api import Api, Forbidden, NotFound
from reconciler.adapters.forges.comments import Comment, paged
from reconciler.model.findings import CannotRun


class _User(msgspec.Struct):
    login: str


class _IssueComment(msgspec.Struct):
    id: int
    # Null once the account is deleted.
    user: _User | None = None
    body: str | None = None

    def plain(self) -> Comment:
        return Comment(self.id, self.user.login if self.user else "", self.body or "")


class _Viewer(msgspec.Struct):
    viewer: _User


class _ViewerAnswer(msgspec.Struct):
    data: _Viewer


class GiteaClient:
    def __init__(self, api: Api, repository: str, number: int) -> None:
        self._api = api
        self._issues = f"{api.url}/repos/{quote(repository)}/issues"
        self._comments = f"{self._issues}/{number}/comments"

    def whoami(self) -> str | None:
        try:
            return self._api.call("GET", f"{self._api.url}/user", _User).login
        except (Forbidden, NotFound):
            return None

    def comments(self) -> Iterator[Comment]:
        return (comment.plain() for comment in paged(self._api, f"{self._comments}?per_page=100", _IssueComment))

    def create(self, body: str) -> Comment:
        return self._api.call("POST", self._comments, _IssueComment, {"body": body}).plain()

    def edit(self, comment: Comment, body: str) -> None:
        self._api.send("PATCH", f"{self._issues}/comments/{comment.id}", {"body": body})

    def delete(self, comment: Comment) -> None:
        self._api.send("DELETE", f"{self._issues}/comments/{comment.id}")


class GitHubClient(GiteaClient):
    def whoami(self) -> str | None:
        return super().whoami() or self._app_login()

    def _app_login(self) -> str:
        """The login of a workflow or an app. `/user` refuses its token, while GraphQL tells its name."""
        url = self._api.url.removesuffix("/v3") + "/graphql"
        try:
            login = self._api.call("POST", url, _ViewerAnswer, {"query": "{viewer{login}}"}).data.viewer.login
        except (Forbidden, CannotRun):
            login = "github-actions"
        return login.removesuffix("[bot]") + "[bot]"
