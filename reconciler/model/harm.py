"""Harm that cannot be undone, and how a change says that it means it."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from reconciler.api.meta import Key

TRAILER = "Fleet-Allow"
# On any line, since a squash joins messages, and indents them or makes a list of them.
_TRAILER_LINE = re.compile(rf"[\s*`-]*{TRAILER}\s*:(.*)", re.IGNORECASE)


class Harm(NamedTuple):
    """One irreversible effect. A review compares them with the base's, to tell which the change brings."""

    # A member loses an object; a run is planned without a stage's gate; it is started that way.
    what: Literal["lost", "ungated", "started-ungated"]
    object: Key
    # The cluster, or the stage.
    where: str


class Allowance(NamedTuple):
    """A change's word that it means the harm of one finding code to one object."""

    code: str
    # `NAME`, or `NAMESPACE/NAME`.
    name: str
    # The commit whose message has it. None for `--allow`.
    commit: str | None = None

    def __str__(self) -> str:
        return f"{self.code} {self.name}".strip()

    @property
    def trailer(self) -> str:
        return f"{TRAILER}: {self}"

    @property
    def origin(self) -> str:
        return f"commit {self.commit[:10]}" if self.commit else "--allow"

    @classmethod
    def parse(cls, text: str, commit: str | None = None) -> "Allowance":
        """From `CODE NAME` or `CODE:NAME`. Anything else gives one that matches no finding."""
        words = text.lower().replace(":", " ", 1).split()
        code, *name = [word.strip("`'\".") for word in words] or [""]
        return cls(code, " ".join(name), commit)


def allowances_in(message: str, commit: str) -> Iterator[Allowance]:
    """The trailers of a commit's message."""
    matches = map(_TRAILER_LINE.match, message.splitlines())
    return (Allowance.parse(match[1], commit) for match in matches if match)
