"""The commits that a branch adds to its base."""

from typing import NamedTuple

from reconciler.adapters.git.repository import Repository


class ChangeLog(NamedTuple):
    # By commit, newest first.
    messages: dict[str, str]
    # False if a shallow clone ends among them.
    complete: bool


def change_log(repository: Repository, base: str, head: str) -> ChangeLog:
    """The messages of the commits that `head` has and `base` has not."""
    span = f"{base}..{head}"
    log = repository.run("log", "-z", "--no-show-signature", "--encoding=UTF-8", "--format=%H%n%B", span, "--")
    entries = (entry.partition("\n") for entry in log.decode(errors="replace").split("\0")[:-1])
    messages = {commit: message for commit, _, message in entries}
    cuts = (repository.common_dir / "shallow").read_text().split() if repository.is_shallow else []
    if messages.keys().isdisjoint(cuts):
        return ChangeLog(messages, complete=True)
    # The base's own past may be among them, unrecognised. What builds on the base, or is merged into that, is not.
    certain = set(repository.text("rev-list", "--ancestry-path", "--parents", span, "--").split())
    return ChangeLog({commit: text for commit, text in messages.items() if commit in certain}, complete=False)
