"""Exit codes and the standard streams: data to stdout, everything else to stderr."""

import json
import os
import shutil
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Concatenate, ParamSpec

import click

from reconciler.cli.views.console import Page
from reconciler.model.escaping import log_line, printable
from reconciler.model.findings import Finding, Severity, any_at_least

P = ParamSpec("P")

FINE, FINDINGS, USAGE, COULD_NOT_RUN, CHANGES = 0, 1, 2, 3, 4


def exit_code(findings: Iterable[Finding], fail_on: str) -> int:
    return FINDINGS if fail_on != "never" and any_at_least(findings, Severity(fail_on)) else FINE


def fail_on_errors(findings: Sequence[Finding]) -> None:
    """For a command whose output has no place for findings: they go to stderr, and an error ends it."""
    for finding in findings:
        say(f"{finding.severity}: {finding.at}: {finding.message} ({finding.code})\n  fix: {finding.hint}")
    if code := exit_code(findings, "error"):
        click.get_current_context().exit(code)


def _write(data: str | bytes, *, err: bool = False) -> None:
    """A reader such as `head` or `grep -q` may leave early. The command still finishes, with its own exit code."""
    try:
        click.echo(data, err=err)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if err else sys.stdout).fileno())


def show(data: str) -> None:
    """Writes a finished view as UTF-8, whatever the locale."""
    _write(data.removesuffix("\n").encode(errors="backslashreplace"))


def show_json(document: object) -> None:
    show(json.dumps(document, indent=2))


def text_of(view: Callable[Concatenate[Page, P], None], /, *args: P.args, **kwargs: P.kwargs) -> str:
    view(filled := page(), *args, **kwargs)
    return filled.text()


def show_page(view: Callable[Concatenate[Page, P], None], /, *args: P.args, **kwargs: P.kwargs) -> None:
    show(text_of(view, *args, **kwargs))


def page() -> Page:
    """In colour and as wide as the window on a terminal; plain and unwrapped in a pipe or a log."""
    if not sys.stdout.isatty():
        return Page()
    return Page(not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb", shutil.get_terminal_size().columns)


def say(message: str) -> None:
    _write("\n".join(map(log_line, message.split("\n"))), err=True)


def internal_error(error: Exception) -> str:
    """Its type and place. The exception's own text is left out: it could quote a Secret."""
    where = traceback.extract_tb(error.__traceback__)[-1]
    return f"internal error: {type(error).__name__} at {os.path.basename(where.filename)}:{where.lineno}"


@contextmanager
def progress(doing: str) -> Iterator[None]:
    """A spinner, on a terminal only."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(printable(doing))):
        yield
