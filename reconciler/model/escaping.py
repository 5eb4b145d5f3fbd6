"""Users' text stays text, wherever it is shown."""

import re
from collections.abc import Iterable
from functools import lru_cache

# Control characters, line separators, lone surrogates, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Forges find mentions, references, links and emoji after they have undone backslashes and entities, but not in code.
_LIVE_WORD = re.compile(
    r"[@#!~%&$^<>`\\]|:(?!\d\d:)[\w+-]+:|://|www\.|\[\[|\[\w+:|\bGH-\d|\b(?:mailto|xmpp):|^/", re.IGNORECASE
)
_MARKUP = re.compile(r"[*_\[\]|{}]|^[-+=:]|(?<=\d)[.)]$")
_PERCENTAGE = re.compile(r"\d+%[.,;]?")


def printable(text: str) -> str:
    """One line that cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def markdown(text: object) -> str:
    """Inline Markdown that reads as the text does, in a paragraph, a list or a table cell."""
    return _markdown(str(text))


# Fitting a comment to its limit renders the same texts several times.
@lru_cache(maxsize=4096)
def _markdown(text: str) -> str:
    # Our own messages put commands in backticks, and those become code.
    parts = re.split(r"(?<!\S)`([^`]+)`(?=[.,;:)]*(?:\s|$))", printable(text).strip())
    return "".join(code(part) if odd % 2 else re.sub(r"\S+", _word, part) for odd, part in enumerate(parts))


def _word(match: re.Match[str]) -> str:
    word = match[0]
    if _LIVE_WORD.search(word) and not _PERCENTAGE.fullmatch(word):
        live = word.rstrip(".,;") or word
        return code(live) + word[len(live) :]
    return _MARKUP.sub(r"\\\g<0>", word)


def code(text: object) -> str:
    """An inline code span. A `|` would end a table cell even there, so it stands escaped between two spans."""
    return "\\|".join(_span(part) if part else "" for part in printable(str(text)).split("|"))


def _span(text: str) -> str:
    ticks = _ticks(text, 1)
    # A backslash right before the closing tick confuses the forges whose parsers predate CommonMark.
    padding = " " if text[0] == "`" or text[-1] in "`\\" else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def fenced(lines: Iterable[str], language: str = "") -> str:
    """A code block that no line can end, and in which no line starts like one of GitLab's quick actions."""
    body = "\n".join(f" {printable(line)}" if line.startswith("/") else printable(line) for line in lines)
    ticks = _ticks(body, 3)
    return f"{ticks}{language}\n{body}\n{ticks}"


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def mermaid(text: str) -> str:
    """For a quoted label."""
    return re.sub(r"[^A-Za-z0-9 ,.-]", lambda match: f"#{ord(match[0])};", printable(text))


def log_line(text: str) -> str:
    """A printable line that no CI runner takes for a command."""
    return without_ci_commands(printable(text))


def without_ci_commands(line: str) -> str:
    """Azure and GitHub obey `##vso[` and `##[` anywhere in a log line, and GitHub `::` at its start."""
    if "##" in line or "::" in line:
        return re.sub(r"(?i)##(?=vso\[|\[)|^\s*:(?=:)", r"\g<0> ", line)
    return line
