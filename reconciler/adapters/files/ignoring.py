"""The `ignore` setting."""

import re
from collections.abc import Callable, Sequence

MAX_DOUBLE_STARS = 4
# In pathspec's expression: a `*`, and what stands between it and the next `*` of the same name.
_STAR_BEFORE_STAR = re.compile(r"\[\^/\]\*((?:\[\^/\]|[^/])*?)(?=\[\^/\]\*)")


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Whether a path matches patterns written as in .gitignore. Raises ValueError for one that is none."""
    if not patterns:
        return lambda _path: False
    from pathspec import GitIgnoreSpec

    if any(pattern.split("/").count("**") > MAX_DOUBLE_STARS for pattern in patterns):
        raise ValueError(f"a pattern has `**` more than {MAX_DOUBLE_STARS} times")
    spec = GitIgnoreSpec.from_lines(patterns, backend="simple")
    for pattern in spec.patterns:
        if pattern.regex:
            # The first place where that text fits is as good as any. Trying them all takes exponential time.
            pattern.regex = re.compile(_STAR_BEFORE_STAR.sub(r"(?>[^/]*?\1)", pattern.regex.pattern))
    return spec.match_file
