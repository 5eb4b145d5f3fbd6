"""What a remote chart or base resolved to."""

import msgspec


class Resolved(msgspec.Struct, frozen=True, order=True, rename="camel", omit_defaults=True):
    url: str
    # The version, range or git ref that was asked for.
    wanted: str = ""
    # A chart's version, or a commit.
    version: str = ""
    # Of the content: `sha256:…`.
    digest: str = ""
    # In place of these two: why it could not be fetched, or the place that it led to and that is not allowed.
    problem: str = ""
    not_allowed: str = ""
