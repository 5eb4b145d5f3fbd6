"""Keeping one comment current, whatever the forge."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple, Protocol

import httpx

from reconciler.adapters.forges.api import Api, NotFound, Unanswered
from reconciler.model.escaping import code
from reconciler.model.findings import CannotRun

# 100,000 comments; GitHub stops a pull request at 2,500.
MOST_PAGES = 1000


class Comment(NamedTuple):
    # Ascending with age. On Azure DevOps, the thread's.
    id: int
    author: str
    body: str


class CommentClient(Protocol):
    """The comments on one pull request."""

    def whoami(self) -> str | None:
        """The token's user, as in `Comment.author`. None if the token may not ask."""

    def comments(self) -> Iterator[Comment]: ...

    def create(self, body: str) -> Comment: ...

    def edit(self, comment: Comment, body: str) -> None: ...

    def delete(self, comment: Comment) -> None: ...


CommentAction = Literal["created", "updated", "unchanged"]


def marker(name: str) -> str:
    return f"<!-- kubefleet-reconciler: {name} -->"


def default_name(folder: str) -> str:
    """The name of a folder's comment. No `--comment-id` has a colon, so none collides with a folder's name."""
    return f"plan:{hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]}" if folder else "plan"


def marked(render: Callable[[int], str], name: str, limit: int, folder: str = "") -> str:
    """The whole body, within the limit. `render` is told how many bytes it may use, so any way of counting fits."""
    ending = f"\n\n{marker(name)}"
    label = f"For the hub in {code(folder[-100:])}.\n\n" if folder else ""
    text = render(limit - len(ending) - len(label.encode()) - bool(label)).rstrip()
    if label and text.startswith("#"):
        # The verdict stays first, since notifications show little more.
        heading, _, rest = text.partition("\n")
        return f"{heading}\n{label}{rest}".rstrip() + ending
    return label + text + ending


def keep_current(client: CommentClient, name: str, body: str) -> CommentAction:
    """Leaves exactly one comment of this name, with this body."""
    try:
        return _keep_current(client, name, body)
    except (Unanswered, NotFound):
        # The comment may have been made after all, or deleted since we listed it: look again.
        return _keep_current(client, name, body)


def _keep_current(client: CommentClient, name: str, body: str) -> CommentAction:
    action: CommentAction = "unchanged"
    ours = _ours(client, name, client.whoami())
    if not ours:
        created = client.create(body)
        # Another job may have made one at the same moment, and only now is the author certain.
        ours = _ours(client, name, created.author) or [created]
        action = "created"
    oldest, *extra = ours
    if oldest.body.replace("\r\n", "\n").strip() != body.strip():
        client.edit(oldest, body)
        action = "updated"
    for comment in extra:
        with suppress(NotFound):
            client.delete(comment)
    return action


def _ours(client: CommentClient, name: str, author: str | None) -> list[Comment]:
    """Our comments, oldest first. The marker must be the last line: a reply that quotes one has it too."""
    ending = "\n" + marker(name)
    return sorted({c for c in client.comments() if c.author == author and c.body.rstrip().endswith(ending)})


def paged(api: Api, url: str, shape: Any) -> Iterator[Any]:
    """The items of a list that pages by `Link`, each with an `id`. Gitea gives the whole list for every page."""
    seen: set[int] = set()
    page = httpx.URL(url)
    for _ in range(MOST_PAGES):
        response = api.send("GET", str(page))
        new = [item for item in api.decode(response, list[shape]) if item.id not in seen]
        yield from new
        seen.update(item.id for item in new)
        if not new or "next" not in response.links:
            return
        # Only the query: behind a proxy the link names another host, and the token must not follow it.
        page = page.copy_with(query=httpx.URL(response.links["next"]["url"]).query)
    raise CannotRun(f"the list of comments has more than {MOST_PAGES:,} pages")
