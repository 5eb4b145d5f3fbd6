"""Argo CD's four kinds of file pattern. All rest on fnmatch, whose time does not explode on any pattern."""

import re
from fnmatch import fnmatchcase
from functools import cache

_INNERMOST_BRACES = re.compile(r"\{([^{}]*)\}")
MAX_ALTERNATIVES = 1000


class TooManyAlternatives(ValueError):
    pass


def matches_filter(pattern: str, path: str) -> bool:
    """A directory's `include` and `exclude`: `*` crosses folders, and `{a,b}` is either."""
    return any(fnmatchcase(path, _unescaped(alternative)) for alternative in _alternatives(pattern))


def matches_folder(pattern: str, path: str) -> bool:
    """A git generator's `directories`, as Go's path.Match: `*` and `**` stay within one folder."""
    patterns, names = pattern.split("/"), path.split("/")
    return len(patterns) == len(names) and all(map(_matches_name, patterns, names))


def matches_pathspec(pattern: str, path: str) -> bool:
    """A git generator's `files`, as `git ls-files`: `*` crosses folders, and a folder stands for all in it."""
    return _matches_name(pattern, path) or path.startswith(pattern + "/") or pattern == "."


def matches_values(pattern: str, path: str) -> bool:
    """Helm's `valueFiles`: `*` stays within one folder, and `**` is any number of folders."""
    names = path.split("/")
    for alternative in _alternatives(pattern):
        # How many of the names the pattern so far can have matched.
        ends = {0}
        for part in alternative.split("/"):
            if part == "**":
                ends = set(range(min(ends, default=len(names) + 1), len(names) + 1))
            else:
                ends = {end + 1 for end in ends if end < len(names) and _matches_name(part, names[end])}
        if len(names) in ends:
            return True
    return False


def fixed_folder(pattern: str) -> str:
    """The longest path that every match starts with. A template's `{{` ends it too."""
    fixed = re.split(r"[*?\[{\\]", pattern, maxsplit=1)[0]
    return fixed if fixed == pattern else fixed.rpartition("/")[0]


def _matches_name(pattern: str, name: str) -> bool:
    return fnmatchcase(name, _unescaped(pattern.replace("[^", "[!")))


def _unescaped(pattern: str) -> str:
    return re.sub(r"\\(.)", lambda escaped: f"[{escaped[1]}]" if escaped[1] in "*?[" else escaped[1], pattern)


@cache
def _alternatives(pattern: str) -> frozenset[str]:
    done, pending = set[str](), [pattern]
    for _ in range(MAX_ALTERNATIVES):
        if braces := _INNERMOST_BRACES.search(text := pending.pop()):
            pending += (text[: braces.start()] + choice + text[braces.end() :] for choice in braces[1].split(","))
        else:
            done.add(text)
        if not pending:
            return frozenset(done)
    raise TooManyAlternatives(f"a file pattern has more than {MAX_ALTERNATIVES:,} alternatives")
