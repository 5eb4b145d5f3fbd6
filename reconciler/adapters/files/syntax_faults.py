"""Why a text is not YAML, in the author's terms. No message quotes the text, which could hold a Secret."""

import re

import yaml

from reconciler.api.yaml.reader import Fault, too_deep

_CONFLICT = re.compile(r"^(<{7}|>{7})( |$)", re.MULTILINE)
_ESCAPE_HINT = "remove the backslash, or double it if it is part of the text"
_HINTS = {
    "mapping values are not allowed": "check the indentation, or quote a value that contains `: `",
    "block sequence entries are not allowed": "start the list on its own line, or quote a value that starts with `- `",
    "cannot start any token": "quote a value that starts with @, ` or %",
    "expected alphabetic or numeric": "quote a value that starts with * or &",
    "could not find expected ':'": "write `key: value`, with a space after the colon",
    "unexpected ':'": "put a space and a value after the colon, or quote the text",
    "unexpected end of stream": "close the quote, or restore the rest if the file was cut short",
    "expected ',' or": "close the bracket, or restore the rest if the file was cut short",
    "expected node content": "add the missing value, or restore the rest if the file was cut short",
    "escape": _ESCAPE_HINT,
    "expected <document start>": "line up the top-level keys, and remove any `%YAML` line",
}


def foreign_content(text: str) -> Fault | None:
    """What is in a file in place of its content."""
    if "\0" in text:
        message = "the file has NUL bytes: it is binary, encrypted, or UTF-16 without a byte order mark"
        return Fault("refused-encoding", message, "save the file as UTF-8", text.count("\n", 0, text.index("\0")))
    if text.startswith("version https://git-lfs.github.com/spec/"):
        hint = "keep manifests out of Git LFS: `git lfs untrack` the pattern and add the file again"
        return Fault("refused-unreadable", "the file is a Git LFS pointer, not the content", hint)
    if ("<<<<<<<" in text or ">>>>>>>" in text) and (marker := _CONFLICT.search(text)):
        line = text.count("\n", 0, marker.start())
        return Fault("refused-syntax", "the file has an unresolved merge conflict", "finish the merge", line)
    return None


def refuse_what_kubectl_does(source: str) -> None:
    """Refuses two things that libyaml has learned to read since kubectl's parser was ported from it."""
    if "\\/" not in source and not ("?" in source and ("[" in source or "{" in source)):
        return
    brackets = 0
    for token in yaml.scan(source, yaml.CBaseLoader):
        brackets += isinstance(token, yaml.FlowSequenceStartToken | yaml.FlowMappingStartToken)
        brackets -= isinstance(token, yaml.FlowSequenceEndToken | yaml.FlowMappingEndToken)
        if isinstance(token, yaml.ScalarToken):
            start, end = token.start_mark, token.end_mark
            if brackets and token.plain and "?" in token.value:
                message = "kubectl cannot read an unquoted `?` inside brackets"
                raise Fault("refused-syntax", message, "put the value in quotes", start.line, start.column)
            if token.style == '"' and "\\/" in source[start.index : end.index].replace("\\\\", ""):
                message = "kubectl does not know the escape `\\/`"
                raise Fault("refused-syntax", message, _ESCAPE_HINT, start.line, start.column)


def explain_syntax(error: yaml.YAMLError, source: str, first_line: int) -> Fault:
    if isinstance(error, yaml.reader.ReaderError):
        line = source.encode().count(b"\n", 0, error.position)
        return Fault(
            "refused-encoding", "this line has a control character", "remove it, or escape it in double quotes", line
        )
    assert isinstance(error, yaml.MarkedYAMLError)
    assert error.problem_mark
    problem, mark, opened = error.problem or "", error.problem_mark, error.context_mark
    if "maximum nesting" in problem:
        return too_deep(mark.line, mark.column)
    lines = source.split("\n")
    if opened and ("expected ':'" in problem or not "".join(lines[mark.line :]).strip() or "end of stream" in problem):
        mark = opened
    message = f"not valid YAML: {problem}"
    if opened and opened.line != mark.line:
        message += f" ({error.context} that starts on line {first_line + opened.line + 1})"
    number = min(mark.line, source.rstrip("\n").count("\n"))
    hint = next((hint for sign, hint in _HINTS.items() if sign in problem), "check the indentation and the quotes here")
    if "\t" in lines[number][: len(lines[number]) - len(lines[number].lstrip())]:
        hint = "indent with spaces, not tabs"
    elif lines[number].startswith("```"):
        hint = "remove the Markdown fence"
    elif "{{" in lines[number] or "{%" in lines[number]:
        hint = "this looks like a template: render it and pipe the result to `--manifests -`, or list it under `ignore`"
    elif any("\xa0" in line for line in lines[max(number - 1, 0) : number + 1]):
        hint = "replace the no-break spaces (U+00A0) here with plain spaces"
    return Fault("refused-syntax", message, hint, number, mark.column if number == mark.line else 0)
